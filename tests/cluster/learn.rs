//! A learnt pattern ends a loop.
