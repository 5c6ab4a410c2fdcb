//! TLS, limits, probes and the drain.
