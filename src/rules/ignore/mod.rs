//! Rules about ignore paths.

register! {}
