//! Who declares an Application's `ignoreDifferences` and `syncOptions`, and so which of their entries are ours.

use serde::Deserialize;

use super::Analysis;
use super::record::{self, Record, Respect};
use crate::argo::metadata::{LAST_APPLIED, ManagedFields};
use crate::argo::sync_options::RESPECT;
use crate::argo::{AppSpec, Application, IgnoreRule, Metadata, tracking};
use crate::input::{Environment, Facts};

/// Says that the manifest has what `syncguard export` printed. Pasting that changes no spec, so without this neither
/// the parent nor we might notice it.
pub(crate) const EXPORTED_ANNOTATION: &str = "syncguard.dev/exported";

/// Which fields the Application's manifest declares, whether a person or a parent applies it. Client-side apply
/// leaves the manifest in an annotation, and server-side apply lists its fields in `managedFields`.
pub(crate) struct FieldOwnership {
    /// If that manifest is an exported Application, this is without what its own record lists.
    last_applied: Option<AppSpec>,
    rules: Managers,
    options: Managers,
    /// A parent applies the record annotation, as it does once an exported Application is committed to Git.
    pub has_record_in_git: bool,
    /// The record came with someone's write. One that a webhook adds has no field manager.
    pub has_record_from_writer: bool,
    /// Argo CD has applied it, client-side or server-side.
    pub(super) is_applied_by_argocd: bool,
    is_applied_server_side_by_argocd: bool,
    /// Otherwise that manifest may be one that a restore has left behind, and that no server-side apply replaces.
    is_last_applied_by_argocd: bool,
}

/// The kinds of field manager that own one list.
#[derive(Clone, Copy, Default)]
struct Managers {
    anyone: bool,
    argocd: bool,
    /// By server-side apply of a manifest that is not an export.
    applier: bool,
    argocd_applier: bool,
}

impl Managers {
    fn of(metadata: &Metadata, owns: fn(&ManagedFields) -> bool) -> Self {
        let mut managers = Self::default();
        for entry in metadata.managed_fields.iter().filter(|entry| owns(entry)) {
            managers.anyone = true;
            managers.argocd |= entry.is_argocd();
            managers.applier |= entry.is_apply() && (entry.is_argocd() || !entry.owns_record());
            managers.argocd_applier |= entry.is_apply() && entry.is_argocd();
        }
        managers
    }
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    metadata: Metadata,
    spec: AppSpec,
}

impl FieldOwnership {
    pub(crate) fn of(metadata: &Metadata, environment: Environment) -> Self {
        let entries = || metadata.managed_fields.iter();
        let by_argocd =
            |owns: fn(&ManagedFields) -> bool| entries().any(|entry| entry.is_argocd() && owns(entry));
        let manifest: Option<Manifest> =
            metadata.annotation(LAST_APPLIED).and_then(|text| serde_json::from_str(text).ok());
        let is_export = manifest
            .as_ref()
            .is_some_and(|manifest| manifest.metadata.annotation(record::ANNOTATION).is_some());
        // A person who restores a child applies an export too, so the field manager decides where there is one.
        let parent_applied_export = is_export
            && (by_argocd(|entry| entry.owns_last_applied() || entry.owns_record())
                || !entries().any(ManagedFields::owns_last_applied));
        let has_record_in_git = environment.parent_of(metadata).is_some()
            && (parent_applied_export || by_argocd(|entry| entry.is_apply() && entry.owns_record()));
        let declared = |Manifest { metadata, spec }| match Record::of(&metadata) {
            Ok(record) if is_export && !has_record_in_git => without_additions(spec, &record),
            _ => spec,
        };
        Self {
            last_applied: manifest.map(declared),
            rules: Managers::of(metadata, ManagedFields::owns_ignore_differences),
            options: Managers::of(metadata, ManagedFields::owns_sync_options),
            has_record_in_git,
            has_record_from_writer: entries().len() == 0 || entries().any(ManagedFields::owns_record),
            is_applied_by_argocd: entries().any(ManagedFields::is_argocd_apply),
            is_applied_server_side_by_argocd: by_argocd(ManagedFields::is_apply),
            is_last_applied_by_argocd: by_argocd(ManagedFields::owns_last_applied),
        }
    }

    pub(super) fn declares_rules(&self, spec: &AppSpec, record: &Record) -> bool {
        self.declares(self.rules, |spec| spec.ignore_differences.is_some(), has_own_rules(spec, record))
    }

    pub(super) fn declares_options(&self, spec: &AppSpec, record: &Record) -> bool {
        let in_spec =
            |spec: &AppSpec| spec.sync_policy.as_ref().is_some_and(|policy| policy.sync_options.is_some());
        self.declares(self.options, in_spec, has_own_options(spec, record))
    }

    /// Whether a parent would see an addition to the list as drift.
    fn declares(&self, managers: Managers, in_spec: fn(&AppSpec) -> bool, has_own_entries: bool) -> bool {
        if self.last_applied.is_some() || self.is_applied_server_side_by_argocd {
            let is_parents = self.is_last_applied_by_argocd || !self.is_applied_server_side_by_argocd;
            return (is_parents && self.last_applied.as_ref().is_some_and(in_spec))
                || managers.argocd_applier;
        }
        // The parent uses Replace=true, or has not written since a restore. Either way Git has what we did not add.
        managers.argocd || (managers.anyone && has_own_entries)
    }

    /// False for an entry of `ignoreDifferences` that another mutating webhook seems to have added.
    pub(crate) fn may_have_written(&self, metadata: &Metadata, old: &Metadata, rule: &IgnoreRule) -> bool {
        match &self.last_applied {
            _ if metadata.managed_fields.is_empty() => true,
            Some(declared) if declared.ignore_differences.is_some() => declared.ignore_rules().contains(rule),
            _ => self.may_have_changed_rules(metadata, old),
        }
    }

    /// Whether the writer may have changed `ignoreDifferences`, which makes it that list's field manager.
    fn may_have_changed_rules(&self, metadata: &Metadata, old: &Metadata) -> bool {
        let mut writers = writers(metadata, old).peekable();
        match writers.peek() {
            Some(_) => writers.any(ManagedFields::owns_ignore_differences),
            None => self.rules.anyone || metadata.managed_fields.is_empty(),
        }
    }

    /// The record without the entries that the Application's manifest now declares, which makes them the user's.
    pub(crate) fn without_declared(&self, mut record: Record, charts: &Analysis) -> Record {
        if let Some(declared) = &self.last_applied {
            record.rules.retain(|rule| !declared.ignore_rules().contains(rule));
            record.respect.take_if(|respect| *respect == Respect::Spec && declared.has_option(RESPECT));
        }
        if charts.metadata.annotation(EXPORTED_ANNOTATION).is_some()
            && tracking::generating_set(charts.metadata).is_none()
        {
            // An export leaves out what is safe only while we lift it, so such a rule is one that we added again.
            let unfit =
                || record.groups.iter().filter(|group| !group.fits_git()).flat_map(|group| &group.fields);
            let is_left_out = |rule: &IgnoreRule| {
                unfit().any(|field| {
                    field.resource.name == rule.name && rule.paths().any(|path| path.text == field.path)
                })
            };
            record.rules.retain(|rule| is_left_out(rule) || !charts.spec.ignore_rules().contains(rule));
            record.respect.take_if(|respect| *respect == Respect::Spec && charts.spec.has_option(RESPECT));
        }
        // Pasting our entries into Git changes no spec, so the mutator does not see that server-side apply. But the
        // parent then owns a list that has nothing else in it.
        let parent = charts.environment.parent_of(charts.metadata);
        if parent.is_some_and(|parent| !charts.environment.uses_server_side_diff(parent)) {
            if self.rules.argocd_applier && !record.empty_in_git && charts.spec.ignore_rules() == record.rules
            {
                record.rules.clear();
            }
            if self.options.argocd_applier && charts.spec.sync_options() == [RESPECT] {
                record.respect.take_if(|respect| *respect == Respect::Spec);
            }
        }
        with_marked(record, charts.spec)
    }

    /// Whether the parent applies an empty or null `ignoreDifferences` server-side. Only that write shows it, so the
    /// record remembers it for as long as the list is the parent's and has our entries.
    pub(crate) fn is_empty_in_git(&self, spec: &AppSpec, record: &Record) -> bool {
        let is_empty = spec.ignore_rules().is_empty();
        self.rules.argocd_applier && (is_empty || (record.empty_in_git && !record.rules.is_empty()))
    }

    /// Whether another webhook may have put a rule behind ours, in a list that was applied server-side.
    fn is_appended_to(&self, record: &Record, spec: &AppSpec) -> bool {
        let rules = spec.ignore_rules();
        self.rules.applier
            && rules.last().is_some_and(|last| !record.rules.contains(last))
            && rules.iter().any(|rule| record.rules.contains(rule))
    }

    /// A new ignore rule that the writer has not written comes from another webhook. The API server is then calling
    /// a second time, and our own first patch is in the lists.
    fn is_second_call(&self, record: &Record, charts: &Analysis, old: &Application) -> bool {
        let is_new =
            |rule: &IgnoreRule| !old.spec.ignore_rules().contains(rule) && !record.rules.contains(rule);
        let rules = charts.spec.ignore_rules();
        // A server-side apply writes the whole list, but each webhook appends to it. Only a parent that would drift over
        // our lifting is taken to have written that order itself.
        let environment = charts.environment;
        let may_drift = self.rules.argocd
            && !environment
                .parent_of(charts.metadata)
                .is_some_and(|it| environment.uses_server_side_diff(it));
        (self.is_appended_to(record, charts.spec) && !may_drift)
            || (rules.iter().any(is_new) && !self.may_have_changed_rules(charts.metadata, &old.metadata))
    }

    /// The record without its entries in a list that this write supplies whole, which makes them the user's. A
    /// write does so when it replaces the object with a manifest, or when it is a server-side apply that changes
    /// the list or first declares it.
    pub(crate) fn without_resupplied(
        &self,
        mut record: Record,
        charts: &Analysis,
        old: Option<&Application>,
    ) -> Record {
        let Some(old) = old else { return record };
        let (metadata, spec) = (charts.metadata, charts.spec);
        if self.is_second_call(&record, charts, old) {
            return record;
        }
        let drops_record = metadata.annotation(record::ANNOTATION).is_none() && old.spec != *spec;
        let generated = tracking::generating_set(metadata).is_some();
        // A tool that reads the Application and writes it back may lose the annotations, but keeps all our rules.
        let is_read_back = record.rules.iter().all(|rule| spec.ignore_rules().contains(rule));
        let supplied = |managers: Managers, owns: fn(&ManagedFields) -> bool, unchanged: bool| {
            // A set removes the record on every pass, but does not touch a list that it is told to ignore.
            let from_manifest = if generated { !unchanged } else { !is_read_back || managers.argocd };
            let mut before = old.metadata.managed_fields.iter();
            let applied_before = unchanged && before.any(|entry| entry.is_apply() && owns(entry));
            (drops_record && from_manifest) || (managers.applier && !applied_before)
        };
        let same_options = old.spec.sync_options() == spec.sync_options();
        // A client-side apply after a restore drops the record too, but its manifest shows what it supplies.
        let may_have_options = self.last_applied.as_ref().is_none_or(|it| it.has_option(RESPECT));
        if (may_have_options || self.options.applier)
            && supplied(self.options, ManagedFields::owns_sync_options, same_options)
        {
            record.respect.take_if(|respect| *respect == Respect::Spec);
        }
        // Our entries come last once they have been lifted, and may come before another webhook's in this write.
        let (before, now) = (old.spec.ignore_rules(), spec.ignore_rules());
        let same_rules =
            before == now || (before.len() == now.len() && before.iter().all(|it| now.contains(it)));
        // Git had the list empty, and the parent's own write now shows what it has.
        let is_filled_in_git =
            record.empty_in_git && same_rules && writers(metadata, &old.metadata).any(is_parents_list);
        if is_filled_in_git || supplied(self.rules, ManagedFields::owns_ignore_differences, same_rules) {
            // A password's rule that is wrongly taken for Git's would go with the parent's next write.
            let passwords = record.held_passwords().filter(|_| self.is_appended_to(&record, spec));
            let secrets: Vec<_> =
                passwords.flat_map(|it| &it.fields).map(|it| it.resource.name.clone()).collect();
            record.rules.retain(|rule| rule.kind == "Secret" && secrets.contains(&rule.name));
        }
        with_marked(record, spec)
    }
}

/// An entry with our mark is ours, whoever has written the list around it.
pub(crate) fn with_marked(mut record: Record, spec: &AppSpec) -> Record {
    for rule in spec.ignore_rules().iter().filter(|rule| rule.is_marked()) {
        if !record.rules.contains(rule) {
            record.rules.push(rule.clone());
        }
    }
    record
}

/// The place in `managedFields` of a parent whose `ignoreDifferences: []` this write drops.
///
/// Argo CD drops empty lists when it starts a sync. Under server-side apply nothing else shows that Git has the list,
/// so we would fill it, and the parent would empty it again for ever. A parent that removes the list within a second
/// of its last write looks the same, and needs one more sync.
pub(crate) fn owner_of_dropped_rules(new: &Application, old: &Application) -> Option<usize> {
    if new.spec.ignore_differences.is_some() || !old.spec.ignore_differences.as_ref()?.is_empty() {
        return None;
    }
    let owner = old.metadata.managed_fields.iter().find(|entry| is_parents_list(entry))?;
    new.metadata.managed_fields.iter().position(|entry| entry.is_of_same_write(owner))
}

/// The entries of `managedFields` that this write has made. The API server updates them before it calls the webhooks.
fn writers<'a>(new: &'a Metadata, old: &'a Metadata) -> impl Iterator<Item = &'a ManagedFields> {
    new.managed_fields.iter().filter(|entry| !old.managed_fields.iter().any(|it| it.is_of_same_write(entry)))
}

/// Whether the entry says that a parent applies `ignoreDifferences` server-side.
fn is_parents_list(entry: &ManagedFields) -> bool {
    entry.is_apply() && entry.is_argocd() && entry.owns_ignore_differences()
}

fn has_own_rules(spec: &AppSpec, record: &Record) -> bool {
    spec.ignore_rules().iter().any(|rule| !record.rules.contains(rule))
}

fn has_own_options(spec: &AppSpec, record: &Record) -> bool {
    record.leaves_own_respect(spec) || spec.sync_options().iter().any(|option| option != RESPECT)
}

/// The spec as it was before we added what the record lists.
fn without_additions(mut spec: AppSpec, record: &Record) -> AppSpec {
    if let Some(rules) = &mut spec.ignore_differences {
        rules.retain(|rule| !record.rules.contains(rule));
    }
    spec.ignore_differences.take_if(|rules| rules.is_empty());
    if let Some(policy) = &mut spec.sync_policy
        && let Some(options) = &mut policy.sync_options
        && record.respect == Some(Respect::Spec)
    {
        options.retain(|option| option != RESPECT);
        policy.sync_options.take_if(|options| options.is_empty());
    }
    spec
}

/// The annotations that an ApplicationSet's write removes only because of our record, so that we can put them back.
///
/// The set patches away annotations that its template lacks. If the record was the only one when it read the
/// Application, the patch is `annotations: null`, which also removes any written since, such as a refresh request.
pub(crate) fn annotations_removed_by_set<'a>(
    new: &Metadata,
    old: &'a Metadata,
    facts: &Facts,
) -> Vec<(&'a String, &'a String)> {
    if new.annotations.is_some() || old.annotation(record::ANNOTATION).is_none() {
        return Vec::new();
    }
    let set = tracking::generating_set(new).and_then(|set| facts.set(&new.namespace, set));
    let Some(set) = set else { return Vec::new() };
    let annotations = old.annotations.iter().flatten();
    annotations.filter(|(key, _)| *key != record::ANNOTATION && set.preserves(key)).collect()
}
