//! Audit records, metrics and reports for people and CI.

pub mod files;
pub mod sink;
