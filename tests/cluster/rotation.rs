//! The webhook's own certificate, and outages.
