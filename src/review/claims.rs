//! The denials that a record must not lift. Rules pass over what `syncguard.dev/added` lists, but anyone who can write
//! the Application can write that too, and a restore must be able to. So an entry in it counts only as far as something
//! else shows that syncguard added it.
//!
//! The mutator lifts and restores a group's rules in anyone's write. So the claim is the group, with or without them.

use std::borrow::Cow;
use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeSet;

use serde_json::json;

use super::mutation::{self, Write};
use super::validate::{findings_of, with_severities};
use super::{Change, Context, Judged};
use crate::argo::ignore::MARK;
use crate::argo::metadata::LAST_APPLIED;
use crate::argo::sync_options::RESPECT;
use crate::argo::{Application, IgnoreRule, Object, ResourceId};
use crate::hold::record::ANNOTATION;
use crate::hold::{Analysis, Mutation, Record, Respect, with_marked};
use crate::rules::{Rule, Severity, remove_additions};

/// The denials for entries and groups that the write brings, and that the mutator would not add.
pub(super) fn made_up(change: Change, charts: &Analysis, context: Context) -> Vec<Judged> {
    let Some(app) = change.object.as_application() else { return Vec::new() };
    let (claimed, old) = (claim_of(charts), change.old.and_then(Object::as_application));
    if *claimed == Record::default() {
        return Vec::new();
    }
    let mutation = mutation_of(change, context);
    let has_groups = context.policy.has_own_denials() && !claimed.groups.is_empty();
    let rested = has_groups.then(|| at_rest(app, mutation, false)).flatten();
    let rested = rested.as_ref().map(|app| (app, record_of(app)));
    let mut evidence = Evidence::default();
    evidence.add(old.map(record_of).unwrap_or_default());
    for start in [None, old] {
        if !evidence.bears_out(&claimed) || rested.iter().any(|(_, claim)| !evidence.bears_out(claim)) {
            evidence.add(added_to(app, &claimed, start, change, context));
        }
    }
    let denials_of = |app, claim, wanted: &dyn Fn(&Rule) -> bool| match evidence.bears_out(claim) {
        true => Vec::new(),
        false => findings_of(Change { object: &evidence.keeping(app), ..change }, context, wanted),
    };
    let mut findings = denials_of(app, &claimed, &|_| true);
    // To call one of the owner's entries syncguard's is to have it removed. The mutator refuses that, but it fails open.
    if let Some(object) =
        &context.policy.has_own_denials().then(|| evidence.removing(app, &claimed)).flatten()
    {
        findings.extend(findings_of(Change { object, ..change }, context, &|rule| is_chosen(rule, context)));
    }
    findings.extend(
        rested.iter().flat_map(|(app, claim)| denials_of(app, claim, &|rule| is_chosen(rule, context))),
    );
    findings.into_iter().filter(is_denial).collect()
}

/// The denials for entries that only the stored record bears out. A writer may have brought that one too, where no rule
/// minded. So it excuses only the rules that the stored Application already needs it for.
pub(super) fn carried_along(change: Change, charts: &Analysis, context: Context) -> Vec<Judged> {
    let Some((app, old)) = change.object.as_application().zip(change.old.and_then(Object::as_application))
    else {
        return Vec::new();
    };
    let claimed = claim_of(charts);
    if !context.policy.has_own_denials() || *claimed == Record::default() {
        return Vec::new();
    }
    let (mutation, mut afresh) = (mutation_of(change, context), Evidence::default());
    let rested = at_rest(app, mutation, false);
    let rested = rested.as_ref().unwrap_or(app);
    afresh.add(added_to(app, &claimed, None, change, context));
    if afresh.bears_out(&record_of(rested)) {
        return Vec::new();
    }
    let denials_of = |app: &Application| -> Vec<_> {
        let change = Change { object: &afresh.keeping(app), ..change };
        let charts = Analysis::of(change, context.into());
        let review = with_severities(change, charts.as_ref(), context, &|rule| is_chosen(rule, context));
        review.findings.into_iter().filter(is_denial).collect()
    };
    // Respect moves between the sync requests and the spec as the mutator sees fit.
    let gains_respect = claimed.respect == Some(Respect::Spec) && record_of(old).respect.is_some();
    let before = LazyCell::new(|| denials_of(at_rest(old, mutation, gains_respect).as_ref().unwrap_or(old)));
    let is_new = |new: &Judged| {
        !before.iter().any(|it| it.finding.rule.id == new.finding.rule.id && it.severity >= new.severity)
    };
    denials_of(rested).into_iter().filter(is_new).collect()
}

fn is_denial(judged: &Judged) -> bool {
    judged.would_be == Severity::Deny
}

/// Whether the policy's authors have asked for the rule.
fn is_chosen(rule: &Rule, context: Context) -> bool {
    let rules = &context.policy.rules;
    rules.is_own(rule) || rules.chosen_severity(rule) == Some(Severity::Deny)
}

fn mutation_of(change: Change, context: Context) -> Mutation {
    context.policy.scope(change.object, context.now).chosen_mutation()
}

fn record_of(app: &Application) -> Record {
    with_marked(Record::of(&app.metadata).unwrap_or_default(), &app.spec)
}

/// [`record_of`], for an Application whose record has been read.
fn claim_of<'a>(charts: &'a Analysis) -> Cow<'a, Record> {
    match charts.record() {
        Some(record) if !charts.spec.ignore_rules().iter().any(IgnoreRule::is_marked) => {
            Cow::Borrowed(record)
        }
        record => Cow::Owned(with_marked(record.cloned().unwrap_or_default(), charts.spec)),
    }
}

/// What some records show to be syncguard's.
#[derive(Default)]
struct Evidence {
    rules: BTreeSet<IgnoreRule>,
    records: Vec<Record>,
    /// Of their groups. Which of these make up one rule depends on what is lifted.
    paths: OnceCell<BTreeSet<(ResourceId, String)>>,
    has_respect: bool,
}

impl Evidence {
    fn add(&mut self, mut record: Record) {
        self.rules.extend(std::mem::take(&mut record.rules));
        self.has_respect |= record.respect >= Some(Respect::Syncs);
        self.records.push(record);
        self.paths.take();
    }

    fn paths(&self) -> &BTreeSet<(ResourceId, String)> {
        self.paths.get_or_init(|| {
            let groups = self.records.iter().flat_map(|record| record.ruled_groups(Mutation::On));
            let fields = groups.flat_map(|group| &group.fields);
            fields.flat_map(|it| it.paths().into_iter().map(|path| (it.resource.clone(), path))).collect()
        })
    }

    fn has(&self, rule: &IgnoreRule) -> bool {
        let is_of_groups = || {
            let IgnoreRule { group, kind, namespace, name, .. } = rule.clone();
            let resource = ResourceId { group, kind, namespace, name };
            let mut paths =
                rule.json_pointers.iter().chain(&rule.jq_path_expressions).filter(|it| *it != MARK);
            let is_known = |path: &String| self.paths().contains(&(resource.clone(), path.clone()));
            paths.next().is_some_and(is_known) && paths.all(is_known)
        };
        self.rules.contains(rule)
            || (rule.managed_fields_managers.is_empty() && !rule.is_overlong() && is_of_groups())
    }

    fn bears_out(&self, record: &Record) -> bool {
        record.rules.iter().all(|rule| self.has(rule))
            && (self.has_respect || record.respect != Some(Respect::Spec))
    }

    /// The Application without the entries that `claim` lists beyond that. `None` if there are none.
    fn removing(&self, app: &Application, claim: &Record) -> Option<Object> {
        let mut spec = (!self.bears_out(claim)).then(|| app.whole_spec())??;
        let rules = claim.rules.iter().filter(|rule| !self.has(rule)).cloned().collect();
        let respect = claim.respect.filter(|_| !self.has_respect);
        remove_additions(&mut spec, &Record { rules, respect, ..Record::default() });
        Some(Object::Application(Box::new(app.with_spec(&spec).ok()?)))
    }

    /// The Application with only that much in its record, and only that much marked.
    fn keeping(&self, app: &Application) -> Object {
        let (mut record, mut app) = (record_of(app), app.clone());
        record.rules.retain(|rule| self.has(rule));
        record.respect.take_if(|respect| *respect == Respect::Spec && !self.has_respect);
        for rule in
            app.spec.ignore_differences.iter_mut().flatten().filter(|it| it.is_marked() && !self.has(it))
        {
            rule.json_pointers.retain(|pointer| pointer != MARK);
        }
        let annotations = app.metadata.annotations.get_or_insert_default();
        annotations.insert(ANNOTATION.to_owned(), record.to_annotation().unwrap_or_default());
        Object::Application(Box::new(app))
    }
}

/// The Application as it is while none of its groups is lifted. `None` if it has no text.
fn at_rest(app: &Application, mutation: Mutation, adds_respect: bool) -> Option<Application> {
    let (mut record, mut own) = (record_of(app), Evidence::default());
    own.add(Record { groups: record.groups.clone(), ..Record::default() });
    let replaced: BTreeSet<_> = record.rules.extract_if(.., |rule| own.has(rule)).collect();
    let ours = record.rules_at_rest(mutation);
    let rules: Vec<_> =
        app.spec.ignore_rules().iter().filter(|it| !replaced.contains(it)).chain(&ours).collect();

    let mut whole = app.whole_spec()?;
    let spec = whole.as_object_mut()?;
    if !replaced.is_empty() || !ours.is_empty() {
        spec.insert("ignoreDifferences".to_owned(), json!(rules));
    }
    if adds_respect && !app.spec.has_option(RESPECT) {
        let options = [app.spec.sync_options(), &[RESPECT.to_owned()]].concat();
        let policy = spec.entry("syncPolicy").or_insert_with(|| json!({})).as_object_mut()?;
        policy.insert("syncOptions".to_owned(), json!(options));
        record.respect = Some(Respect::Spec);
    }
    record.rules.extend(ours);
    app.with_spec(&whole).ok()?.with_annotation(ANNOTATION, record.to_annotation()).ok()
}

/// The record that the mutator would write if the Application came without its own, and without what that lists.
fn added_to(
    app: &Application,
    record: &Record,
    old: Option<&Application>,
    change: Change,
    context: Context,
) -> Record {
    let mut bare = app.clone();
    bare.metadata.managed_fields.clear();
    let annotations = bare.metadata.annotations.get_or_insert_default();
    annotations.retain(|key, _| key != ANNOTATION && key != LAST_APPLIED);
    let listed: BTreeSet<_> = record.rules.iter().collect();
    bare.spec.ignore_differences.iter_mut().for_each(|rules| rules.retain(|rule| !listed.contains(rule)));
    if let Some(options) = bare.spec.sync_policy.as_mut().and_then(|policy| policy.sync_options.as_mut()) {
        options.retain(|option| option != RESPECT || record.respect != Some(Respect::Spec));
    }
    // A sync that the mutator would put off leaves no plan.
    bare.operation = None;
    let object = &Object::Application(Box::new(bare));
    mutation::record_for(&Write { object, old, record: None, status: change.status }, context)
}
