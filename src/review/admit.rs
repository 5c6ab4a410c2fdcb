//! Which writes are judged, and which are always allowed.

use super::validate::{findings_of, validate_analysed};
use super::writer::{Role, Writer};
use super::{Change, Context, Judged, Verdict, claims, guard, syncs};
use crate::argo::deployment::is_respelling;
use crate::argo::operation::SyncRequest;
use crate::argo::overrides::{Override, Unreadable};
use crate::argo::sync_options::COMPARE_OPTIONS_ANNOTATION;
use crate::argo::{Application, Metadata, Object};
use crate::catalogue::PATTERNS_ANNOTATION;
use crate::hold::{Analysis, Record, record};
use crate::input::Environment;
use crate::policy::{ArgoCd, EXEMPT_ANNOTATION, EXEMPT_REASON_ANNOTATION};
use crate::rules::remove_additions;
use crate::rules::sync::force_with_ssa;

/// The annotations whose change has the writer hear of old findings too.
const CHECKED_ANNOTATIONS: [&str; 4] =
    [PATTERNS_ANNOTATION, EXEMPT_ANNOTATION, EXEMPT_REASON_ANNOTATION, COMPARE_OPTIONS_ANNOTATION];

/// The annotations that Argo CD, kubectl and syncguard write for themselves. The chart's `matchConditions` have the
/// same list.
pub const BOOKKEEPING_ANNOTATIONS: [&str; 9] = [
    "argocd.argoproj.io/application-set-refresh",
    "argocd.argoproj.io/hydrate",
    "argocd.argoproj.io/hydrate-timestamp",
    "argocd.argoproj.io/refresh",
    "argocd.argoproj.io/refresh-timestamp",
    "argocd.argoproj.io/tracking-id",
    "kubectl.kubernetes.io/last-applied-configuration",
    "notified.notifications.argoproj.io",
    "syncguard.dev/added",
];

/// What the validating webhook does with a write. docs/architecture.md lists the cases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Treatment {
    /// It is allowed, in silence.
    Ignore,
    /// It is allowed, and leaves an audit record.
    Record,
    /// It leaves the spec and the metadata alone, so only what it would have a sync deploy is judged.
    JudgeSync,
    /// It changes nothing that a built-in rule could deny, so its writer hears only of new findings.
    JudgeQuietly,
    Judge,
}

impl Treatment {
    pub fn of(change: Change, writer: Writer, argocd: &ArgoCd) -> Self {
        let (object, metadata) = (change.object, change.object.metadata());
        let is_project = matches!(object, Object::AppProject(_));
        let role = writer.role(argocd);
        let old = match change.old {
            // Denying it would fail the whole parent, while denying the real write fails only this child.
            _ if writer.is_server_side_diff(argocd) => return Self::Ignore,
            _ if change.deleting && !is_project => return Self::Record,
            // argocd-server creates this project when it starts, and exits if it cannot.
            None if is_project && metadata.name == "default" && role == Role::Agent && !change.deleting => {
                return Self::Record;
            }
            None => return Self::Judge,
            Some(old) => old,
        };
        // The stored object is asked, because a writer could put a timestamp in its own.
        let before = old.metadata();
        let is_being_deleted = before.deletion_timestamp.is_some();
        let has_grace = before.deletion_grace_period_seconds.is_some_and(|seconds| seconds != 0);
        if is_being_deleted && !has_grace && metadata.finalizers.is_empty() {
            // The API server removes the object, and stores nothing of this write.
            return if object.has_same_spec(old) { Self::Ignore } else { Self::Record };
        }
        // syncguard's own writes come without a request, and leave an audit record like any change of a spec.
        let is_repair = change.request.is_none();
        let has_changed = |key: &&str| metadata.annotation(key) != before.annotation(key);
        let has_new_record = has_changed(&record::ANNOTATION) && !is_repair;
        // A program that starts a sync or removes a finalizer writes the whole object back in its own spelling, and the
        // controller normalises a spec at any time.
        let is_written_back = (is_being_deleted && metadata.finalizers != before.finalizers)
            || (has_operation(object) && !has_operation(old))
            || role == Role::Controller;
        // The mutator lifts and restores its entries in anyone's write. `claims` sees that they are its own.
        // A writer in whose write it takes a pattern back hears what that leaves.
        let is_upkeep = || is_written_back || (has_new_record && keeps_patterns(metadata, before));
        let has_same_spec =
            object.has_same_spec(old) || (is_upkeep() && has_same_own_spec(object, old, is_written_back));
        if !(has_same_spec || object.has_same_typed_spec(old)) || CHECKED_ANNOTATIONS.iter().any(has_changed)
        {
            Self::Judge
        } else if !has_same_spec
            || metadata.labels != before.labels
            || own_annotations(metadata).ne(own_annotations(before))
            // The garbage collector removes the owner of an orphaned object.
            || (metadata.owner_references != before.owner_references && !writer.is_garbage_collector())
        {
            Self::JudgeQuietly
        } else {
            Self::JudgeSync
        }
    }
}

/// The validating webhook's answer to a write that it reviews.
pub struct Decision {
    pub treatment: Treatment,
    pub findings: Vec<Judged>,
    /// What the write has Argo CD deploy apart from its spec.
    pub(crate) overrides: Vec<Override>,
    /// The object's record, if a rule has read it.
    pub(crate) record: Option<Record>,
}

impl Decision {
    pub(crate) fn verdict(&self) -> Verdict {
        Verdict::of(&self.findings)
    }
}

/// Judges a write, trusting nothing in it that its writer is free to choose.
pub fn admit(change: Change, writer: Writer, context: Context) -> Result<Decision, Unreadable> {
    let argocd = &context.policy.argocd;
    let change = Change { by_set_controller: writer.is_set_controller(argocd), ..change };
    // syncguard's own writes come without a request.
    let role = if change.request.is_some() { writer.role(argocd) } else { Role::Controller };
    let mut decision = Decision {
        treatment: Treatment::of(change, writer, argocd),
        findings: Vec::new(),
        overrides: Vec::new(),
        record: None,
    };
    let (mut more, charts) = (Vec::new(), Analysis::of(change, context.into()));
    let is_forced = is_forcing(change.object) && !change.old.is_some_and(is_forcing);
    match decision.treatment {
        Treatment::Record
            if change.deleting
                && let Some(loss) = guard::deletion(change, writer, context) =>
        {
            return Ok(Decision { treatment: Treatment::Judge, findings: vec![loss], ..decision });
        }
        Treatment::Ignore | Treatment::Record => return Ok(decision),
        Treatment::JudgeSync if is_forced => {
            decision.findings = findings_of(change, context, &|rule| rule.id == force_with_ssa::RULE.id);
        }
        Treatment::JudgeSync => {}
        Treatment::JudgeQuietly | Treatment::Judge => {
            decision.findings = validate_analysed(change, charts.as_ref(), context);
        }
    }
    let has_new_claim = change.old.is_none_or(|old| {
        let [new, before] = [change.object, old].map(|it| it.metadata().annotation(record::ANNOTATION));
        !change.object.has_same_spec(old) || (role == Role::Tenant && new != before)
    });
    if let Some(charts) = charts.as_ref().filter(|_| change.request.is_some())
        && (has_new_claim || decision.treatment != Treatment::JudgeSync)
    {
        more = claims::made_up(change, charts, context);
        // The writes that start and end a sync must never be wedged.
        if role != Role::Controller
            || !change.old.is_some_and(|old| has_same_own_spec(change.object, old, true))
        {
            more.extend(claims::carried_along(change, charts, context));
        }
    }
    // Another Argo CD has other accounts, whose every sync would look like a tenant's.
    let may_matter = has_operation(change.object) || context.policy.has_own_rules();
    if may_matter && !Environment::from(context).of(change).is_foreign {
        match syncs::judge(change, role, context) {
            Ok(syncs) if !syncs.has_unreadable_field => {
                (decision.overrides, more) = (syncs.overrides, [more, syncs.findings].concat());
            }
            _ if context.policy.has_own_denials() => return Err(Unreadable),
            _ => {}
        }
    }
    if decision.treatment == Treatment::JudgeSync
        && !is_forced
        && decision.overrides.is_empty()
        && more.is_empty()
    {
        return Ok(Decision { treatment: Treatment::Ignore, ..decision });
    }
    decision.findings.retain(|judged| decision.treatment == Treatment::Judge || !judged.preexisting);
    for judged in more {
        add_unless_reported(&mut decision.findings, judged);
    }
    Ok(Decision { record: charts.and_then(Analysis::into_record), ..decision })
}

/// Adds a finding beside the others of its rule, unless one of those is as severe.
fn add_unless_reported(findings: &mut Vec<Judged>, new: Judged) {
    let is_of_rule = |judged: &Judged| judged.finding.rule.id == new.finding.rule.id;
    if !findings.iter().any(|it| is_of_rule(it) && it.severity >= new.severity && it.would_be >= new.would_be)
    {
        findings.insert(findings.iter().position(is_of_rule).unwrap_or(findings.len()), new);
    }
}

/// Whether the specs differ only in what their records list, and if one `is_respelt` also in empty fields.
fn has_same_own_spec(new: &Object, old: &Object, is_respelt: bool) -> bool {
    let [new, old] = [new, old].map(|object| {
        let mut spec = object.whole_spec()?;
        remove_additions(&mut spec, &Record::of(object.metadata()).unwrap_or_default());
        Some(spec)
    });
    new.zip(old).is_some_and(|(new, old)| new == old || (is_respelt && is_respelling(new, old)))
}

fn keeps_patterns(new: &Metadata, old: &Metadata) -> bool {
    let [new, old] = [new, old].map(|metadata| Record::of(metadata).unwrap_or_default().patterns());
    old.iter().all(|old| new.iter().any(|new| new.id == old.id))
}

fn has_operation(object: &Object) -> bool {
    object.as_application().is_some_and(|app| app.operation.is_some())
}

fn is_forcing(object: &Object) -> bool {
    object.as_application().and_then(Application::requested_sync).is_some_and(SyncRequest::is_forced)
}

/// The annotations that are not bookkeeping.
pub fn own_annotations(metadata: &Metadata) -> impl Iterator<Item = (&String, &String)> {
    metadata.annotations.iter().flatten().filter(|(key, _)| !BOOKKEEPING_ANNOTATIONS.contains(&key.as_str()))
}
