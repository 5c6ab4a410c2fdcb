//! The Application.

use serde::Deserialize;
use serde_json::Value;

use super::{IgnoreRule, Metadata, ResourceId};

pub const REFRESH_ANNOTATION: &str = "argocd.argoproj.io/refresh";

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Application {
    pub metadata: Metadata,
    pub spec: AppSpec,
    pub operation: Option<Operation>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct AppSpec {
    pub project: Option<String>,
    pub destination: Option<Destination>,
    pub source: Option<Source>,
    pub sources: Vec<Source>,
    pub source_hydrator: Option<Value>,
    pub sync_policy: Option<SyncPolicy>,
    pub ignore_differences: Option<Vec<IgnoreRule>>,
}

impl AppSpec {
    /// Argo CD reads an empty project as `default`.
    pub fn project_name(&self) -> &str {
        self.project.as_deref().filter(|name| !name.is_empty()).unwrap_or("default")
    }

    /// The sources that Argo CD renders, each with its index in `sources`, or `None` for `source`.
    pub fn active_sources(&self) -> impl Iterator<Item = (Option<usize>, &Source)> {
        let single = self.source.iter().filter(|_| self.sources.is_empty()).map(|source| (None, source));
        let listed = self.sources.iter().enumerate().map(|(index, source)| (Some(index), source));
        single.chain(listed).filter(|_| self.source_hydrator.is_none())
    }

    pub fn sync_options(&self) -> &[String] {
        self.sync_policy.as_ref().and_then(|policy| policy.sync_options.as_deref()).unwrap_or_default()
    }

    /// Argo CD compares options exactly: no trimming, case folding or comma splitting.
    pub fn has_option(&self, option: &str) -> bool {
        self.sync_options().iter().any(|item| item == option)
    }

    pub fn ignore_rules(&self) -> &[IgnoreRule] {
        self.ignore_differences.as_deref().unwrap_or_default()
    }

    /// The automated sync settings, if automated sync is on.
    pub fn automated(&self) -> Option<&Automated> {
        self.sync_policy.as_ref()?.automated.as_ref().filter(|automated| automated.enabled != Some(false))
    }

    pub fn retry(&self) -> Option<&Retry> {
        self.sync_policy.as_ref()?.retry.as_ref()
    }

    pub fn destination_namespace(&self) -> &str {
        self.destination.as_ref().map_or("", |destination| &destination.namespace)
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Destination {
    pub server: String,
    pub name: String,
    pub namespace: String,
}

impl Destination {
    /// The cluster's URL, or else its name.
    pub fn cluster(&self) -> &str {
        if self.server.is_empty() { &self.name } else { &self.server }
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub path: String,
    pub chart: String,
    pub target_revision: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub name: String,
    pub helm: Option<Helm>,
    pub kustomize: Option<Value>,
    pub directory: Option<Value>,
    pub plugin: Option<Value>,
}

/// Values and parameters may be secret: they never go into a message, log or record.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Helm {
    pub release_name: String,
    pub namespace: String,
    pub value_files: Vec<String>,
    pub values: String,
    pub values_object: Option<Value>,
    pub parameters: Vec<HelmParameter>,
    pub file_parameters: Vec<HelmFileParameter>,
    pub ignore_missing_value_files: bool,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct HelmParameter {
    pub name: String,
    pub value: String,
    pub force_string: bool,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct HelmFileParameter {
    pub name: String,
    pub path: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncPolicy {
    pub automated: Option<Automated>,
    pub sync_options: Option<Vec<String>>,
    pub retry: Option<Retry>,
    pub managed_namespace_metadata: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Automated {
    pub enabled: Option<bool>,
    pub prune: bool,
    pub self_heal: bool,
    pub allow_empty: bool,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Retry {
    pub limit: Option<i64>,
    pub backoff: Option<Backoff>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Backoff {
    pub duration: String,
    pub max_duration: String,
}

/// A request to sync. A sync reads its options from here, not from the spec.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Operation {
    pub sync: Option<SyncRequest>,
    pub info: Vec<OperationInfo>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncRequest {
    pub sync_options: Option<Vec<String>>,
    /// Empty for a full sync.
    pub resources: Vec<ResourceId>,
    pub dry_run: bool,
    pub revision: String,
    pub revisions: Vec<String>,
}

impl SyncRequest {
    pub fn has_option(&self, option: &str) -> bool {
        self.sync_options.iter().flatten().any(|item| item == option)
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct OperationInfo {
    pub name: String,
    pub value: String,
}
