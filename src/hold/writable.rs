//! What can be added to an Application without leaving its parent OutOfSync or its ApplicationSet syncing for ever.

use super::{Analysis, Obstacle, Record};
use crate::argo::tracking;

/// The fields of one Application that we can add to. The default is all of them.
#[derive(Clone)]
pub(crate) struct WritableFields {
    /// Why none is writable, if so.
    none: Option<Obstacle>,
    /// A parent declares `ignoreDifferences`, and would see an addition as drift.
    pub rules_in_git: bool,
    /// It declares that list, but `argocd-cm` keeps it from seeing the entries that we mark.
    pub marks_rules: bool,
    /// Respect may go into `syncOptions`. Otherwise it goes into each sync request.
    pub sync_options: bool,
}

impl Default for WritableFields {
    fn default() -> Self {
        Self { none: None, rules_in_git: false, marks_rules: false, sync_options: true }
    }
}

impl WritableFields {
    pub(crate) const SYNC_REQUESTS_ONLY: Self =
        Self { none: None, rules_in_git: true, marks_rules: false, sync_options: false };

    pub(crate) fn of(charts: &Analysis, record: &Record) -> Self {
        let (metadata, environment, ownership) = (charts.metadata, charts.environment, charts.ownership());
        let facts = environment.facts;
        if let Some(set) = tracking::generating_set(metadata) {
            // Without RollingSync a set removes our additions on each pass and we put them back in the same
            // write, so the stored spec never changes.
            return match facts.set(&metadata.namespace, set) {
                Some(set) if set.is_rolling_sync => {
                    Self { none: Some(Obstacle::RollingSync), ..Self::SYNC_REQUESTS_ONLY }
                }
                None if record.patterns().is_empty() => {
                    Self { none: Some(Obstacle::UnknownSet), ..Self::default() }
                }
                _ => Self::default(),
            };
        }
        let Some(parent) = environment.parent_of(metadata) else { return Self::default() };
        if environment.uses_server_side_diff(parent) {
            return Self::default();
        }
        // Helm sets the same label as a parent, and a restore may bring the child back first. So a parent that does
        // not exist stops new additions, but is no reason to take any back.
        let is_missing = facts.complete
            && facts.application(parent.namespace, parent.name).is_none()
            && !ownership.is_applied_by_argocd;
        let has_only_others = record.rules.is_empty() && charts.spec.ignore_differences.is_some();
        let is_declared = ownership.declares_rules(charts.spec, record) && (!is_missing || has_only_others);
        // Under the parent's Respect that rule would freeze the child's own entries.
        let marks_rules = is_declared
            && environment.settings.hides_marked_rules
            && facts.application(parent.namespace, parent.name).is_none_or(|parent| !parent.has_respect);
        Self {
            none: None,
            rules_in_git: is_declared && !marks_rules,
            marks_rules,
            sync_options: !ownership.declares_options(charts.spec, record),
        }
    }

    /// Why adding would conflict with the Application's parent or set, if it would.
    pub(crate) fn conflict(&self, needs_rules: bool) -> Option<Obstacle> {
        match self.none.clone() {
            None if self.rules_in_git && needs_rules => Some(Obstacle::RulesInGit),
            none => none,
        }
    }
}
