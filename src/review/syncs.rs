//! Judges what a write would have Argo CD deploy apart from the spec, as if it stood in the spec.
//!
//! The history and the last comparison vouch for a later sync. So they are judged as they are written, and what a rule denies
//! is removed from them, since a restore or a move brings it innocently.
//!
//! The application controller is no exception. A parent that syncs with `Replace=true` writes a manifest from Git under the
//! controller's own name, status included, so only its content tells a true status from a made-up one.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::mutation::Mutated;
use super::validate::{Wanted, findings_of};
use super::writer::{Role, Writer};
use super::{Change, Context, Judged};
use crate::argo::overrides::{
    COMPARED, Field, Fields, HISTORY, MAX_HISTORY, Override, REQUEST, STATE, Unreadable, running_operation,
};
use crate::argo::{Object, bulk};
use crate::hold::Patch;
use crate::input::Environment;
use crate::rules::{FieldPath, Rule, Severity};

/// How often the mutator lets costly rules go on. It is few, so that none keeps it from holding a password.
const MAX_ROUNDS: usize = 20;

/// Says which revisions stand for a source's own.
type IsResolved = fn(&str) -> bool;

const NONE: IsResolved = |_| false;
const ALL: IsResolved = |_| true;

/// What a write deploys apart from its spec, and the findings that are new for it.
#[derive(Default)]
pub(super) struct Syncs<'a> {
    /// Those that this write brings.
    pub overrides: Vec<Override>,
    pub findings: Vec<Judged>,
    pub has_unreadable_field: bool,
    /// The fields that go in place of a denial, each with the rule that denies it unless it is unreadable. They are the past,
    /// and a sync that the controller would try to record for ever.
    expendable: Vec<(Field<'a>, Option<&'static str>)>,
}

impl<'a> Syncs<'a> {
    fn add(&mut self, field: Field<'a>, findings: Result<Vec<Judged>, Unreadable>, is_recording: bool) {
        let is_unreadable = findings.is_err();
        let mut findings = findings.unwrap_or_default();
        findings.retain(|judged| !is_past(field) || judged.would_be == Severity::Deny);
        let denial = findings.iter().find(|judged| denies(judged)).map(|judged| judged.finding.rule.id);
        if (denial.is_some() || is_unreadable) && (is_past(field) || (is_recording && field.0 != REQUEST)) {
            self.expendable.push((field, denial));
        }
        self.has_unreadable_field |= is_unreadable;
        self.findings.extend(findings);
    }
}

/// Only the policy's own rules run. The others are about mistakes, which a sync shows at once.
pub(super) fn judge<'a>(change: Change<'a>, role: Role, context: Context) -> Result<Syncs<'a>, Unreadable> {
    if has_same_status(change) && change.object.member("operation").is_none() && !moves(change) {
        return Ok(Syncs::default());
    }
    let new = Fields::of(change.object)?;
    let old = change.old.and_then(|old| Fields::of(old).ok()).unwrap_or_default();
    let (old_syncs, old_past) = (old.syncs(), old.past());
    let is_recording = role == Role::Controller && change.old.is_some();
    let is_compared = is_recording || Some(new.compared_revisions()?) == old.compared_revisions().ok();
    let is_carried = |field: &Field| old_past.contains(field) || (field.0 == COMPARED && is_compared);
    let (mut carried, added): (Vec<_>, Vec<_>) = new.past().into_iter().partition(is_carried);
    carried.retain(|(path, _)| *path == HISTORY && moves(change));
    // Whatever the status says, no sync is under way without a request.
    let under_way = if old.has_request() { &old_syncs[..] } else { &[] };
    let is_same_spec = old.spec == new.spec;
    let mut fields = new.syncs();
    // A state that is left without a request is judged when one comes, and a sync under way when the Application is edited.
    fields.retain(|field| match new.has_request() {
        true => !(under_way.contains(field) && is_same_spec && has_same_metadata(change)),
        false => !old_syncs.contains(field),
    });
    fields.extend(added);
    let mut syncs = Syncs::default();
    if let Some(field) = new_request(change, &new, role) {
        let mut findings = findings_of(change, context, &|rule| context.policy.rules.reads_operation(rule));
        findings.retain(|judged| !judged.preexisting);
        syncs.add(field, Ok(findings), is_recording);
    }
    if fields.is_empty() && carried.is_empty() {
        return Ok(syncs);
    }

    // Argo CD asks for the commit or the version to which it has resolved a revision, and we cannot tell which that was.
    let is_resolved = match role {
        Role::Controller => ALL,
        Role::Agent => is_commit,
        Role::Tenant => NONE,
    };
    let own = new.own()?;
    let past: Vec<_> = old_past.iter().filter_map(|field| old.read(*field, NONE).ok()).collect();
    let is_in_past =
        |part, sources: &Override| past.iter().any(|it| it.field == part && it.deploys_the_same_as(sources));
    let rules = &context.policy.rules;
    let mut overrides = Vec::new();
    let mut judge_field = |field: Field<'a>| {
        let (asked, wanted) = (new.read(field, NONE)?, new.read(field, is_resolved)?);
        let is_true_record = || {
            let [asked, wanted, own] = [&asked, &wanted, &own].map(|it| it.clone().recorded());
            let is_record_of = |sync: &Field| records(&old, *sync, &asked, &wanted).unwrap_or(false);
            wanted.deploys_the_same_as(&own) || (is_same_spec && under_way.iter().any(is_record_of))
        };
        if wanted.deploys_the_same_as(&own)
            // A comparison names only revisions, which are those of its own spec.
            || (is_same_spec && is_in_past(COMPARED, &asked))
            || (is_recording && field.0 != REQUEST && is_true_record())
        {
            return Ok(Vec::new());
        }
        // The history says what may be deployed, and not who may ask for it. argocd-server has its own RBAC for that.
        let is_rollback = !moves(change) && is_in_past(HISTORY, &asked);
        if is_rollback && (role == Role::Agent || is_past(field)) {
            return Ok(Vec::new());
        }
        let applies = |rule: &Rule| if is_rollback { rules.needs_request(rule) } else { rules.is_own(rule) };
        // A sync that was under way before may be what breaks a rule that the write brings to bear.
        let before = under_way.contains(&field).then(|| old.read(field, is_resolved)).transpose()?;
        let mut findings = new_findings(&wanted, before.as_ref(), change, context, &applies)?;
        for judged in findings.iter_mut().filter(|_| before.is_some()) {
            "terminate the sync that is under way, and try again".clone_into(&mut judged.finding.fix);
        }
        let is_restored = change.old.is_none() && is_past(field);
        overrides.extend((before.is_none() && !is_restored).then_some(asked));
        Ok(findings)
    };
    for field in fields {
        syncs.add(field, judge_field(field), is_recording);
    }
    for field in carried {
        let findings = new.read(field, ALL).and_then(|entry| match entry.deploys_the_same_as(&own) {
            true => Ok(Vec::new()),
            false => new_findings(&entry, Some(&entry), change, context, &|rule| rules.is_own(rule)),
        });
        syncs.add(field, findings, is_recording);
    }
    Ok(Syncs { overrides, ..syncs })
}

/// Adds to the mutator's answer the removal of what is [`Syncs::expendable`], which the validator would deny the write for.
pub fn remove_forbidden(mutated: &mut Mutated, change: Change, writer: Writer, context: Context) {
    let role = writer.role(&context.policy.argocd);
    let may_matter = role == Role::Controller || moves(change) || !has_same_status(change);
    if !context.policy.has_own_denials() || !may_matter || Environment::from(context).of(change).is_foreign {
        return;
    }
    let rounds = AtomicUsize::new(0);
    let keep_going = &|| rounds.fetch_add(1, Ordering::Relaxed) < MAX_ROUNDS;
    let Ok(Syncs { expendable, .. }) = judge(Change { keep_going, ..change }, role, context) else { return };
    let (Some((_, rule)), Ok(fields)) = (expendable.first(), Fields::of(change.object)) else { return };
    // A rule that is cut short fails. The validator may yet admit that, but the controller would never get past a denial.
    if rounds.load(Ordering::Relaxed) > MAX_ROUNDS && role != Role::Controller {
        return;
    }
    // The write is about to be denied as it is.
    if (change.old.is_none() || moves(change))
        && findings_of(change, context, &|it| Some(it.id) == *rule).iter().any(denies)
    {
        return;
    }
    let mut patch = Patch(std::mem::take(&mut mutated.patch));
    let has = |part: &&str| expendable.iter().any(|((path, _), _)| path.starts_with(part));
    mutated.removed = [HISTORY, COMPARED, STATE].into_iter().filter(has).collect();
    // Entries that are too old to be judged would move up in the place of those that go.
    let unjudged = if has(&HISTORY) { fields.history().len().saturating_sub(MAX_HISTORY) } else { 0 };
    for (at, entry) in fields.history().enumerate().rev() {
        if at < unjudged || expendable.iter().any(|(field, _)| *field == (HISTORY, entry)) {
            patch.remove(&["status", "history", &at.to_string()]);
        }
    }
    if has(&COMPARED) {
        patch.remove(&["status", "sync"]);
    }
    // Two patches of the same sync would not fit together, and the other has made it harmless.
    if has(&STATE)
        && !patch.0.iter().any(|it| ["/operation", "/status/operationState"].contains(&it.path().as_str()))
    {
        patch.remove(&["status", "operationState"]);
        if fields.has_request() {
            patch.remove(&["operation"]);
            mutated.removed.push("operation");
        }
    }
    mutated.patch = patch.0;
    let parts = mutated.removed.join(" and ");
    mutated.removal = Some(match rule {
        Some(rule) => format!("Removed from {parts} what the rule {rule} does not let Argo CD deploy."),
        None => format!("Removed from {parts} what is too large for syncguard to check."),
    });
}

/// The field in which the write asks for a sync or changes the running one, unless the controller does as it is told.
fn new_request<'a>(change: Change, new: &Fields<'a>, role: Role) -> Option<Field<'a>> {
    let app = change.object.as_application()?;
    let request = app.operation.as_ref()?;
    // It takes a change of the spec behind its back, or a manifest from Git, for the controller to prune otherwise.
    if role == Role::Controller && (!new.prunes() || app.spec.automated().is_some_and(|it| it.prune)) {
        return None;
    }
    if change.object.member("operation") != change.old.and_then(|old| old.member("operation")) {
        return Some((REQUEST, ""));
    }
    let running =
        running_operation(change.object).filter(|it| Some(*it) != change.old.and_then(running_operation))?;
    let is_copy = || {
        !bulk::has_too_many_parts(running)
            && serde_json::from_str(running).is_ok_and(|running| request.asks_the_same_as(&running))
    };
    (role != Role::Controller || !is_copy()).then_some((STATE, ""))
}

fn is_past((path, _): Field) -> bool {
    [HISTORY, COMPARED].contains(&path)
}

fn has_same_status(change: Change) -> bool {
    change.object.member("status") == change.old.and_then(|old| old.member("status"))
}

/// In what a rule or an override may go by.
fn has_same_metadata(change: Change) -> bool {
    let new = change.object.metadata();
    change.old.map(Object::metadata).is_some_and(|old| {
        (&new.labels, &new.annotations, &new.owner_references)
            == (&old.labels, &old.annotations, &old.owner_references)
    })
}

/// A project that is unknown now may be there in a moment.
fn denies(judged: &Judged) -> bool {
    judged.severity == Severity::Deny && !judged.finding.lacks_project
}

/// Whether the write takes an Application to another project or destination, where other rules may hold.
fn moves(change: Change) -> bool {
    let specs = change.object.as_application().zip(change.old.and_then(|old| old.as_application()));
    specs.is_some_and(|(new, old)| {
        new.spec.project_name() != old.spec.project_name() || new.spec.destination != old.spec.destination
    })
}

/// Whether a part of the status says what this sync deploys. Only a revision that is no commit yet may become another.
fn records(of: &Fields, sync: Field, asked: &Override, resolved: &Override) -> Result<bool, Unreadable> {
    let read = |is_resolved| of.read(sync, is_resolved).map(Override::recorded);
    let exact = read(NONE)?;
    let is_open = read(is_commit)?.deploys_the_same_as(&exact);
    Ok(exact.deploys_the_same_as(asked) || (is_open && read(ALL)?.deploys_the_same_as(resolved)))
}

/// The findings of the Application with these sources that it did not have with the sources `before`, or with its own.
fn new_findings(
    sources: &Override,
    before: Option<&Override>,
    change: Change,
    context: Context,
    applies: Wanted,
) -> Result<Vec<Judged>, Unreadable> {
    let old = before.zip(change.old).map(|(before, old)| before.applied_to(old)).transpose()?;
    let object = &sources.applied_to(change.object)?;
    let deployed = Change { object, old: old.as_ref().or(change.old), ..change };
    let mut findings = findings_of(deployed, context, applies);
    findings.retain(|judged| !judged.preexisting);
    findings.iter_mut().for_each(|judged| judged.finding.path = FieldPath::new(sources.field));
    Ok(findings)
}

/// A Git commit, or the digest of an OCI artifact.
fn is_commit(revision: &str) -> bool {
    let digits = revision.strip_prefix("sha256:").unwrap_or(revision);
    [40, 64].contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}
