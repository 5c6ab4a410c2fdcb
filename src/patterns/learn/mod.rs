//! Writes a pattern from renders of a chart. Only names, keys and paths reach the result, never a value.

mod content;
mod diff;
mod naming;
mod parts;
mod print;
mod redact;
mod render;

pub use naming::{LONG_RELEASE, NAMESPACE, RELEASE};
pub use redact::Redactor;
pub use render::Render;

use super::Tier;

pub struct Renders {
    /// Of [`RELEASE`].
    pub first: Render,
    /// The same again, later.
    pub second: Render,
    /// Of a release named after the chart, if that renders.
    pub named_after_chart: Option<Render>,
    /// Of [`LONG_RELEASE`], if that renders.
    pub long: Option<Render>,
}

pub struct Origin<'a> {
    pub id: &'a str,
    pub chart: &'a str,
    pub repository: Option<&'a str>,
}

pub struct Lesson {
    /// A policy file with one pattern, unless no field can be described.
    pub pattern: Option<(Tier, String)>,
    /// What the user should know beside it, a sentence each.
    pub notes: Vec<String>,
}

pub fn learn(renders: &Renders, origin: &Origin<'_>) -> Lesson {
    let mut notes = Vec::new();
    let fields = diff::unstable_fields(&renders.first, &renders.second, &mut notes);
    let parts = parts::group(&fields);
    let pattern = (!parts.is_empty()).then(|| {
        let (tier, reason) = parts::tier(&parts, &renders.first);
        let naming = naming::Naming { chart: origin.chart, renders };
        (tier, print::pattern(origin, tier, &reason, &parts, &naming))
    });
    Lesson { pattern, notes }
}
