//! Known charts stop looping.
