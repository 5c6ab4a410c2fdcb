//! What is left for people to do in Git.

use super::assess::Situation;
use super::evidence::Evidence;
use super::ownership::{Declared, Room};
use super::{Outcome, Record, Respect};
use crate::argo::status::LazyStatus;
use crate::argo::sync_options::RESPECT;
use crate::argo::{AppSpec, IgnoreRule, Metadata};
use crate::patterns::Tier;
use crate::policy::Mutation;
use crate::review::Context;
use crate::rules::App;

/// The patterns that an object matches and is still short of something for.
pub fn shortfalls(app: &App) -> Vec<Outcome> {
    let App { metadata, spec, status, context, .. } = *app;
    let Ok(record) = Record::of(metadata) else { return Vec::new() };
    let matches = Evidence::of(metadata, spec, status, &context.policy.catalogue).matches(&record);
    if matches.is_empty() {
        return Vec::new();
    }
    let situation = Situation { spec, record: &record, status, context };
    let mut outcomes = situation.assess(matches);
    let respected = spec.has_option(RESPECT) || record.respect.is_some();
    outcomes.retain(|outcome| {
        let has_rules = outcome.missing.iter().all(|rule| spec.ignore_rules().contains(rule));
        !(has_rules && (respected || outcome.tier == Ok(Tier::Quiet)))
    });
    if !outcomes.is_empty() {
        situation.block(&mut outcomes, Room::of(&Declared::of(metadata), &record, context), Mutation::On);
    }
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
    let (record, status) = (Record::default(), LazyStatus::Unknown);
    let situation = Situation { spec, record: &record, status, context };
    let outcomes =
        situation.assess(Evidence::of(metadata, spec, status, &context.policy.catalogue).matches(&record));
    let wanted = situation.record_of(&outcomes, Room::default());
    let respect = wanted.respect == Some(Respect::Spec);
    (respect || !wanted.rules.is_empty()).then(|| GitFix {
        patterns: wanted.patterns.into_iter().map(|applied| applied.id).collect(),
        rules: wanted.rules,
        respect,
    })
}
