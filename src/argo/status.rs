//! The parts of an Application's status that syncguard reads.

use std::cell::OnceCell;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::operation::{Operation, SyncRequest};
use super::{AppSpec, IgnoreRule, Object, ResourceId, Source, Version, bulk};

/// An Application's `status`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub sync: Comparison,
    /// When Argo CD last asked its repo server for manifests. A change to a live resource does not move it.
    pub reconciled_at: String,
    pub resources: Vec<Resource>,
    /// Full syncs that succeeded, oldest first.
    pub history: Vec<Deployment>,
    pub operation_state: Option<OperationState>,
    /// The tool that rendered `spec.source` for the last comparison, whether named or discovered.
    pub source_type: String,
    /// The same for each of `spec.sources`.
    pub source_types: Vec<String>,
    /// The namespace of the Argo CD that manages the Application.
    pub controller_namespace: String,
    pub(crate) conditions: Vec<Condition>,
}

/// An entry of `status.conditions`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Condition {
    pub r#type: String,
    pub message: String,
    /// When it got this message.
    #[serde(rename = "lastTransitionTime")]
    pub since: Option<Timestamp>,
}

impl Status {
    /// The status in an Application's own text. A review has only that of the stored version at hand.
    pub(crate) fn within(object: &Object) -> Option<Self> {
        Self::read(object.member("status")?)
    }

    fn read(text: &str) -> Option<Self> {
        (!bulk::has_too_many_maps(text)).then(|| serde_json::from_str(text).ok()).flatten()
    }

    /// The condition of this type whose message has these words.
    pub(crate) fn condition(&self, r#type: &str, words: &str) -> Option<&Condition> {
        self.conditions.iter().find(|it| it.r#type == r#type && it.message.contains(words))
    }

    /// Whether a resource of this name waits to be pruned. A self-heal then lists the name, with no namespace.
    pub(crate) fn has_leftover(&self, id: &ResourceId) -> bool {
        self.resources.iter().any(|it| it.requires_pruning && it.is(id))
    }

    /// The resources in the result of the running sync, or of the last one.
    pub(crate) fn results(&self) -> &[Resource] {
        self.operation_state.as_ref().map_or(&[], |state| &state.sync_result.resources)
    }

    /// Whether it says that this spec is OutOfSync, as it does once Argo CD has stored the comparison that leads to a sync.
    pub(crate) fn calls_for_sync(&self, spec: &AppSpec) -> bool {
        self.sync.status == "OutOfSync"
            && self.sync.spec().is_some_and(|compared| {
                compared.destination_namespace() == spec.destination_namespace()
                    && (spec.source_hydrator.is_some() || compared.active_sources().eq(spec.active_sources()))
            })
    }

    /// Whether the last comparison found this resource more than once. Argo CD then deploys the last of them.
    pub fn is_repeated(&self, ResourceId { group, kind, namespace, name }: &ResourceId) -> bool {
        self.condition("RepeatedResourceWarning", &format!(" {group}/{kind}/{namespace}/{name} ")).is_some()
    }

    /// Each live resource that another Application has marked as its own, as `KIND/NAME`, with that one's name.
    pub fn shared_resources(&self) -> impl Iterator<Item = (&str, &str)> {
        let warnings = self.conditions.iter().filter(|entry| entry.r#type == "SharedResourceWarning");
        let parts = warnings.filter_map(|entry| entry.message.split_once(" is part of applications "));
        parts.filter_map(|(resource, both)| Some((resource, both.split_once(" and ")?.1)))
    }

    /// Whether a sync deployed the sources and revisions that were last compared, so that no change is on its way.
    pub fn is_current(&self, deployment: &Deployment) -> bool {
        let sources = deployment.read_sources();
        deployment.revisions() == self.sync.revisions()
            && self.sync.spec().is_some_and(|compared| {
                // Under a source hydrator the spec has no sources of its own.
                compared.active_sources().next().is_none()
                    || compared.active_sources().map(|(_, source)| source).eq(&sources)
            })
    }

    /// The tool that rendered each source for the last comparison, in order.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        let single = self.source_types.is_empty().then_some(&self.source_type);
        self.source_types.iter().chain(single).map(String::as_str)
    }

    /// The last full sync, or the last sync where `revisionHistoryLimit: 0` keeps no history.
    pub fn deployed(&self) -> Option<&Deployment> {
        self.history.last().or_else(|| self.last_good_sync().map(|(state, _)| &state.sync_result))
    }

    /// The last operation, if it was a real sync that succeeded.
    pub fn last_good_sync(&self) -> Option<(&OperationState, &SyncRequest)> {
        let state = self.operation_state.as_ref().filter(|state| state.succeeded())?;
        Some((state, state.operation.sync.as_ref().filter(|request| !request.dry_run)?))
    }

    /// `Synced`, `OutOfSync` or `Unknown`, as of the last comparison. Empty for a hook, and for what is not listed.
    pub fn sync_status_of(&self, id: &ResourceId) -> &str {
        self.resources.iter().find(|resource| resource.is(id)).map_or("", |resource| &resource.status)
    }

    /// What a running sync is deploying, or else what was last compared.
    pub fn current_revisions(&self) -> &[String] {
        let running = self.operation_state.as_ref().filter(|state| state.phase == "Running");
        let request = running.and_then(|state| state.operation.sync.as_ref());
        let requested = request.map(|request| revisions(&request.revision, &request.revisions));
        requested.filter(|revisions| !revisions.is_empty()).unwrap_or_else(|| self.sync.revisions())
    }
}

/// The stored status, if there is one. It is most of a review and few writes need it, so it is read on demand.
#[derive(Clone, Copy, Default)]
pub enum LazyStatus<'a> {
    #[default]
    Unknown,
    Read(&'a Status),
    Unread(&'a RawValue, &'a OnceCell<Option<Status>>),
}

impl<'a> LazyStatus<'a> {
    /// False only if the status certainly has no resource of this kind. Searching the text is far cheaper than reading it.
    pub fn may_list(self, kind: &str) -> bool {
        match self {
            Self::Unread(raw, _) => raw.get().contains(kind),
            Self::Unknown | Self::Read(_) => true,
        }
    }

    /// `operationState` with all of its fields, if the text is at hand.
    pub(crate) fn operation_state_json(self) -> Option<serde_json::Value> {
        let Self::Unread(raw, _) = self else { return None };
        serde_json::from_str(super::raw::member(raw.get(), "operationState")?).ok()
    }

    pub fn get(self) -> Option<&'a Status> {
        match self {
            Self::Unknown => None,
            Self::Read(status) => Some(status),
            Self::Unread(raw, cell) => cell.get_or_init(|| Status::read(raw.get())).as_ref(),
        }
    }
}

/// The revisions as a list. Argo CD uses one field for a single source and another for several.
pub(super) fn revisions<'a>(single: &'a String, several: &'a [String]) -> &'a [String] {
    if several.is_empty() && !single.is_empty() { std::slice::from_ref(single) } else { several }
}

/// `status.sync`: the result of Argo CD's last comparison.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Comparison {
    pub status: String,
    revision: String,
    revisions: Vec<String>,
    pub compared_to: Option<Box<RawValue>>,
}

/// An entry that we append to `status.sync.revisions`, so that the next comparison counts as one of new revisions.
pub(crate) const RETRY: &str = "syncguard.dev/retry";

impl Comparison {
    pub fn revisions(&self) -> &[String] {
        let end = self.revisions.iter().position(|it| it == RETRY).unwrap_or(self.revisions.len());
        revisions(&self.revision, &self.revisions[..end])
    }

    /// Whether Argo CD would not ask again for a sync of these revisions. From 2.13 to 3.1 it asks only once for an
    /// Application with several sources and no self-heal.
    pub(crate) fn bars_retry(&self, spec: &AppSpec, version: Option<Version>) -> bool {
        version.is_none_or(|it| (Version::new(2, 13)..Version::new(3, 2)).contains(&it))
            && spec.automated().is_some()
            && !spec.self_heals()
            && self.revisions.last().is_some_and(|it| it != RETRY)
    }

    /// The sources, destination and ignore rules, as they were then.
    fn spec(&self) -> Option<AppSpec> {
        serde_json::from_str(self.compared_to.as_ref()?.get()).ok()
    }

    /// The Application's own ignore rules, as they were then.
    pub fn ignore_rules(&self) -> Vec<IgnoreRule> {
        self.spec().and_then(|spec| spec.ignore_differences).unwrap_or_default()
    }

    /// Argo CD could not render the sources, or could not reach the destination.
    pub fn has_failed(&self) -> bool {
        self.status == "Unknown"
    }

    /// Whether exactly these sources were compared, values included.
    pub fn is_of(&self, spec: &AppSpec) -> bool {
        self.spec().is_some_and(|compared| compared.active_sources().eq(spec.active_sources()))
    }

    /// Whether the spec names other charts or directories than those that were compared.
    pub fn is_of_other_sources(&self, spec: &AppSpec) -> bool {
        fn places(spec: &AppSpec) -> Vec<[&String; 3]> {
            spec.active_sources().map(|(_, source)| [&source.repo_url, &source.chart, &source.path]).collect()
        }

        // Under a source hydrator the spec has no sources of its own.
        spec.source_hydrator.is_none()
            && self.spec().is_some_and(|compared| places(&compared) != places(spec))
    }
}

/// An entry of `status.resources`, or of the result of a sync.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub status: String,
    pub hook: bool,
    pub requires_pruning: bool,
    pub sync_wave: i64,
    /// Only in the result of a sync: what `kubectl apply` printed.
    pub message: String,
    /// Only there too: the phase of a hook.
    pub hook_type: String,
    /// Only there too: how far the sync is with it, whether or not it is a hook.
    pub hook_phase: String,
}

impl Resource {
    pub fn id(&self) -> ResourceId {
        let Self { group, kind, namespace, name, .. } = self;
        ResourceId {
            group: group.clone(),
            kind: kind.clone(),
            namespace: namespace.clone(),
            name: name.clone(),
        }
    }

    /// The result of a sync gives a cluster-scoped resource a namespace too, so there it does not count.
    pub fn is(&self, id: &ResourceId) -> bool {
        (&self.name, &self.kind, &self.group) == (&id.name, &id.kind, &id.group)
            && (id.namespace.is_empty() || self.namespace == id.namespace)
    }
}

/// What a sync applied. Sources stay as raw text, with the fields that our types leave out.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Deployment {
    pub revision: String,
    pub revisions: Vec<String>,
    pub source: Option<Box<RawValue>>,
    pub sources: Option<Box<RawValue>>,
    /// Only in the history.
    pub deployed_at: Option<Timestamp>,
    /// Not in the history.
    pub resources: Vec<Resource>,
}

impl Deployment {
    pub fn read_sources(&self) -> Vec<Source> {
        let several = self.sources.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok());
        several.unwrap_or_else(|| {
            Vec::from_iter(self.source.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok()))
        })
    }

    pub fn revisions(&self) -> &[String] {
        revisions(&self.revision, &self.revisions)
    }
}

/// `status.operationState`: the running sync, or the last one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OperationState {
    pub phase: String,
    /// It may quote a manifest, so it is never shown.
    pub message: String,
    pub operation: Operation,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub retry_count: i64,
    pub sync_result: Deployment,
}

impl OperationState {
    pub fn succeeded(&self) -> bool {
        self.phase == "Succeeded"
    }

    pub fn finished(&self) -> bool {
        matches!(self.phase.as_str(), "Succeeded" | "Failed" | "Error")
    }
}
