//! The fields that an update changes, as paths with no values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::argo::Object;
use crate::argo::overrides::REQUEST;
use crate::review::own_annotations;
use crate::yaml::FieldPath;

/// In the spec, the labels, the owners and the annotations that are not bookkeeping, and a new sync request.
pub(super) fn changed(old: &Object, new: &Object) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    if !new.has_same_spec(old) {
        let [old, new] = [old, new].map(Object::whole_spec);
        compare(&FieldPath::new("spec"), old.as_ref(), new.as_ref(), &mut paths);
    }
    let versions = [old.metadata(), new.metadata()];
    let labels = versions.map(|metadata| metadata.labels.iter().collect::<BTreeMap<_, _>>());
    let annotations = versions.map(|metadata| own_annotations(metadata).collect());
    for (field, [old, new]) in [("metadata.labels", labels), ("metadata.annotations", annotations)] {
        let keys: BTreeSet<_> =
            old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
        paths.extend(keys.into_iter().map(|key| FieldPath::new(field).key(key)));
    }
    if old.metadata().owner_references != new.metadata().owner_references {
        paths.push(FieldPath::new("metadata.ownerReferences"));
    }
    let [before, asked] = [old, new].map(|object| object.as_application()?.requested_sync());
    if asked.is_some() && asked != before {
        paths.push(FieldPath::new(REQUEST));
    }
    paths
}

fn compare(path: &FieldPath, old: Option<&Value>, new: Option<&Value>, paths: &mut Vec<FieldPath>) {
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
                compare(&path.clone().index(index), Some(old), Some(new), paths);
            }
        }
        // A map that comes or goes is named by its fields, so that one search finds every change to a field.
        (None | Some(Value::Object(_)), None | Some(Value::Object(_))) => {
            let maps = [old, new].map(|map| map?.as_object());
            let keys: BTreeSet<_> = maps.into_iter().flatten().flat_map(|map| map.keys()).collect();
            if keys.is_empty() {
                paths.push(path.clone());
            }
            for key in keys {
                match maps.map(|map| map?.get(key)) {
                    [old, new] if old == new => {}
                    // The keys of Helm values are the user's data too.
                    _ if key == "valuesObject" => paths.push(path.clone().key(key)),
                    [old, new] => compare(&path.clone().key(key), old, new, paths),
                }
            }
        }
        _ => paths.push(path.clone()),
    }
}
