//! Argo CD's objects through the Kubernetes API.

use std::borrow::Cow;
use std::sync::OnceLock;

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{Patch, PatchParams};
use kube::core::DynamicResourceScope;
use kube::{Api, Client, Resource};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::argo::object::GROUP;
use crate::argo::stored::Stored;
use crate::argo::{Application, Kind, Metadata, Settings};
use crate::review::mutation::{Record, record};

/// Small pages keep the memory of a full list low.
pub const PAGE_SIZE: u32 = 150;

/// One object from a list or a watch. It stays text until it is wanted, so that a page is small and an object that
/// we cannot read does not fail the others.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Box<RawValue>")]
pub struct Fetched {
    text: Box<RawValue>,
    identity: OnceLock<ObjectMeta>,
}

impl From<Box<RawValue>> for Fetched {
    fn from(text: Box<RawValue>) -> Self {
        Self { text, identity: OnceLock::new() }
    }
}

impl Fetched {
    pub fn read(&self) -> Option<Stored> {
        Stored::from_json(self.text.get()).ok()
    }

    fn read_identity(&self) -> ObjectMeta {
        #[derive(Default, Deserialize)]
        struct Head {
            metadata: Identity,
        }
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            name: Option<String>,
            namespace: Option<String>,
            resource_version: Option<String>,
        }

        let Identity { name, namespace, resource_version } =
            serde_json::from_str::<Head>(self.text.get()).unwrap_or_default().metadata;
        ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() }
    }
}

impl Resource for Fetched {
    type DynamicType = Kind;
    type Scope = DynamicResourceScope;

    fn kind(kind: &Kind) -> Cow<'_, str> {
        kind.name().into()
    }

    fn group(_: &Kind) -> Cow<'_, str> {
        GROUP.into()
    }

    fn version(_: &Kind) -> Cow<'_, str> {
        "v1alpha1".into()
    }

    fn plural(kind: &Kind) -> Cow<'_, str> {
        format!("{}s", kind.name().to_lowercase()).into()
    }

    fn meta(&self) -> &ObjectMeta {
        self.identity.get_or_init(|| self.read_identity())
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.meta();
        self.identity.get_mut().expect("the line above fills it")
    }
}

pub fn all(client: &Client, kind: Kind) -> Api<Fetched> {
    Api::all_with(client.clone(), &kind)
}

pub async fn get(client: &Client, kind: Kind, namespace: &str, name: &str) -> kube::Result<Option<Stored>> {
    let api: Api<Fetched> = Api::namespaced_with(client.clone(), namespace, &kind);
    Ok(api.get_opt(name).await?.and_then(|fetched| fetched.read()))
}

pub fn settings_of(config_map: Option<ConfigMap>) -> Settings {
    Settings::from_config_map(&config_map.and_then(|map| map.data).unwrap_or_default())
}

/// A change to an Application that holds only if nobody has written it since we read it.
pub struct Amendment<'a> {
    app: &'a Application,
    patch: Value,
}

impl<'a> Amendment<'a> {
    pub fn to(app: &'a Application) -> Self {
        Self { app, patch: json!({"metadata": {"resourceVersion": app.metadata.resource_version}}) }
    }

    pub fn record(mut self, record: &Record) -> Self {
        self.patch["metadata"]["annotations"] = json!({record::ANNOTATION: record.to_annotation()});
        self
    }

    /// Argo CD merges the new operation's state into the last one's, which would bring back its Respect.
    pub fn operation(mut self, operation: Value) -> Self {
        self.patch["operation"] = operation;
        self.patch["status"] = json!({"operationState": null});
        self
    }

    pub async fn send(&self, client: &Client, dry_run: bool) -> kube::Result<Option<Stored>> {
        let Metadata { namespace, name, .. } = &self.app.metadata;
        let api: Api<Fetched> = Api::namespaced_with(client.clone(), namespace, &Kind::Application);
        let params =
            PatchParams { dry_run, field_manager: Some("syncguard".to_owned()), ..PatchParams::default() };
        Ok(api.patch(name, &params, &Patch::Merge(&self.patch)).await?.read())
    }
}

pub fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}
