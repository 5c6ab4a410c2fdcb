//! Under Respect, an ignored field keeps its live value, even if that is no value at all. So when new values
//! make a deployed chart generate something more, those fields are left alone until one sync has written them.
//! Otherwise a new password would never be created, and a new Secret would not match the old CA bundle.

use super::{Record, Write};
use crate::argo::Application;
use crate::patterns::{Match, Target};
use crate::review::Context;

/// The fields to leave alone for now.
pub fn waiting(
    matches: &[Match],
    record: &Record,
    app: &Application,
    write: &Write,
    context: Context,
) -> Vec<Target> {
    let Some(old) = write.old else { return Vec::new() };
    let is_new_source = !app.spec.active_sources().eq(old.spec.active_sources());
    let status = (is_new_source || !record.waiting.is_empty()).then(|| write.status.get()).flatten();
    let Some((status, deployed)) = status.and_then(|status| Some((status, status.history.last()?))) else {
        return Vec::new();
    };
    if deployed.is_of(&app.spec) {
        return Vec::new();
    }
    let before = context.policy.catalogue.predict(&old.metadata, &old.spec);
    let mut settled = before.matches;
    withhold(&mut settled, &record.waiting);
    let settled: Vec<Target> = settled.into_iter().flat_map(|matched| matched.targets).collect();

    let mut fresh = matches.to_vec();
    fresh.retain(|matched| before.evaluated.contains(&matched.pattern));
    withhold(&mut fresh, &settled);
    // A resource that does not exist yet is created whole, whatever the rules say.
    fresh.retain(|matched| status.resources.iter().any(|resource| matched.includes(&resource.id())));
    fresh.into_iter().flat_map(|matched| matched.targets).collect()
}

/// Takes the given fields out of `matches`.
pub fn withhold(matches: &mut Vec<Match>, fields: &[Target]) {
    if fields.is_empty() {
        return;
    }
    matches.retain_mut(|matched| {
        matched.targets.retain_mut(|target| {
            for other in fields {
                if (&other.group, &other.kind, &other.name) == (&target.group, &target.kind, &target.name) {
                    target.pointers.retain(|pointer| !other.pointers.contains(pointer));
                    target.jq.retain(|jq| !other.jq.contains(jq));
                }
            }
            !target.pointers.is_empty() || !target.jq.is_empty()
        });
        !matched.targets.is_empty()
    });
}
