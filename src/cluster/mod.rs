//! Watches, Events and work on existing Applications.
