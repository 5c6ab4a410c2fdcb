//! Adds what a known chart needs, and takes it back when it no longer applies.

mod assess;
mod coverage;
mod ownership;
mod patch;
pub mod record;
mod staging;
pub mod wording;

use json_patch::PatchOperation;

pub use assess::Outcome;
use assess::{Situation, gather};
pub use coverage::Coverage;
use ownership::{Declared, Room};
use patch::Patch;
use record::Applied;
pub use record::{Record, Respect};

use super::{Context, renewal};
use crate::argo::application::SyncRequest;
use crate::argo::status::LazyStatus;
use crate::argo::sync_options::{APPLY_OUT_OF_SYNC_ONLY, RESPECT};
use crate::argo::{AppSpec, Application, IgnoreRule, Metadata, Object};
use crate::patterns::{Evidence, Holds, Prediction, Tier};
use crate::policy::{Mode, Mutation};
use crate::rules::App;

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
    let stored = write.old.and_then(|old| old.metadata.annotation(record::ANNOTATION));
    let Ok(before) = write.old.map_or_else(|| Ok(Record::default()), |old| Record::of(&old.metadata)) else {
        return Mutated::only_recording(app, stored, Record::default());
    };
    let record = write.record.clone().unwrap_or_else(|| before.clone());
    let prediction = context.policy.catalogue.predict(&app.metadata, &app.spec);
    let keeps_dates = !prediction.declined;
    let mut matches = gather(prediction, &record);
    if matches.is_empty() && record == Record::default() {
        return Mutated::only_recording(app, None, before);
    }

    let declared = Declared::of(&app.metadata);
    let (room, mutation) = (Room::of(&declared, &record, context), mutation_for(write.object, context));
    let waiting = if room.closed.is_none() && (mutation == Mutation::On || !record.patterns.is_empty()) {
        staging::waiting(&matches, &record, app, &write, context)
    } else {
        Vec::new()
    };
    staging::withhold(&mut matches, &waiting);
    let starting_from = |record: Record| {
        let situation = Situation { spec: &app.spec, record: &record, status: write.status, context };
        let mut outcomes = situation.assess(matches.clone());
        situation.block(&mut outcomes, room, mutation);

        let mut after = record_of(&outcomes, situation.has_own_respect(), room);
        after.waiting.clone_from(&waiting);
        if keeps_dates && mutation != Mutation::Off {
            (after.issued_at, after.renewal_started_at) = (record.issued_at, record.renewal_started_at);
        }
        let request = new_sync_request(app, write.old)
            .filter(|request| needs_respect(request, after.respect, &outcomes))
            .filter(|_| !renewal::is_genuine(app, &outcomes, write.status));
        let mut patch = Patch::default();
        patch.spec(app, &record, &after);
        request.inspect(|request| patch.respect_in_request(request));
        patch.record(app, after.to_annotation().as_deref());
        Mutated { patch: patch.0, before: before.clone(), after, outcomes, respects_sync: request.is_some() }
    };

    // The API server may show us our own work again, and so may a restore. A submitted record is believed only
    // if it is exactly what we would write.
    if app.metadata.annotation(record::ANNOTATION).is_some_and(|submitted| Some(submitted) != stored)
        && let Ok(Record { rules, respect, .. }) = Record::of(&app.metadata)
    {
        let again = starting_from(declared.without_last_applied(Record { rules, respect, ..record.clone() }));
        if again.patch.is_empty() {
            return again;
        }
    }
    starting_from(declared.without_server_applied(declared.without_last_applied(record), app, write.old))
}

impl Mutated {
    fn only_recording(app: &Application, text: Option<&str>, before: Record) -> Self {
        let mut patch = Patch::default();
        patch.record(app, text);
        Self { patch: patch.0, before, ..Self::default() }
    }
}

/// Audit mode adds nothing new. It keeps up what an earlier mode added, because dropping that is a change too.
pub fn mutation_for(object: &Object, context: Context) -> Mutation {
    let scope = context.policy.scope(object, context.now);
    if scope.mode() == Mode::Audit { Mutation::Advise } else { scope.mutation() }
}

fn record_of(outcomes: &[Outcome], own_respect: bool, room: Room) -> Record {
    let mut record = Record::default();
    for (outcome, tier) in outcomes.iter().filter_map(|outcome| Some((outcome, outcome.applied()?))) {
        if own_respect && outcome.missing.is_empty() {
            continue;
        }
        let matched = &outcome.matched;
        record.patterns.push(Applied { id: matched.pattern.clone(), tier, evidence: matched.evidence });
        for rule in &outcome.missing {
            if !record.rules.contains(rule) {
                record.rules.push(rule.clone());
            }
        }
        if matched.evidence == Evidence::Observed || matched.holds(Holds::Password) {
            record.kept.push(matched.clone());
        }
        record.respect = match tier {
            _ if own_respect => None,
            Tier::Quiet => Some(Respect::PartialSyncs),
            _ if room.options_in_git => Some(Respect::Syncs),
            _ => Some(Respect::Spec),
        };
    }
    record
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

/// The patterns that an object matches and is still short of something for.
pub fn shortfalls(app: &App, prediction: Prediction) -> Vec<Outcome> {
    let App { metadata, spec, status, context, .. } = *app;
    let Ok(record) = Record::of(metadata) else { return Vec::new() };
    let mut matches = gather(prediction, &record);
    staging::withhold(&mut matches, &record.waiting);
    if matches.is_empty() {
        return Vec::new();
    }
    let situation = Situation { spec, record: &record, status, context };
    let mut outcomes = situation.assess(matches);
    situation.block(&mut outcomes, Room::of(&Declared::of(metadata), &record, context), Mutation::On);
    let respected = spec.has_option(RESPECT) || record.respect.is_some();
    outcomes.retain(|outcome| {
        let has_rules = outcome.missing.iter().all(|rule| spec.ignore_rules().contains(rule));
        !(has_rules && (respected || outcome.tier == Ok(Tier::Quiet)))
    });
    outcomes
}

/// What to write into a manifest so that the webhook has no list to add to.
#[derive(Debug, Default, PartialEq)]
pub struct GitFix {
    pub patterns: Vec<String>,
    pub rules: Vec<IgnoreRule>,
    pub respect: bool,
}

pub fn fix_in_git(metadata: &Metadata, spec: &AppSpec, context: Context) -> Option<GitFix> {
    let record = Record::default();
    let situation = Situation { spec, record: &record, status: LazyStatus::Unknown, context };
    let outcomes = situation.assess(gather(context.policy.catalogue.predict(metadata, spec), &record));
    let wanted = record_of(&outcomes, situation.has_own_respect(), Room::default());
    let respect = wanted.respect == Some(Respect::Spec);
    (respect || !wanted.rules.is_empty()).then(|| GitFix {
        patterns: wanted.patterns.into_iter().map(|applied| applied.id).collect(),
        rules: wanted.rules,
        respect,
    })
}
