//! What an Application that is already in the cluster needs: a repair, a pattern for a loop that we have
//! watched, or advice.

use jiff::Timestamp;

use super::Context;
use super::mutation::{Coverage, Mutated, Outcome, Record, Write, mutate};
use super::renewal::Held;
use crate::argo::ResourceId;
use crate::argo::status::LazyStatus;
use crate::argo::stored::StoredApp;
use crate::patterns::{Evidence, Match};

#[derive(Debug, Default)]
pub struct Upkeep {
    /// The record with what we have learnt since it was written.
    pub record: Record,
    /// What the mutator would do with that record.
    pub mutated: Mutated,
    /// Resources that loop and that no pattern knows.
    pub unexplained: Vec<ResourceId>,
    pub held: Option<Held>,
}

impl Upkeep {
    pub fn plan(stored: StoredApp, looping: &[ResourceId], context: Context) -> Self {
        let StoredApp { object, app, status } = stored;
        let (Ok(mut record), None) = (Record::of(&app.metadata), &app.metadata.deletion_timestamp) else {
            return Self::default();
        };
        if (!looping.is_empty() || !record.kept.is_empty())
            && let Some(deployed) = status.resource_ids()
        {
            forget_departed_charts(&mut record, &deployed);
            learn_from_loops(&mut record, stored, &deployed, looping, context);
        }
        let held = Held::find(app, status, &record, context);
        match &held {
            Some(held) => note_issue_date(&mut record, stored, held),
            None if record.patterns.is_empty() && !status.resources.is_empty() => {
                (record.issued_at, record.renewal_started_at) = (None, None);
            }
            None => {}
        }
        let write =
            Write { object, old: Some(app), record: Some(record.clone()), status: LazyStatus::Read(status) };
        let mutated = mutate(write, context);
        let explained = |id: &&ResourceId| mutated.outcomes.iter().any(|outcome| outcome.explains(id));
        let unexplained = looping.iter().filter(|id| !explained(id)).cloned().collect();
        Self { record, mutated, unexplained, held }
    }

    pub fn needs_patch(&self) -> bool {
        !self.mutated.patch.is_empty()
    }

    /// Loops that we recognised by watching and cannot end ourselves. No rule reports these, since nothing in
    /// the object shows them.
    pub fn observed_shortfalls(&self) -> impl Iterator<Item = &Outcome> {
        let observed =
            self.mutated.outcomes.iter().filter(|outcome| outcome.matched.evidence == Evidence::Observed);
        observed.filter(|outcome| outcome.applied().is_none())
    }
}

fn forget_departed_charts(record: &mut Record, deployed: &[ResourceId]) {
    record
        .kept
        .retain(|kept| kept.evidence != Evidence::Observed || deployed.iter().any(|id| kept.includes(id)));
}

fn learn_from_loops(
    record: &mut Record,
    stored: StoredApp,
    deployed: &[ResourceId],
    looping: &[ResourceId],
    context: Context,
) {
    if looping.is_empty() {
        return;
    }
    let catalogue = &context.policy.catalogue;
    let coverage = Coverage::of_whole_spec(&stored.app.spec, Some(deployed), context);
    // A Secret that is already ignored cannot show its loop, but a checksum of it can.
    let expected = catalogue.expected(deployed);
    let targets = expected.iter().flat_map(|matched| &matched.targets);
    let silenced: Vec<_> = targets.filter(|target| coverage.missing(target).is_none()).collect();
    let suspect = |id: &&ResourceId| looping.contains(id) || silenced.iter().any(|target| target.is(id));
    let suspects: Vec<ResourceId> = deployed.iter().filter(suspect).cloned().collect();

    let proven = |matched: &Match| looping.iter().any(|id| matched.includes(id));
    for matched in catalogue.recognise(deployed, &suspects).into_iter().filter(proven) {
        let same_install = |kept: &&mut Match| {
            kept.evidence == Evidence::Observed
                && kept.targets.iter().any(|target| matched.targets.contains(target))
        };
        match record.kept.iter_mut().find(same_install) {
            Some(kept) => *kept = matched,
            None => record.kept.push(matched),
        }
    }
}

/// The next sync overwrites the status that shows the date. Small differences are not worth a write, and an
/// Application with rules of its own gets a record only once its creation no longer tells the date.
fn note_issue_date(record: &mut Record, stored: StoredApp, held: &Held) {
    let known = record.issued_at.or(stored.created_at().filter(|_| record.patterns.is_empty()));
    let is_news =
        |issued: &Timestamp| known.is_none_or(|known| issued.duration_since(known) > held.lifetime / 50);
    record.issued_at = held.issued_by_last_sync(stored.status).filter(is_news).or(record.issued_at);
}
