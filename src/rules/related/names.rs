//! Names Applications in a message, however many there are.

use crate::argo::AppSummary;
use crate::text::quoted;

const SHOWN: usize = 5;

/// `None` if there are none.
pub fn listed<'a>(mut apps: impl Iterator<Item = &'a AppSummary>) -> Option<String> {
    let names: Vec<String> = apps.by_ref().take(SHOWN).map(|app| quoted(&app.name)).collect();
    match (names.len(), apps.count()) {
        (0, _) => None,
        (1, _) => Some(format!("the Application {}", names.concat())),
        (_, 0) => Some(format!("the Applications {}", names.join(", "))),
        (_, more) => Some(format!("the Applications {} and {more} more", names.join(", "))),
    }
}
