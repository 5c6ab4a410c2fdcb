//! What an Application has Argo CD deploy. This reads the JSON text, because a policy may look at any field of a source.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::appset::is_zero;
use super::{Kind, Object};

/// The sources of a spec that Argo CD may render or deploy.
pub(crate) struct DeployedSources {
    /// A list.
    pub json: String,
    /// The field of the spec that the first comes from.
    pub field: &'static str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    #[serde(borrow)]
    source: Option<&'a RawValue>,
    #[serde(borrow)]
    sources: Option<Vec<&'a RawValue>>,
    source_hydrator: Option<Value>,
}

/// A set's spec.
#[derive(Deserialize)]
struct SetSpec<'a> {
    #[serde(borrow)]
    template: Template<'a>,
}

#[derive(Deserialize)]
struct Template<'a> {
    #[serde(borrow)]
    spec: Spec<'a>,
}

impl DeployedSources {
    /// For a set, those of its template. An AppProject has none.
    pub(crate) fn of(object: &Object) -> Self {
        let text = object.raw_spec().map_or("", RawValue::get);
        let spec = match object.kind() {
            Kind::Application => serde_json::from_str(text).ok(),
            Kind::ApplicationSet => serde_json::from_str(text).ok().map(|set: SetSpec| set.template.spec),
            Kind::AppProject => None,
        };
        let Spec { source, sources, source_hydrator } = spec.unwrap_or_default();
        let mut sources: Vec<_> = sources.into_iter().flatten().map(RawValue::get).collect();
        let hydrated = source_hydrator.map(|it| [&it["drySource"], &sync_source(&it)].map(Value::to_string));
        let field = match &hydrated {
            // Beside a hydrator Argo CD compares with the sync source, but a sync still deploys `sources`.
            Some(hydrated) => {
                sources.splice(..0, hydrated.iter().map(String::as_str));
                "sourceHydrator"
            }
            None if sources.is_empty() => {
                sources.extend(source.map(RawValue::get));
                "source"
            }
            None => "sources",
        };
        Self { json: format!("[{}]", sources.join(",")), field }
    }
}

/// Where a hydrator's manifests are deployed from, in the form of any other source.
pub(crate) fn sync_source(hydrator: &Value) -> Value {
    let field = |source: &str, name: &str| hydrator[source][name].as_str().unwrap_or_default();
    let repository = Some(field("syncSource", "repoURL")).filter(|url| !url.is_empty());
    json!({
        "repoURL": repository.unwrap_or(field("drySource", "repoURL")),
        "path": field("syncSource", "path"),
        "targetRevision": field("syncSource", "targetBranch"),
    })
}

/// The tools that a source has a block for. Even an empty one chooses how the source is rendered.
pub(crate) fn tools(source: &Value) -> impl Iterator<Item = &'static str> {
    ["directory", "helm", "kustomize"].into_iter().filter(|tool| source[tool].is_object())
}

/// Whether a source of the spec `new` has a block for a tool that it lacks in `old`.
pub(crate) fn gains_a_tool(new: &Value, old: &Value) -> bool {
    let listed = (0..new["sources"].as_array().map_or(0, Vec::len)).map(|at| format!("/sources/{at}"));
    ["/source", "/sourceHydrator/drySource"].map(str::to_owned).into_iter().chain(listed).any(|place| {
        let [new, old] = [new, old].map(|spec| spec.pointer(&place).unwrap_or(&Value::Null));
        tools(new).any(|tool| !old[tool].is_object())
    })
}

/// A spec or a source without the empty fields that Argo CD drops or adds whenever it writes one back.
pub(crate) fn without_zeros(mut value: Value) -> Value {
    /// Argo CD tells these from absent ones, and keeps them as they are.
    const KEPT: [&str; 10] = [
        "array",
        "automated",
        "enabled",
        "managedNamespaceMetadata",
        "map",
        "plugin",
        "retry",
        "sourceHydrator",
        "string",
        "valuesObject",
    ];
    /// The keys of these are the user's, so an entry with an empty value is an entry.
    const FREE: [&str; 6] =
        ["annotations", "commonAnnotations", "commonLabels", "labels", "map", "valuesObject"];

    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|name, field| {
                if !FREE.contains(&name.as_str()) {
                    strip(field);
                }
                let is_empty = field.as_object().map_or_else(|| is_zero(field), Map::is_empty)
                    || (name == "limit" && *field == 0);
                !is_empty || (KEPT.contains(&name.as_str()) && !field.is_null())
            }),
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }

    strip(&mut value);
    value
}
