//! Adds what an Application's generated fields need, and takes it back when it no longer applies. A write goes through
//! three steps: which record to trust, the plan that follows from it, and the patch.

mod trust;

use std::borrow::Cow;

use json_patch::PatchOperation;

use super::Context;
use super::guard::{self, Upkeep};
use crate::argo::application::REFRESH_ANNOTATION;
use crate::argo::deletion::APPROVED_ANNOTATION;
use crate::argo::operation::Operation;
use crate::argo::status::{LazyStatus, Status};
use crate::argo::sync_options::RESPECT;
use crate::argo::{Application, Object, bulk, overrides};
use crate::hold::put_off::Waiting;
use crate::hold::{
    Analysis, Group, Mutation, Patch, Plan, Planner, Record, Respect, WritableFields, advice,
    annotations_removed_by_set, owner_of_dropped_rules, record,
};
use crate::input::Change;
use crate::policy::Mode;
use trust::Trust;

/// The mutator's answer.
#[derive(Debug, Default)]
pub struct Mutated {
    pub patch: Vec<PatchOperation>,
    /// The record as it is stored now.
    pub before: Record,
    /// Its record is the one that is stored once the patch is applied.
    pub plan: Plan,
    /// Respect goes into the sync request that this write starts.
    pub respects_sync: bool,
    /// That request is dropped, until its inputs have been rendered or its status stored.
    pub puts_off_sync: bool,
    /// A line for each pattern that is newly in force.
    pub added: Vec<String>,
    /// A line for each pattern that ends, with whether a password is lost by that.
    pub taken_back: Vec<(String, bool)>,
    /// The parts of the status that are removed, because a rule denies what they would deploy.
    pub removed: Vec<&'static str>,
    /// A line that says so, and names the rule.
    pub removal: Option<String>,
}

/// A write as the mutator sees it.
pub struct Write<'a> {
    pub object: &'a Object,
    pub old: Option<&'a Application>,
    /// A record to start from in place of the old object's. Only syncguard's own account may supply one.
    pub record: Option<Record>,
    /// The stored status, or the new one in the write that ends a sync.
    pub status: LazyStatus<'a>,
}

/// The same write always gets the same patch, and a patched object gets none.
pub fn mutate(write: Write, context: Context) -> Mutated {
    let change = Change { status: write.status, ..Change::new(write.object, None) };
    let Some(charts) = Analysis::of(change, context.into()) else { return Mutated::default() };
    let mut mutated = mutate_analysed(&write, &charts, context);
    let Some(app) = write.object.as_application() else { return mutated };
    // The validator denies a spec past the limit, and the controller would try for ever to end its sync.
    if write.old.is_some_and(|old| old.operation.is_some() && old.raw == app.raw)
        && write.object.raw_spec().is_some_and(|spec| !bulk::has_room_for(spec.get(), &mutated.patch))
    {
        mutated = Mutated::default();
    }
    let mut patch = Patch(mutated.patch);
    match write.old.and_then(|old| guard::upkeep(change, app, old)) {
        Some(Upkeep::Refresh) => {
            patch.refresh(app);
            allow_retry(&mut patch, &write, context);
        }
        Some(Upkeep::Restore(time)) => patch.annotation(app, APPROVED_ANNOTATION, time),
        None => {}
    }
    // Nothing is planned for an Application that is being deleted, but a made-up record would still excuse an edit.
    if let Some(old) = write.old.filter(|old| old.metadata.deletion_timestamp.is_some())
        && app.metadata.annotation(record::ANNOTATION).is_some()
    {
        patch.record(app, old.metadata.annotation(record::ANNOTATION));
    }
    let starts = write.old.is_some_and(|old| old.operation.is_none()) && !mutated.puts_off_sync;
    if let Some(revisions) = starts.then(|| guard::unpinned(change, app, context)).flatten() {
        patch.revisions(app, revisions);
    }
    let is_judged = context.policy.has_own_rules() && !charts.environment.is_foreign;
    let keeps_state = || overrides::has_state(app) && write.old.is_some_and(overrides::has_state);
    if starts && app.operation.is_some() && is_judged && keeps_state() {
        patch.remove(&["status", "operationState"]);
    }
    Mutated { patch: patch.0, ..mutated }
}

/// The plan for a write, and what it was made from.
struct Planned<'a> {
    trust: Trust<'a>,
    before: Record,
    plan: Plan,
    /// The place in `managedFields` of a parent whose empty list of ignore rules must be put back.
    emptied_by: Option<usize>,
    /// The guard on data must see the status before the sync that this write starts.
    is_unjudged: bool,
}

/// The operation that a write starts. A backup that was taken during a rotation must not bring about another.
fn started<'a>(app: &'a Application, write: &Write) -> Option<Cow<'a, Operation>> {
    let operation = app.operation.as_ref()?;
    match write.old {
        Some(old) => old.operation.is_none().then_some(Cow::Borrowed(operation)),
        None => Some(Cow::Owned(Operation { info: Vec::new(), ..operation.clone() })),
    }
}

/// `None` if the Application is left as it is.
fn plan<'a>(write: &Write<'a>, charts: &'a Analysis, context: Context) -> Option<Planned<'a>> {
    let app = write.object.as_application()?;
    let has_record = |app: &Application| app.metadata.annotation(record::ANNOTATION).is_some();
    let rules_owner = write.old.and_then(|old| owner_of_dropped_rules(app, old));
    let starts = started(app, write);
    let starts = starts.as_deref();
    let change = Change { status: write.status, ..Change::new(write.object, None) };
    let is_unjudged =
        starts.is_some_and(|it| write.old.is_some() && guard::needs_status(change, it, context));
    let is_our_business = has_record(app)
        || is_unjudged
        || (context.facts.rendering && (rules_owner.is_some() || starts.is_some()))
        || write.old.is_some_and(has_record)
        || write.record.is_some()
        || !charts.prediction().matches.is_empty();
    let mutation = is_our_business.then(|| allowed(write.object, charts, context))??;

    let stored_rules = write.old.map_or(&[][..], |old| old.spec.ignore_rules());
    let plan_within = |record: &Record, writable| {
        Planner { charts, record, stored_rules, writable, mutation, learnt: None, starts }.plan()
    };
    let stored = trust::stored_record(write, charts);
    let is_vouched_for = write.record.is_some() || stored.as_ref().is_ok_and(trust::has_rendered_respect);
    let plan_from = |record: &Record| {
        let mut writable = WritableFields::of(charts, record);
        writable.sync_options &= record.rendered.is_none() || is_vouched_for;
        writable.rules_in_git |= rules_owner.is_some() && !writable.marks_rules;
        let is_declared = writable.rules_in_git;
        let mut plan = plan_within(record, writable);
        plan.record.empty_in_git = is_declared
            && !plan.record.rules.is_empty()
            && charts.ownership().is_empty_in_git(&app.spec, record);
        plan
    };
    let trust = Trust::of(write, stored.as_ref(), charts);
    let plan = match &trust {
        Trust::Absent => plan_from(&Record::default()),
        Trust::Trusted(record) | Trust::Restored(record) => plan_from(record),
        // With no record nothing could be taken back, so only sync requests are added to.
        Trust::InGit(_) => plan_within(charts.added(), WritableFields::SYNC_REQUESTS_ONLY),
        Trust::Newer(_) => Plan::default(),
    };
    let emptied_by = rules_owner.filter(|_| mutation == Mutation::On);
    Some(Planned { trust, before: stored.unwrap_or_default(), plan, emptied_by, is_unjudged })
}

/// The record that [`mutate`] would store for a write that starts no sync.
pub(super) fn record_for(write: &Write, context: Context) -> Record {
    let change = Change { status: write.status, ..Change::new(write.object, None) };
    let Some(charts) = Analysis::of(change, context.into()) else { return Record::default() };
    plan(write, &charts, context).map(|planned| planned.plan.record).unwrap_or_default()
}

/// [`mutate`], for a caller that has analysed the object's charts already.
pub(super) fn mutate_analysed(write: &Write, charts: &Analysis, context: Context) -> Mutated {
    let Some((app, planned)) = write.object.as_application().zip(plan(write, charts, context)) else {
        return Mutated::default();
    };
    let Planned { trust, before, mut plan, emptied_by, is_unjudged } = planned;
    let (empty, mut patch, starts) = (Record::default(), Patch::default(), started(app, write));
    let start = if let Trust::Trusted(record) | Trust::Restored(record) = &trust { record } else { &empty };
    let (starts, is_ours) = (starts.as_deref(), !matches!(trust, Trust::InGit(_) | Trust::Newer(_)));

    // When the API server calls again after another webhook, the wait is in the submitted record and the request is gone.
    let waiting = charts
        .record()
        .filter(|_| write.record.is_none())
        .and_then(|it| it.waiting.as_ref())
        .or(start.waiting.as_ref());
    let may_wait = is_ours && start.released.is_none();
    let for_render =
        starts.filter(|_| may_wait && super::reconcile::may_repair(write.object, context).is_ok());
    let put_off = (for_render.and_then(|it| Waiting::of(it, start, &plan, charts)))
        .or_else(|| Waiting::for_status(starts.filter(|_| may_wait && is_unjudged)?, start, charts));
    let puts_off_sync = put_off.is_some();
    if puts_off_sync {
        plan = Plan { record: Record { waiting: put_off, ..start.clone() }, ..Plan::default() };
        patch.no_operation(write.status.operation_state_json());
    } else {
        plan.record.waiting = waiting
            .filter(|it| starts.is_none() && (it.for_status || !charts.prediction().declined))
            .cloned();
    }

    if let Some(owner) = emptied_by.filter(|_| plan.record.rules.is_empty()) {
        patch.empty_rules(owner);
    }
    if !matches!(trust, Trust::InGit(_)) {
        patch.spec(app, start, &plan.record);
    }
    let request = starts.and_then(|it| it.sync.as_ref()).filter(|_| !puts_off_sync);
    let respects_sync = request.is_some_and(|request| plan.needs_respect(request));
    if let Some(request) = request {
        patch.options(request, respects_sync, plan.needs_every_resource());
    }
    // Entries in the spec hold a password without the record. Respect in each sync request does not, so there the API
    // server must refuse the write.
    let omits_record = !plan.record.fits_in(&app.metadata) && plan.record.respect != Some(Respect::Syncs);
    match trust {
        Trust::InGit(text) => patch.record(app, text),
        Trust::Newer(text) => patch.record(app, Some(text)),
        _ if omits_record => patch.record(app, None),
        _ => store(&mut patch, &plan, &before, write, context),
    }

    let is_new = |group: &Group| {
        group.is_applied() && !before.groups.iter().any(|old| old.is_applied() && old.overlaps(group))
    };
    let added = match () {
        () if omits_record && !plan.record.rules.is_empty() => vec![format!(
            "The annotations have no room for syncguard to note what it added, so its ignoreDifferences \
             rules and {RESPECT} now count as yours. Copy them into your manifest, and remove them when you \
             supply the password."
        )],
        () if patch.0.is_empty()
            || puts_off_sync
            || (before.released.is_some() && before.patterns() == plan.record.patterns()) =>
        {
            Vec::new()
        }
        () if plan.record.groups.iter().any(is_new) || plan.record.respect != before.respect => {
            advice::in_force(&plan, charts)
        }
        () => Vec::new(),
    };
    let taken_back = advice::taken_back(&before, &plan, charts);
    Mutated {
        patch: patch.0,
        before,
        plan,
        respects_sync,
        puts_off_sync,
        added,
        taken_back,
        removed: Vec::new(),
        removal: None,
    }
}

/// How far the Application may be changed, or `None` if it is to be left as it is.
pub(super) fn allowed(object: &Object, charts: &Analysis, context: Context) -> Option<Mutation> {
    let scope = context.policy.scope(object, context.now);
    match (charts.environment.is_foreign, scope.mode()) {
        _ if charts.metadata.deletion_timestamp.is_some() => None,
        (false, _) => Some(scope.writes().mutation),
        // Its record is then most likely another installation's.
        (true, Mode::Audit) => None,
        (true, _) => Some(scope.writes().mutation.min(Mutation::Advise)),
    }
}

/// Writes the record, and asks Argo CD for the refresh that a change to it needs.
fn store(patch: &mut Patch, plan: &Plan, before: &Record, write: &Write, context: Context) {
    let Some(app) = write.object.as_application() else { return };
    let text = plan.record.to_annotation();
    patch.record(app, text.as_deref());
    let Some(old) = write.old else { return };
    if text.is_some() {
        for (key, value) in annotations_removed_by_set(&app.metadata, &old.metadata, context.facts) {
            patch.annotation(app, key, value);
        }
    }
    let is_over = |record: &Record| record.waiting.as_ref().is_some_and(|waiting| waiting.over);
    let ends_wait = is_over(&plan.record) && !is_over(before);
    match app.metadata.annotation(REFRESH_ANNOTATION) {
        // A new render between two waves would split what they write.
        _ if app.operation.is_some() => {}
        Some("hard") => {}
        _ if plan.needs_new_render(before) => patch.annotation(app, REFRESH_ANNOTATION, "hard"),
        _ if ends_wait => patch.refresh(app),
        _ => {}
    }
    if ends_wait {
        allow_retry(patch, write, context);
    }
}

fn allow_retry(patch: &mut Patch, write: &Write, context: Context) {
    let version = context.argocd_version();
    let app = write.object.as_application().filter(|app| app.operation.is_none());
    // The patch applies to the status that the write brings, which may be none.
    let is_barred = |app: &Application| {
        Status::within(write.object).is_some_and(|it| it.sync.bars_retry(&app.spec, version))
    };
    if app.is_some_and(is_barred) {
        patch.allow_retry();
    }
}
