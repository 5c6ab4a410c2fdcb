//! The AppProject. Tokens are left out, so a token write reads as no change.

use serde::Deserialize;

use super::{Destination, Metadata};

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct AppProject {
    pub metadata: Metadata,
    pub spec: ProjectSpec,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectSpec {
    pub source_repos: Vec<String>,
    pub source_namespaces: Vec<String>,
    pub destinations: Vec<Destination>,
    pub destination_service_accounts: Vec<DestinationServiceAccount>,
    pub roles: Vec<Role>,
    pub sync_windows: Vec<SyncWindow>,
    pub cluster_resource_whitelist: Vec<GroupKind>,
    pub cluster_resource_blacklist: Vec<GroupKind>,
    /// Absent permits everything and empty permits nothing.
    pub namespace_resource_whitelist: Option<Vec<GroupKind>>,
    pub namespace_resource_blacklist: Vec<GroupKind>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Role {
    pub name: String,
    pub policies: Vec<String>,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncWindow {
    pub kind: String,
    pub schedule: String,
    pub duration: String,
    pub time_zone: String,
    pub applications: Vec<String>,
    pub namespaces: Vec<String>,
    pub clusters: Vec<String>,
    pub and_operator: bool,
    pub description: String,
}

impl SyncWindow {
    /// Each selector with its field's name.
    pub fn selectors(&self) -> [(&'static str, &[String]); 3] {
        [("applications", &self.applications), ("namespaces", &self.namespaces), ("clusters", &self.clusters)]
    }

    pub fn has_selector(&self) -> bool {
        self.selectors().iter().any(|(_, patterns)| !patterns.is_empty())
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct DestinationServiceAccount {
    pub server: String,
    pub namespace: String,
    pub default_service_account: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct GroupKind {
    pub group: String,
    pub kind: String,
    /// Narrows an entry of a cluster list, from Argo CD 3.3.
    pub name: String,
}
