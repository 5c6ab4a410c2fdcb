//! The harm behind each denial is real.
