//! What an Application has Argo CD deploy. This reads the JSON text, because a policy may look at any field of a source.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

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

/// Whether a field of a source is a tool's block that Argo CD removes when it normalises the spec.
pub(crate) fn is_empty_tool(name: &str, block: &Value) -> bool {
    /// Kustomize's options that only modify others.
    const OVERLOOKED: [&str; 5] = [
        "commonAnnotationsEnvsubst",
        "forceCommonAnnotations",
        "forceCommonLabels",
        "labelIncludeTemplates",
        "labelWithoutSelector",
    ];
    let is_unset = |(key, field): (&String, &Value)| match key.as_str() {
        "valuesObject" => field.is_null(),
        key => is_zero(field) || OVERLOOKED.contains(&key),
    };
    matches!(name, "directory" | "helm" | "kustomize")
        && block.as_object().into_iter().flatten().all(is_unset)
}

/// Whether the spec `new` is `old` as Argo CD writes it back, normalised or not.
pub(crate) fn is_respelling(new: Value, mut old: Value) -> bool {
    let listed = (0..old["sources"].as_array().map_or(0, Vec::len)).map(|at| format!("/sources/{at}"));
    for place in listed.chain(["/source".to_owned()]) {
        if let (Some(Value::Object(source)), Some(kept)) = (old.pointer_mut(&place), new.pointer(&place)) {
            source.retain(|name, block| !(is_empty_tool(name, block) && kept[name].is_null()));
        }
    }
    if old["project"] == "" && new["project"] == "default" {
        old["project"] = "default".into();
    }
    without_zeros(new) == without_zeros(old)
}

/// A spec or a source without the empty fields that Argo CD's Go types drop or add whenever one is written back.
pub(crate) fn without_zeros(mut value: Value) -> Value {
    /// To Argo CD each of these is the same empty as absent. Any other may have a meaning: `directory: {}` chooses the
    /// tool, and `target: {}` applies a patch to everything.
    const OPTIONAL_MAPS: [&str; 17] = [
        "annotations",
        "commonAnnotations",
        "commonLabels",
        "destination",
        "input",
        "jsonnet",
        "labelSelector",
        "labels",
        "matchLabels",
        "metadata",
        "options",
        "parameters",
        "selector",
        "spec",
        "syncPolicy",
        "template",
        "values",
    ];
    /// Argo CD tells an empty list, text or `false` in these from an absent one.
    const KEPT: [&str; 3] = ["array", "enabled", "string"];
    /// The keys of these are the user's, so an entry with an empty value is an entry.
    const FREE: [&str; 6] =
        ["annotations", "commonAnnotations", "commonLabels", "labels", "map", "valuesObject"];

    fn is_absent(name: &str, field: &Value) -> bool {
        match field {
            Value::Null => true,
            Value::Object(fields) => fields.is_empty() && OPTIONAL_MAPS.contains(&name),
            _ => (is_zero(field) && !KEPT.contains(&name)) || (name == "limit" && *field == 0),
        }
    }

    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|name, field| {
                if !FREE.contains(&name.as_str()) {
                    strip(field);
                }
                !is_absent(name, field)
            }),
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }

    strip(&mut value);
    value
}
