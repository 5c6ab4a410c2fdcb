//! What is denied and what is always allowed.
