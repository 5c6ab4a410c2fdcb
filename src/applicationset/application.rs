//! One Application, from a set's template, its `templatePatch` and a generator's parameters.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::budget::Budget;
use super::params::Params;
use super::template::Templates;
use super::{drop_nulls, read, text};
use crate::argo::appset::is_zero;
use crate::argo::deployment::is_empty_tool;
use crate::argo::{Application, finalizers};
use crate::text::quoted;
use crate::yaml;

const API_VERSION: &str = "argoproj.io/v1alpha1";
pub(super) const PATCH_FAILS: &str = "the templatePatch fails";
pub(super) const NOT_YAML: &str = "it is not YAML";

/// A generator's own template, with the set's in whatever it leaves empty.
pub(super) fn template(own: &Value, of_set: &Value) -> Value {
    match (own, of_set) {
        (Value::Object(own), Value::Object(of_set)) => {
            let mut merged = own.clone();
            for (key, value) in of_set {
                match merged.get_mut(key) {
                    // To Argo CD these are bytes, so they are not merged.
                    Some(Value::Object(_)) if key == "valuesObject" => {}
                    Some(own) => *own = template(own, value),
                    None => drop(merged.insert(key.clone(), value.clone())),
                }
            }
            merged.into()
        }
        _ if !of_set.is_null() && (is_zero(own) || *own == 0) => of_set.clone(),
        _ => own.clone(),
    }
}

/// An Application as the template and the patch leave it.
pub(super) struct Draft {
    pub app: Value,
    /// The Application before the patch, and the patch.
    pub patched: Option<(Value, Value)>,
}

pub(super) fn draft(
    set: &Value,
    template: &Value,
    params: &Params,
    templates: &Templates,
) -> Result<Draft, String> {
    let scope = templates.with(params)?;
    let mut app = scope.fill(template).map_err(|reason| format!("the template fails: {reason}"))?;
    check_types(&app).map_err(|reason| format!("the template gives no Application: {reason}"))?;
    let preserves = set["spec"]["syncPolicy"]["preserveResourcesOnDeletion"] == true;
    if !params.is_empty() && !preserves && is_zero(&app["metadata"]["finalizers"]) {
        json_patch::merge(&mut app, &json!({"metadata": {"finalizers": [finalizers::RESOURCES]}}));
    }
    let Some(patch) = set["spec"]["templatePatch"].as_str() else { return Ok(Draft { app, patched: None }) };
    let before = app.clone();
    let patch = scope.fill_text(patch).and_then(|patch| apply_patch(&mut app, &patch, templates.budget()));
    let patch = patch.map_err(|reason| format!("{PATCH_FAILS}: {reason}"))?;
    Ok(Draft { app, patched: Some((before, patch)) })
}

pub(super) fn of(
    set: &Value,
    template: &Value,
    params: &Params,
    templates: &Templates,
) -> Result<Value, String> {
    let Draft { app, patched } = draft(set, template, params, templates)?;
    let project = patched.as_ref().map_or(&app, |(before, _)| before)["spec"]["project"].clone();
    let name = text(&app["metadata"]["name"]);
    if !is_dns_subdomain(name) {
        return Err(format!("the API server refuses the name {}", quoted(name)));
    }
    let mut spec = app["spec"].as_object().cloned().unwrap_or_default();
    // A patch cannot change the project.
    spec.insert("project".into(), if is_zero(&project) { "default".into() } else { project });
    normalize(&mut spec);
    let (of_set, of_app) = (&set["metadata"], &app["metadata"]);
    let mut metadata = json!({
        "name": name, "namespace": of_set["namespace"],
        "ownerReferences": [{
            "apiVersion": API_VERSION, "kind": "ApplicationSet", "name": of_set["name"], "uid": of_set["uid"],
            "controller": true, "blockOwnerDeletion": true,
        }],
    });
    for key in ["labels", "annotations", "finalizers"] {
        if !of_app[key].is_null() && of_app[key] != json!({}) && of_app[key] != json!([]) {
            metadata[key] = of_app[key].clone();
        }
    }
    drop_nulls(&mut metadata);
    Ok(json!({"apiVersion": API_VERSION, "kind": "Application", "metadata": metadata, "spec": spec}))
}

fn check_types(app: &Value) -> Result<(), String> {
    read::<Application>(app).map(drop)
}

/// A strategic merge patch. On an Application that is a JSON merge patch, but for the finalizers. Returns the patch.
fn apply_patch(app: &mut Value, patch: &str, budget: &Budget) -> Result<Value, String> {
    let mut patch = yaml::parse_value(patch).map_err(|error| format!("{NOT_YAML}: {error}"))?;
    // YAML's aliases can make it far larger than its text.
    budget.spend_on(&patch)?;
    if patch.is_null() {
        return Ok(patch);
    }
    if !patch.is_object() {
        return Err("it is not a map".into());
    }
    check_types(&patch)?;
    if has_directive(&patch) {
        return Err("syncguard does not apply directives such as `$patch`".into());
    }
    let values = "/spec/source/helm/valuesObject";
    if let (Some(Value::Object(old)), Some(new)) = (app.pointer(values), patch.pointer(values)) {
        let nests = |key: &str, old: &Value| {
            matches!(
                (old, &new[key]),
                (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_))
            )
        };
        if let Some((key, _)) = old.iter().find(|(key, old)| nests(key, old)) {
            return Err(format!(
                "Argo CD cannot merge {}, which the template's valuesObject also has",
                quoted(key)
            ));
        }
    }
    if let Some(Value::Array(added)) = patch.pointer_mut("/metadata/finalizers") {
        let old = app["metadata"]["finalizers"].as_array().into_iter().flatten();
        let repeated: HashSet<_> = added.iter().collect();
        let kept: Vec<_> = old.filter(|finalizer| !repeated.contains(finalizer)).cloned().collect();
        added.extend(kept);
    }
    json_patch::merge(app, &patch);
    drop_nulls(app);
    Ok(patch)
}

fn has_directive(value: &Value) -> bool {
    let directives = ["$patch", "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList"];
    match value {
        Value::Object(fields) => fields
            .iter()
            .any(|(key, value)| directives.iter().any(|name| key.starts_with(name)) || has_directive(value)),
        Value::Array(items) => items.iter().any(has_directive),
        _ => false,
    }
}

/// Removes the empty sections that the controller removes. Two tools in one source would be an error.
fn normalize(spec: &mut Map<String, Value>) {
    let is_set = |policy: &Value| {
        ["automated", "retry", "managedNamespaceMetadata"].iter().any(|key| policy[key].is_object())
            || !is_zero(&policy["syncOptions"])
    };
    spec.retain(|key, value| key != "syncPolicy" || is_set(value));
    if spec.get("sources").is_none_or(is_zero)
        && let Some(Value::Object(source)) = spec.get_mut("source")
    {
        source.retain(|name, block| !is_empty_tool(name, block));
    }
}

pub(crate) fn is_dns_subdomain(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}
