//! The ApplicationSet.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::application::REFRESH_ANNOTATION;
use super::raw::Raw;
use super::{AppSpec, IgnoreRule, Metadata, Object, finalizers};

/// Annotations that the ApplicationSet controller never removes from the Applications that it generates.
const ALWAYS_PRESERVED: [&str; 3] =
    [REFRESH_ANNOTATION, "argocd.argoproj.io/hydrate", "notified.notifications.argoproj.io"];

/// An ApplicationSet without its status.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct ApplicationSet {
    pub metadata: Metadata,
    pub spec: SetSpec,
    #[serde(skip)]
    pub(crate) raw: Raw,
}

/// An ApplicationSet's `spec`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct SetSpec {
    pub go_template: bool,
    pub generators: Option<Vec<Value>>,
    pub template: Template,
    pub template_patch: Option<String>,
    pub sync_policy: SetSyncPolicy,
    pub strategy: Strategy,
    pub ignore_application_differences: Vec<IgnoredApplicationFields>,
    pub preserved_fields: PreservedFields,
}

/// How a set treats the Applications that it generates.
#[derive(Clone, Debug)]
pub struct SetSummary {
    pub is_rolling_sync: bool,
    /// A parameter or a patch may change the template's ignore rules or sync options.
    pub(crate) fills_in_ignore_rules: bool,
    /// The set itself, so that the faults of its template can be told from new ones.
    pub(crate) object: Arc<Object>,
    preserved_annotations: Vec<String>,
}

impl SetSummary {
    pub(crate) fn of(set: &ApplicationSet) -> Self {
        Self {
            is_rolling_sync: set.spec.is_rolling_sync(),
            fills_in_ignore_rules: set.spec.fills_in_ignore_rules(),
            object: Arc::new(Object::ApplicationSet(Box::new(ApplicationSet {
                raw: Raw::default(),
                ..set.clone()
            }))),
            preserved_annotations: set.spec.preserved_fields.annotations.clone(),
        }
    }

    pub fn preserves(&self, annotation: &str) -> bool {
        ALWAYS_PRESERVED.contains(&annotation)
            || self.preserved_annotations.iter().any(|key| key == annotation)
    }
}

impl SetSpec {
    /// Whether its Applications take their resources with them when they are deleted.
    pub fn deletes_resources(&self) -> bool {
        let cascades = match self.template.metadata.finalizers.as_slice() {
            [] => !self.sync_policy.preserve_resources_on_deletion,
            listed => listed.iter().any(|finalizer| finalizers::cascades(finalizer)),
        };
        cascades && !self.template.spec.guards_deletion()
    }

    pub fn is_rolling_sync(&self) -> bool {
        self.strategy.kind == "RollingSync"
    }

    fn fills_in_ignore_rules(&self) -> bool {
        let has_parameter = |text: &String| text.contains("{{");
        let in_rule = |rule: &IgnoreRule| {
            let selector = [&rule.group, &rule.kind, &rule.namespace, &rule.name].into_iter();
            selector.chain(&rule.json_pointers).chain(&rule.jq_path_expressions).any(has_parameter)
        };
        let spec = &self.template.spec;
        self.amends_template()
            || spec.ignore_rules().iter().any(in_rule)
            || spec.sync_options().iter().any(has_parameter)
    }

    /// Whether a patch or a generator's own template may supply or replace fields of the template.
    pub fn amends_template(&self) -> bool {
        self.template_patch.as_deref().is_some_and(|patch| !patch.trim().is_empty())
            || self
                .generators
                .iter()
                .flatten()
                .filter_map(Value::as_object)
                .flat_map(|kinds| kinds.values())
                .any(
                    // A set that passed through Argo CD's Go types carries an empty template in every generator.
                    |generator| generator.get("template").is_some_and(|template| !is_zero(template)),
                )
    }
}

/// Whether the value is Go's zero value for its type, or a map of such values.
pub(crate) fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero),
        Value::Bool(true) | Value::Number(_) => false,
    }
}

/// To the API server and in a merge patch, a field that is null is absent.
pub(crate) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// The Application that a set generates, before parameters are filled in.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Template {
    pub metadata: Metadata,
    pub spec: AppSpec,
}

/// An ApplicationSet's own `spec.syncPolicy`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct SetSyncPolicy {
    pub preserve_resources_on_deletion: bool,
    /// What the controller may do to the Applications, such as `create-only`. Empty leaves it to the controller's flag.
    pub applications_sync: String,
}

impl SetSyncPolicy {
    pub fn forbids_deleting(&self) -> bool {
        matches!(self.applications_sync.as_str(), "create-only" | "create-update")
    }

    pub fn forbids_updating(&self) -> bool {
        matches!(self.applications_sync.as_str(), "create-only" | "create-delete")
    }
}

/// What the ApplicationSet controller leaves alone on the Applications that it generates.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct PreservedFields {
    pub annotations: Vec<String>,
}

/// `spec.strategy`: `AllAtOnce` or `RollingSync`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Strategy {
    #[serde(rename = "type")]
    pub kind: String,
    pub rolling_sync: RollingSync,
}

/// `spec.strategy.rollingSync`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct RollingSync {
    pub steps: Vec<RolloutStep>,
}

/// A step of a rollout, which selects Applications by their labels.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutStep {
    pub match_expressions: Vec<LabelMatch>,
}

/// A step's requirement on one label.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct LabelMatch {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

impl LabelMatch {
    /// Argo CD knows only `In` and `NotIn`. Any other operator admits just the Applications that lack the label.
    pub fn admits(&self, label: Option<&String>) -> bool {
        match (label, self.operator.as_str()) {
            (None, operator) => operator != "In",
            (Some(value), "In") => self.values.contains(value),
            (Some(value), operator) => operator == "NotIn" && !self.values.contains(value),
        }
    }
}

/// An entry of `spec.ignoreApplicationDifferences`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoredApplicationFields {
    pub name: String,
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
}
