//! Which ignore paths lose a change.
