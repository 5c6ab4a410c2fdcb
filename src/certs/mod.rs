//! The webhook's own certificate.
