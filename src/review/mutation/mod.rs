//! Adds what a known chart needs, and takes it back when it no longer applies.

mod advice;
mod assess;
mod coverage;
mod evidence;
mod ownership;
mod patch;
pub mod record;
pub mod wording;

use json_patch::PatchOperation;

pub use advice::{GitFix, fix_in_git, shortfalls};
pub use assess::Outcome;
use assess::Situation;
pub use coverage::Coverage;
use evidence::Evidence;
use ownership::{Declared, Room, swept_away_with_record};
use patch::Patch;
pub use record::{Record, Respect};

use super::{Context, renewal};
use crate::argo::application::SyncRequest;
use crate::argo::status::LazyStatus;
use crate::argo::sync_options::{APPLY_OUT_OF_SYNC_ONLY, RESPECT};
use crate::argo::{Application, Object};
use crate::policy::{Mode, Mutation};

pub struct Write<'a> {
    pub object: &'a Object,
    pub old: Option<&'a Application>,
    /// A record to start from in place of the old object's. Only syncguard's own account may supply one.
    pub record: Option<Record>,
    pub status: LazyStatus<'a>,
}

#[derive(Debug, Default)]
pub struct Mutated {
    pub patch: Vec<PatchOperation>,
    /// The record as it is stored now, and as it will be.
    pub before: Record,
    pub after: Record,
    pub outcomes: Vec<Outcome>,
    /// Respect goes into the sync request that this write starts.
    pub respects_sync: bool,
}

/// The same write always gets the same patch, and a patched object gets none.
pub fn mutate(write: Write, context: Context) -> Mutated {
    let Some(app) = write.object.as_application().filter(|app| app.metadata.deletion_timestamp.is_none())
    else {
        return Mutated::default();
    };
    let evidence = Evidence::of(&app.metadata, &app.spec, write.status, &context.policy.catalogue);
    let stored = write.old.and_then(|old| old.metadata.annotation(record::ANNOTATION));
    let submitted = app.metadata.annotation(record::ANNOTATION);
    if evidence.prediction.matches.is_empty() && stored.or(submitted).is_none() && write.record.is_none() {
        return Mutated::default();
    }
    let trusted =
        write.old.filter(|old| stored.is_some() && !Declared::of(&old.metadata).pins_record(context));
    let Ok(before) = trusted.map_or_else(|| Ok(Record::default()), |old| Record::of(&old.metadata)) else {
        let mut patch = Patch::default();
        patch.record(app, stored);
        return Mutated { patch: patch.0, ..Mutated::default() };
    };
    let declared = Declared::of(&app.metadata);
    let attempt = Attempt { app, write: &write, evidence, before, declared, context };
    if attempt.declared.pins_record(context) {
        return attempt.around_pinned_record(if write.record.is_some() { stored } else { submitted });
    }
    let record = write.record.clone().unwrap_or_else(|| attempt.before.clone());
    if submitted.is_some()
        && submitted != stored
        && let Some(confirmed) = attempt.confirm_submitted(&record)
    {
        return confirmed;
    }
    let declared = &attempt.declared;
    attempt.recorded(&declared.without_resupplied(declared.without_last_applied(record), app, write.old))
}

/// One write, for which the outcome depends on the record that we start from.
struct Attempt<'a> {
    app: &'a Application,
    write: &'a Write<'a>,
    evidence: Evidence<'a>,
    before: Record,
    declared: Declared<'a>,
    context: Context<'a>,
}

impl Attempt<'_> {
    /// The API server may show us our own work again, and so does a restore. A submitted record is believed only
    /// if the object already is what we would make of it.
    fn confirm_submitted(&self, trusted: &Record) -> Option<Mutated> {
        let submitted = Record::of(&self.app.metadata).ok()?;
        let claimed = match self.write.old {
            Some(_) => {
                Record { rules: submitted.rules.clone(), respect: submitted.respect, ..trusted.clone() }
            }
            None => {
                let issued_at = submitted.issued_at.filter(|time| *time <= self.context.now);
                Record { issued_at, renewal_started_at: None, ..submitted.clone() }
            }
        };
        let claimed = self.declared.without_last_applied(claimed);
        let mutated = self.recorded(&claimed);
        let after = &mutated.after;
        let in_place = after.rules.iter().all(|rule| self.app.spec.ignore_rules().contains(rule));
        (in_place && !after.patterns.is_empty() && after.adds_the_same_as(&submitted)).then_some(mutated)
    }

    /// A record that was committed to Git with the manifest means nothing, but changing it would be drift. With
    /// no record nothing could be taken back, so only sync requests are added to.
    fn around_pinned_record(&self, text: Option<&str>) -> Mutated {
        let room = Room { closed: None, rules_in_git: true, options_in_git: true };
        let (mut mutated, mut patch) = self.starting_from(&Record::default(), room);
        patch.record(self.app, text);
        mutated.patch = patch.0;
        mutated
    }

    fn recorded(&self, record: &Record) -> Mutated {
        let (mut mutated, mut patch) =
            self.starting_from(record, Room::of(&self.declared, record, self.context));
        let text = mutated.after.to_annotation();
        patch.record(self.app, text.as_deref());
        if let (Some(_), Some(old)) = (text, self.write.old) {
            for (key, value) in swept_away_with_record(&self.app.metadata, &old.metadata, self.context) {
                patch.beside_record(key, value);
            }
        }
        mutated.patch = patch.0;
        mutated
    }

    fn starting_from(&self, record: &Record, room: Room) -> (Mutated, Patch) {
        let Self { app, write, context, .. } = *self;
        let mutation = mutation_for(write.object, context);
        let situation = Situation { spec: &app.spec, record, status: write.status, context };
        let mut outcomes = situation.assess(self.evidence.matches(record));
        situation.block(&mut outcomes, room, mutation);

        let mut after = situation.record_of(&outcomes, room);
        let chart_is_settled = outcomes.is_empty() && !record.patterns.is_empty();
        if !chart_is_settled && !self.evidence.prediction.declined && mutation != Mutation::Off {
            (after.issued_at, after.renewal_started_at) = (record.issued_at, record.renewal_started_at);
        }
        let request = new_sync_request(app, write.old)
            .filter(|request| needs_respect(request, after.respect, &outcomes))
            .filter(|_| !renewal::is_genuine(app, &outcomes, write.status));
        let mut patch = Patch::default();
        patch.spec(app, record, &after);
        request.inspect(|request| patch.respect_in_request(request));
        let (before, respects_sync) = (self.before.clone(), request.is_some());
        (Mutated { patch: Vec::new(), before, after, outcomes, respects_sync }, patch)
    }
}

/// Audit mode adds nothing new. It keeps up what an earlier mode added, because dropping that is a change too.
pub fn mutation_for(object: &Object, context: Context) -> Mutation {
    let scope = context.policy.scope(object, context.now);
    if scope.mode() == Mode::Audit { Mutation::Advise } else { scope.mutation() }
}

fn new_sync_request<'a>(app: &'a Application, old: Option<&Application>) -> Option<&'a SyncRequest> {
    app.operation.as_ref().filter(|_| old.is_none_or(|old| old.operation.is_none()))?.sync.as_ref()
}

fn needs_respect(request: &SyncRequest, respect: Option<Respect>, outcomes: &[Outcome]) -> bool {
    match respect {
        _ if request.has_option(RESPECT) => false,
        Some(Respect::Spec | Respect::Syncs) => true,
        // Renewing a Secret without its CA bundle, or the other way round, breaks the chart's webhook.
        Some(Respect::PartialSyncs) => {
            let mut applied = outcomes.iter().filter(|outcome| outcome.applied().is_some());
            request.has_option(APPLY_OUT_OF_SYNC_ONLY)
                || applied.any(|outcome| request.resources.iter().any(|id| outcome.matched.includes(id)))
        }
        None => false,
    }
}
