//! Who else writes an Application's lists, and so what we can add without starting a fight.

use serde::Deserialize;

use super::record::{self, Record, Respect};
use crate::argo::metadata::ManagedFields;
use crate::argo::sync_options::RESPECT;
use crate::argo::{AppSpec, Application, Metadata, tracking};
use crate::review::Context;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Why the webhook cannot add what would be safe to write in Git.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blocked {
    /// Appending to a list from Git leaves the parent OutOfSync for ever.
    RulesInGit,
    /// The set would see a pending change for ever, and sync without end.
    RollingSync,
    UnknownSet,
    Policy,
}

/// What the last `kubectl apply`, a person's or a parent's, says about the two lists.
pub struct Declared<'a> {
    metadata: &'a Metadata,
    last_applied: Option<AppSpec>,
    record: bool,
}

impl<'a> Declared<'a> {
    pub fn of(metadata: &'a Metadata) -> Self {
        #[derive(Deserialize)]
        struct Manifest {
            #[serde(default)]
            metadata: Metadata,
            spec: AppSpec,
        }

        let manifest: Option<Manifest> =
            metadata.annotation(LAST_APPLIED).and_then(|text| serde_json::from_str(text).ok());
        let record = manifest
            .as_ref()
            .is_some_and(|manifest| manifest.metadata.annotation(record::ANNOTATION).is_some())
            || applied_by_server(metadata, ManagedFields::owns_record);
        Self { metadata, last_applied: manifest.map(|manifest| manifest.spec), record }
    }

    /// Whether a parent's manifest holds the record annotation, as an exported Application does.
    pub fn pins_record(&self, context: Context) -> bool {
        self.record
            && tracking::parent(self.metadata, &context.facts.settings, &context.policy.argocd.namespace)
                .is_some()
    }

    fn rules(&self) -> bool {
        self.declares(|spec| spec.ignore_differences.is_some(), ManagedFields::owns_ignore_differences)
    }

    fn options(&self) -> bool {
        let in_spec =
            |spec: &AppSpec| spec.sync_policy.as_ref().is_some_and(|policy| policy.sync_options.is_some());
        self.declares(in_spec, ManagedFields::owns_sync_options)
    }

    fn declares(&self, in_spec: impl Fn(&AppSpec) -> bool, owns: fn(&ManagedFields) -> bool) -> bool {
        let managers = &self.metadata.managed_fields;
        if self.last_applied.is_some() || managers.iter().any(ManagedFields::is_apply) {
            return self.last_applied.as_ref().is_some_and(in_spec) || applied_by_server(self.metadata, owns);
        }
        // A parent with Replace=true leaves neither trace, so any writer may be the parent.
        managers.iter().any(owns)
    }

    /// The record without the entries that the user has since written down as their own.
    pub fn without_last_applied(&self, mut record: Record) -> Record {
        if let Some(declared) = &self.last_applied {
            record.rules.retain(|rule| !declared.ignore_rules().contains(rule));
            record.respect.take_if(|respect| *respect == Respect::Spec && declared.has_option(RESPECT));
        }
        record
    }

    /// The same where this write supplies a whole list: it replaces the object, record and all, or it is a
    /// server-side apply that takes the list over or changes it.
    pub fn without_resupplied(
        &self,
        mut record: Record,
        app: &Application,
        old: Option<&Application>,
    ) -> Record {
        let replaced = self.metadata.annotation(record::ANNOTATION).is_none()
            && old.is_some_and(|old| old.spec != app.spec);
        let generated = tracking::generating_set(self.metadata).is_some();
        let supplied = |owns, unchanged: &dyn Fn(&AppSpec) -> bool| {
            let with_same_list = old.filter(|old| unchanged(&old.spec));
            // A set removes the record on every pass, but leaves a list that it is told to ignore.
            let left_alone = generated && with_same_list.is_some();
            let as_before = with_same_list.is_some_and(|old| applied_by_server(&old.metadata, owns));
            (replaced && !left_alone) || (applied_by_server(self.metadata, owns) && !as_before)
        };
        if supplied(ManagedFields::owns_ignore_differences, &|old| {
            old.ignore_rules() == app.spec.ignore_rules()
        }) {
            record.rules.clear();
        }
        if supplied(ManagedFields::owns_sync_options, &|old| old.sync_options() == app.spec.sync_options()) {
            record.respect.take_if(|respect| *respect == Respect::Spec);
        }
        record
    }
}

fn applied_by_server(metadata: &Metadata, owns: fn(&ManagedFields) -> bool) -> bool {
    metadata.managed_fields.iter().any(|entry| entry.is_apply() && owns(entry))
}

/// Where our record is the only annotation that a set knows of, its pass removes the whole map, unconditionally.
/// These were written since it looked, and it would have left them had there been no record to remove.
pub fn swept_away_with_record<'a>(
    new: &Metadata,
    old: &'a Metadata,
    context: Context,
) -> Vec<(&'a String, &'a String)> {
    let swept = new.annotations.is_none() && old.annotation(record::ANNOTATION).is_some();
    let set = tracking::generating_set(new).filter(|_| swept);
    let Some(set) = set.and_then(|set| context.facts.set(&new.namespace, set)) else { return Vec::new() };
    old.annotations
        .iter()
        .flatten()
        .filter(|(key, _)| *key != record::ANNOTATION && set.preserves(key))
        .collect()
}

/// What may be added to one Application.
#[derive(Clone, Copy, Default)]
pub struct Room {
    /// Nothing at all.
    pub closed: Option<Blocked>,
    pub rules_in_git: bool,
    pub options_in_git: bool,
}

impl Room {
    pub fn of(declared: &Declared, record: &Record, context: Context) -> Self {
        let (metadata, facts, argocd) = (declared.metadata, context.facts, &context.policy.argocd);
        if let Some(set) = tracking::generating_set(metadata) {
            // Any other set undoes our change on each pass, we redo it, and the spec never changes.
            let closed = match facts.set_rolls_out_in_steps(&metadata.namespace, set) {
                Some(true) => Some(Blocked::RollingSync),
                None if record.patterns.is_empty() => Some(Blocked::UnknownSet),
                _ => None,
            };
            return Self { closed, ..Self::default() };
        }
        let Some(parent) = tracking::parent(metadata, &facts.settings, &argocd.namespace) else {
            return Self::default();
        };
        // Server-side diff sends a dry run through us, so such a parent expects what we add.
        let parent = facts.application(parent.namespace, parent.name);
        if parent.is_some_and(|parent| parent.server_side_diff.unwrap_or(argocd.server_side_diff)) {
            return Self::default();
        }
        Self { closed: None, rules_in_git: declared.rules(), options_in_git: declared.options() }
    }
}
