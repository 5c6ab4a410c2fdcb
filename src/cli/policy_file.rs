//! Loads the policy file and reloads it when it changes.
