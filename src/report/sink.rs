//! Writes lines without ever blocking the caller.
