//! Reports on many objects, one renderer a format.
