//! Frozen certificates are renewed.
