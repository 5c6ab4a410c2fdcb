//! Parents and ApplicationSets see no drift.
