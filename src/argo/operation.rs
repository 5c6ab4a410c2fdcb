//! An Application's `operation`: the request to sync.

use serde::Deserialize;

use super::ResourceId;

/// A request to sync. A sync reads its options from here, not from the spec.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Operation {
    pub sync: Option<SyncRequest>,
    pub info: Vec<OperationInfo>,
    #[serde(rename = "initiatedBy")]
    pub initiated_by: Initiator,
    pub retry: Retry,
}

/// `operation.retry`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Retry {
    limit: i64,
    refresh: bool,
}

impl Operation {
    /// Whether both ask for the same, whatever their sources and revisions. A retry may change those.
    pub(crate) fn asks_the_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|operation| {
            let mut operation = operation.clone();
            if let Some(sync) = &mut operation.sync {
                (sync.revision, sync.revisions) = Default::default();
                sync.sync_options.get_or_insert_default();
            }
            operation
        });
        ours == theirs
    }
}

/// `operation.initiatedBy`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Initiator {
    pub username: String,
    pub automated: bool,
}

/// `operation.sync`: what to sync, and how.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncRequest {
    pub sync_options: Option<Vec<String>>,
    /// Empty for a full sync.
    pub resources: Vec<ResourceId>,
    pub dry_run: bool,
    pub prune: bool,
    pub revision: String,
    pub revisions: Vec<String>,
    /// How many self-heals there have been at this revision. Argo CD 2.12 does not count them.
    pub auto_heal_attempts_count: i64,
    pub sync_strategy: Option<SyncStrategy>,
}

/// `operation.sync.syncStrategy`: with hooks, or without.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct SyncStrategy {
    apply: Option<StrategyOptions>,
    hook: Option<StrategyOptions>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct StrategyOptions {
    force: bool,
}

impl SyncRequest {
    pub fn is_forced(&self) -> bool {
        let strategy = self.sync_strategy.as_ref();
        strategy.and_then(|it| it.apply.as_ref().or(it.hook.as_ref())).is_some_and(|options| options.force)
    }

    /// Empty if Argo CD is left to resolve them.
    pub(crate) fn revisions(&self) -> &[String] {
        super::status::revisions(&self.revision, &self.revisions)
    }

    /// Whether a partial sync lists the resource. Argo CD leaves the namespace out of a self-heal's list.
    pub(crate) fn includes(&self, resource: &ResourceId) -> bool {
        self.resources.iter().any(|listed| listed.names(resource))
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.sync_options.iter().flatten().any(|item| item == option)
    }
}

/// An entry of `operation.info`: a note from whoever started the operation.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct OperationInfo {
    pub name: String,
    pub value: String,
}
