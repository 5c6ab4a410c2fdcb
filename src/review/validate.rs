//! Runs the rules and applies the policy to what they find.

use std::collections::{HashMap, HashSet};

use super::mistakes::one_for_each_mistake;
use super::{Change, Context, Judged, Verdict, generated};
use crate::hold::{Analysis, Mutation};
use crate::rules::{Edit, Finding, Rule, Severity};
use crate::text::has_placeholder;

/// What the rules make of an object.
pub struct Review {
    /// One for each mistake that the policy has not switched off, in the order of the rules.
    pub findings: Vec<Judged>,
    /// The custom rules that have no verdict, because they read `appProject` and that project is unknown.
    pub skipped: Vec<&'static Rule>,
}

/// Picks the rules to run.
pub(super) type Wanted<'a> = &'a dyn Fn(&Rule) -> bool;

pub fn review(change: Change, context: Context) -> Review {
    review_analysed(change, Analysis::of(change, context.into()).as_ref(), context, &|_| true)
}

/// The findings of [`review`].
pub fn validate(change: Change, context: Context) -> Vec<Judged> {
    review(change, context).findings
}

/// [`Review::skipped`], for a caller that has the findings from a survey or a forecast.
pub fn skipped(change: Change, context: Context) -> Vec<&'static Rule> {
    if !context.policy.rules.reads_project() || context.facts.project(change.object.project_name()).is_some()
    {
        return Vec::new();
    }
    let is_own = |rule: &Rule| context.policy.rules.is_own(rule);
    with_severities(change, Analysis::of(change, context.into()).as_ref(), context, &is_own).skipped
}

/// [`validate`], for a caller that has analysed the object's charts already.
pub(super) fn validate_analysed(change: Change, charts: Option<&Analysis>, context: Context) -> Vec<Judged> {
    review_analysed(change, charts, context, &|_| true).findings
}

/// [`validate`], with only some of the rules.
pub(super) fn findings_of(change: Change, context: Context, wanted: Wanted) -> Vec<Judged> {
    review_analysed(change, Analysis::of(change, context.into()).as_ref(), context, wanted).findings
}

fn review_analysed(change: Change, charts: Option<&Analysis>, context: Context, wanted: Wanted) -> Review {
    let Review { findings: mut judged, skipped } = with_severities(change, charts, context, wanted);
    if let Some(old) = change.old
        && !judged.is_empty()
    {
        excuse_old_findings(&mut judged, Change { object: old, old: None, effects: None, ..change }, context);
    }
    if change.by_set_controller && Verdict::would_be(&judged) == Verdict::Deny {
        generated::keep_the_set_going(&mut judged, change.object, context);
    }
    // This comes last, so that a new part of an old mistake has been told from the old parts.
    Review { findings: one_for_each_mistake(judged), skipped }
}

/// Every finding with its severity, whatever the old object had.
pub(super) fn with_severities(
    change: Change,
    charts: Option<&Analysis>,
    context: Context,
    wanted: Wanted,
) -> Review {
    let scope = context.policy.scope(change.object, context.now);
    let is_on = |rule: &_, severity| wanted(rule) && scope.overridden(rule, severity) != Severity::Off;
    // No Kubernetes name has a placeholder, so such a manifest is a scaffold, and its other placeholders get filled in too.
    let is_scaffold = has_placeholder(&change.object.metadata().name);
    let is_in_cluster = context.facts.complete || !change.object.metadata().uid.is_empty();
    let judge_one = |mut finding: Finding| {
        if let Some(fix) =
            finding.fix_by_webhook.take().filter(|_| is_in_cluster && scope.chosen_mutation() == Mutation::On)
        {
            (finding.fix, finding.paste) = (fix, None);
        }
        let is_filled_in_later = is_scaffold && has_placeholder(&finding.value);
        Judged::new(finding, &scope, change.deleting || is_filled_in_later)
    };
    let findings = context.policy.rules.run(change, charts, context.into(), is_on);
    let skipped = findings.iter().filter(|it| it.silent && it.lacks_project).map(|it| it.rule).collect();
    Review {
        findings: findings.into_iter().filter(|finding| !finding.silent).map(judge_one).collect(),
        skipped,
    }
}

/// Every finding, the silent ones too, for `check --fix`. Asking for a fix is explicit, so severities play no part.
pub fn findings(change: Change, context: Context) -> Vec<Finding> {
    let charts = Analysis::of(change, context.into());
    context.policy.rules.run(change, charts.as_ref(), context.into(), |_, _| true)
}

/// The edits that `check --fix` applies to a manifest.
pub fn edits(change: Change, context: Context) -> Vec<Edit> {
    findings(change, context).into_iter().filter_map(|finding| finding.edit).collect()
}

/// Lowers the findings that the old object had too, so that an old fault never blocks a release or a rollback. It must
/// have had them under its own policy: a fault does not become old by moving to where it is denied.
fn excuse_old_findings(judged: &mut [Judged], old: Change, context: Context) {
    let mut candidates: Vec<_> = judged.iter_mut().filter(|judged| !judged.finding.always_new).collect();
    let raised: HashSet<&str> = candidates.iter().map(|judged| judged.finding.rule.id).collect();
    let charts = Analysis::of(old, context.into());
    let mut before =
        context.policy.rules.run(old, charts.as_ref(), context.into(), |rule, _| raised.contains(rule.id));
    before.retain(|finding| !finding.silent && !finding.always_new);
    let before: HashMap<_, _> = before.iter().map(|finding| (finding.identity(), &finding.read)).collect();
    let old_scope = context.policy.scope(old.object, context.now);
    for judged in &mut candidates {
        if before.get(&judged.finding.identity()).is_some_and(|read| judged.finding.read.is_subset(read)) {
            let there = Judged::new(judged.finding.clone(), &old_scope, false);
            if there.severity >= judged.severity && there.would_be >= judged.would_be {
                judged.excuse();
            }
        }
    }
}
