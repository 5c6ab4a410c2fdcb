//! Known charts: how to recognise them and which fields they regenerate.

mod matched;

pub use matched::{Evidence, Holds, Match, Prediction, Target, Tier};

#[derive(Clone, Debug, Default)]
pub struct Catalogue {}
