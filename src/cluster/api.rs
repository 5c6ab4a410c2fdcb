//! Argo CD's objects through the Kubernetes API.

use std::borrow::Cow;

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{Patch, PatchParams};
use kube::core::DynamicResourceScope;
use kube::{Api, Client, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::argo::object::GROUP;
use crate::argo::stored::Stored;
use crate::argo::{Application, Kind, Metadata, Settings};
use crate::review::mutation::{Record, record};

/// Small pages keep the memory of a full list low.
pub const PAGE_SIZE: u32 = 200;

/// One object from a list or a watch. An object that we cannot read must not fail the whole page.
#[derive(Clone, Debug)]
pub struct Fetched {
    meta: ObjectMeta,
    pub stored: Option<Stored>,
}

impl<'de> Deserialize<'de> for Fetched {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Metadata,
        }

        let identity = |metadata: &Metadata| ObjectMeta {
            name: Some(metadata.name.clone()),
            namespace: Some(metadata.namespace.clone()),
            resource_version: Some(metadata.resource_version.clone()),
            ..ObjectMeta::default()
        };
        let raw = Box::<RawValue>::deserialize(input)?;
        let stored = Stored::from_json(raw.get()).ok();
        let meta = match &stored {
            Some(stored) => identity(stored.object.metadata()),
            None => {
                identity(&serde_json::from_str::<Head>(raw.get()).map_err(serde::de::Error::custom)?.metadata)
            }
        };
        Ok(Self { meta, stored })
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
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}

pub fn all(client: &Client, kind: Kind) -> Api<Fetched> {
    Api::all_with(client.clone(), &kind)
}

pub async fn get(client: &Client, kind: Kind, namespace: &str, name: &str) -> kube::Result<Option<Stored>> {
    let api: Api<Fetched> = Api::namespaced_with(client.clone(), namespace, &kind);
    Ok(api.get_opt(name).await?.and_then(|fetched| fetched.stored))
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
        Ok(api.patch(name, &params, &Patch::Merge(&self.patch)).await?.stored)
    }
}

pub fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}
