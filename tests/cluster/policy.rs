//! The policy file in a running server.
