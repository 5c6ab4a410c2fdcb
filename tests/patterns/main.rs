//! The catalogue against what real charts render, and the edge cases of matching, recognising and learning.

mod docs;
mod format;
mod learning;
mod predicting;
mod recognising;
mod renders;
mod support;
