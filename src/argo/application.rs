//! The Application.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::to_raw_value;

use super::operation::{Operation, SyncRequest};
use super::raw::{Raw, with_member};
use super::{IgnoreRule, Metadata};

/// Asks Argo CD to compare the Application again.
pub(crate) const REFRESH_ANNOTATION: &str = "argocd.argoproj.io/refresh";

pub(crate) const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";
pub(crate) const IN_CLUSTER_NAME: &str = "in-cluster";

/// An Application without its status.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Application {
    pub metadata: Metadata,
    pub spec: AppSpec,
    pub operation: Option<Operation>,
    #[serde(skip)]
    pub(crate) raw: Raw,
}

impl Application {
    /// Its text, as it was read.
    pub(crate) fn json(&self) -> Option<&str> {
        self.raw.object.as_deref()
    }

    /// The spec of that text, with the fields that the typed view leaves out.
    pub(crate) fn whole_spec(&self) -> Option<Value> {
        self.raw.whole_spec()
    }

    /// A copy with another spec, in its text too.
    pub(crate) fn with_spec(&self, spec: &impl Serialize) -> serde_json::Result<Self> {
        let spec = to_raw_value(spec)?;
        let text = with_member(self.json().unwrap_or("{}"), "spec", Some(&spec))?;
        Ok(Self {
            metadata: self.metadata.clone(),
            spec: serde_json::from_str(spec.get())?,
            operation: self.operation.clone(),
            raw: Raw::new(Some(spec), Some(text.into())),
        })
    }

    /// The same with an annotation set or removed, in its text too.
    pub(crate) fn with_annotation(mut self, key: &str, value: Option<String>) -> serde_json::Result<Self> {
        let mut annotations = self.metadata.annotations.take().unwrap_or_default();
        annotations.remove(key);
        annotations.extend(value.map(|value| (key.to_owned(), value)));
        self.metadata.annotations = Some(annotations).filter(|it| !it.is_empty());
        let annotations = self.metadata.annotations.as_ref().map(to_raw_value).transpose()?;
        let metadata =
            with_member(self.raw.member("metadata").unwrap_or("{}"), "annotations", annotations.as_deref())?;
        let text = with_member(self.json().unwrap_or("{}"), "metadata", Some(&metadata))?;
        Ok(Self { raw: Raw::new(self.raw.spec, Some(text.into())), ..self })
    }

    pub fn requested_sync(&self) -> Option<&SyncRequest> {
        self.operation.as_ref()?.sync.as_ref()
    }
}

/// An Application's `spec`, which is also that of an ApplicationSet's template.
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
    /// The AppProject's name. Argo CD reads an empty one as `default`.
    pub fn project_name(&self) -> &str {
        self.project.as_deref().filter(|name| !name.is_empty()).unwrap_or("default")
    }

    /// The sources that Argo CD renders, each with its index in `sources`, or `None` for `source`.
    pub fn active_sources(&self) -> impl Iterator<Item = (Option<usize>, &Source)> {
        // `sourceHydrator` overrides `sources`, which overrides `source`.
        let (single, listed) = match (&self.source_hydrator, self.sources.as_slice()) {
            (Some(_), _) => (None, &[][..]),
            (None, []) => (self.source.as_ref(), &[][..]),
            (None, listed) => (None, listed),
        };
        let listed = listed.iter().enumerate().map(|(index, source)| (Some(index), source));
        single.map(|source| (None, source)).into_iter().chain(listed)
    }

    /// The path and chart of each source, which say what it deploys whatever the revision and the settings.
    pub fn source_locations(&self) -> impl Iterator<Item = (&str, &str)> {
        self.active_sources().map(|(_, source)| (source.path.trim_end_matches('/'), source.chart.as_str()))
    }

    pub fn sync_options(&self) -> &[String] {
        self.sync_policy.as_ref().and_then(|policy| policy.sync_options.as_deref()).unwrap_or_default()
    }

    /// Whether the spec has this sync option. Argo CD compares exactly: no trimming, case folding or comma splitting.
    pub fn has_option(&self, option: &str) -> bool {
        self.sync_options().iter().any(|item| item == option)
    }

    /// Whether a sync option keeps a cascading deletion from removing the resources unasked.
    pub fn guards_deletion(&self) -> bool {
        self.has_option("Delete=false") || self.has_option("Delete=confirm")
    }

    pub fn ignore_rules(&self) -> &[IgnoreRule] {
        self.ignore_differences.as_deref().unwrap_or_default()
    }

    /// The automated sync settings, if automated sync is on.
    pub fn automated(&self) -> Option<&Automated> {
        self.sync_policy.as_ref()?.automated.as_ref().filter(|automated| automated.enabled != Some(false))
    }

    /// The path of `source` or `sources`, whichever counts.
    pub(crate) fn sources_field(&self) -> &'static str {
        if self.sources.is_empty() { "spec.source" } else { "spec.sources" }
    }

    pub(crate) fn self_heals(&self) -> bool {
        self.automated().is_some_and(|automated| automated.self_heal)
    }

    pub fn retry(&self) -> Option<&Retry> {
        self.sync_policy.as_ref()?.retry.as_ref()
    }

    pub fn destination_namespace(&self) -> &str {
        self.destination.as_ref().map_or("", |destination| &destination.namespace)
    }
}

/// A cluster and namespace: where an Application deploys, or a pattern of what a project permits.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Destination {
    pub server: String,
    pub name: String,
    pub namespace: String,
}

impl Destination {
    /// Whether it is the cluster that Argo CD runs in, which has a fixed URL and a fixed name.
    pub fn is_in_cluster(&self) -> bool {
        self.server.trim_end_matches('/') == IN_CLUSTER_SERVER || self.name == IN_CLUSTER_NAME
    }

    /// The cluster's URL, or else its name.
    pub fn cluster(&self) -> &str {
        if self.server.is_empty() { &self.name } else { &self.server }
    }
}

/// `spec.source`, or an entry of `spec.sources`.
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

/// A source's `helm` block. Values and parameters may be secret: they never go into a message, log or record.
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
    pub skip_crds: bool,
}

/// An entry of `helm.parameters`: Helm's `--set`, or `--set-string`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct HelmParameter {
    pub name: String,
    pub value: String,
    pub force_string: bool,
}

/// An entry of `helm.fileParameters`: Helm's `--set-file`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct HelmFileParameter {
    pub name: String,
    pub path: String,
}

/// `spec.syncPolicy`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncPolicy {
    pub automated: Option<Automated>,
    pub sync_options: Option<Vec<String>>,
    pub retry: Option<Retry>,
    pub managed_namespace_metadata: Option<Value>,
}

/// `spec.syncPolicy.automated`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Automated {
    pub enabled: Option<bool>,
    pub prune: bool,
    pub self_heal: bool,
    pub allow_empty: bool,
}

/// `spec.syncPolicy.retry`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Retry {
    pub limit: Option<i64>,
    pub backoff: Option<Backoff>,
}

/// The waits between retries, as text that Argo CD parses only when a sync fails.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Backoff {
    pub duration: String,
    pub max_duration: String,
}
