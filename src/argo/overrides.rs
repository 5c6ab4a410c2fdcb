//! What an Application's `operation` or status would have Argo CD deploy in place of the spec's own sources.
//!
//! A sync takes its sources, revisions and manifests from `operation`, or from `status.operationState` if that says one
//! is under way. A rollback takes them from `status.history`. Status is no subresource, so whoever can update the
//! Application can write all three.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::appset::{drop_nulls, is_zero};
use super::deployment::{sync_source, without_zeros};
use super::{Application, Kind, Object, bulk, raw};

/// The entries of the history that count as deployed before. Argo CD keeps ten unless it is told otherwise.
pub(crate) const MAX_HISTORY: usize = 30;

pub(crate) const REQUEST: &str = "operation.sync";
pub(crate) const STATE: &str = "status.operationState";
pub(crate) const HISTORY: &str = "status.history";
pub(crate) const COMPARED: &str = "status.sync";

/// One field that names sources or revisions of its own.
#[derive(Clone)]
pub(crate) struct Override {
    pub field: &'static str,
    /// Each has the revision that is asked for as its `targetRevision`. Manifests in a request have one empty source.
    pub sources: Vec<Value>,
    /// Argo CD takes them as `sources`, not as `source`.
    is_list: bool,
}

/// Such a field is too deep or too bulky to read, or has the wrong type.
#[derive(Debug)]
pub struct Unreadable;

/// The fields of one version of an Application that say what is deployed.
#[derive(Default)]
pub(crate) struct Fields<'a> {
    operation: Option<Operation<'a>>,
    status: Option<Status<'a>>,
    pub spec: &'a str,
}

#[derive(Deserialize)]
struct Operation<'a> {
    #[serde(borrow)]
    sync: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    #[serde(borrow)]
    operation_state: Option<OperationState<'a>>,
    #[serde(borrow)]
    history: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    sync: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OperationState<'a> {
    phase: Option<String>,
    #[serde(borrow)]
    operation: Option<Operation<'a>>,
    #[serde(borrow)]
    sync_result: Option<&'a RawValue>,
}

/// A field, as its path and its JSON.
pub(crate) type Field<'a> = (&'static str, &'a str);

impl<'a> Fields<'a> {
    pub(crate) fn of(object: &'a Object) -> Result<Self, Unreadable> {
        let member =
            |name| object.member(name).filter(|_| object.kind() == Kind::Application).unwrap_or("null");
        Ok(Self {
            operation: serde_json::from_str(member("operation")).map_err(|_| Unreadable)?,
            status: serde_json::from_str(member("status")).map_err(|_| Unreadable)?,
            spec: object.raw_spec().map_or("{}", RawValue::get),
        })
    }

    pub(crate) fn has_request(&self) -> bool {
        self.operation.is_some()
    }

    /// The sync that is asked for, and the one that is under way. Argo CD merges a new one's state into that of the last,
    /// so beside a request a finished one counts too.
    pub(crate) fn syncs(&self) -> Vec<Field<'a>> {
        let state = self.status.as_ref().and_then(|status| status.operation_state.as_ref());
        let has_ended =
            |it: &OperationState| matches!(it.phase.as_deref(), Some("Succeeded" | "Failed" | "Error"));
        let running = state.filter(|it| self.operation.is_some() || !has_ended(it));
        let fields = [
            (REQUEST, self.operation.as_ref().and_then(|operation| operation.sync)),
            ("status.operationState.operation.sync", running.and_then(|it| it.operation.as_ref()?.sync)),
            ("status.operationState.syncResult", running.and_then(|it| it.sync_result)),
        ];
        fields.into_iter().filter_map(|(path, raw)| Some((path, raw?.get()))).collect()
    }

    /// Whether a sync that prunes is asked for or under way.
    pub(crate) fn prunes(&self) -> bool {
        let prunes = |(_, text): &Field| parse(text).is_ok_and(|sync| sync["prune"] == true);
        self.has_request() && self.syncs().iter().any(prunes)
    }

    /// What the status says that Argo CD has deployed, and its last comparison. Both vouch for a later sync.
    pub(crate) fn past(&self) -> Vec<Field<'a>> {
        let history = self.history().rev().take(MAX_HISTORY).map(|text| (HISTORY, text));
        history.chain(self.comparison().map(|text| (COMPARED, text))).collect()
    }

    fn comparison(&self) -> Option<&'a str> {
        Some(self.status.as_ref()?.sync?.get())
    }

    /// The revisions of the last comparison. Nothing else in it is deployed.
    pub(crate) fn compared_revisions(&self) -> Result<[Option<&'a str>; 2], Unreadable> {
        let sync: BTreeMap<&str, &RawValue> =
            serde_json::from_str(self.comparison().unwrap_or("{}")).map_err(|_| Unreadable)?;
        Ok(["revision", "revisions"].map(|key| sync.get(key).map(|it| it.get())))
    }

    pub(crate) fn history(&self) -> impl DoubleEndedIterator<Item = &'a str> + ExactSizeIterator {
        let entries = self.status.as_ref().and_then(|status| status.history.as_deref());
        entries.unwrap_or_default().iter().map(|entry| entry.get())
    }

    /// The sources that the spec alone would have a sync deploy.
    pub(crate) fn own(&self) -> Result<Override, Unreadable> {
        self.read(("spec", "{}"), |_| false)
    }

    /// What a field would deploy. A revision for which `is_resolved` holds stands for the source's own.
    pub(crate) fn read(
        &self,
        (field, text): Field,
        is_resolved: fn(&str) -> bool,
    ) -> Result<Override, Unreadable> {
        let request = parse(text)?;
        if request["manifests"].as_array().is_some_and(|manifests| !manifests.is_empty()) {
            let nowhere = json!({"repoURL": "", "path": "", "targetRevision": ""});
            return Ok(Override { field, sources: vec![nowhere], is_list: false });
        }
        let (mut sources, is_list) = match sources_in(&request) {
            Some(sources) => sources,
            None => sources_in(&parse(self.spec)?).unwrap_or_default(),
        };
        for (index, source) in sources.iter_mut().enumerate() {
            let revision = if is_list { &request["revisions"][index] } else { &request["revision"] };
            let is_default =
                revision == "HEAD" && source["targetRevision"].as_str().is_none_or(str::is_empty);
            if revision.as_str().is_some_and(|it| !it.is_empty() && !is_default && !is_resolved(it)) {
                source
                    .as_object_mut()
                    .ok_or(Unreadable)?
                    .insert("targetRevision".to_owned(), revision.clone());
            }
        }
        Ok(Override { field, sources, is_list })
    }
}

/// Whether the status has a sync's state, into which Argo CD would merge that of the next. Argo CD clears it when it asks
/// for a sync itself, but a sync with kubectl does not.
pub(crate) fn has_state(app: &Application) -> bool {
    app.raw.member("status").and_then(|status| raw::member(status, "operationState")).is_some()
}

/// The status' copy of `operation`. Once there is one, Argo CD goes by that.
pub(crate) fn running_operation(object: &Object) -> Option<&str> {
    raw::member(raw::member(object.member("status")?, "operationState")?, "operation")
}

fn parse(text: &str) -> Result<Value, Unreadable> {
    (!bulk::has_too_many_parts(text)).then(|| serde_json::from_str(text).ok()).flatten().ok_or(Unreadable)
}

/// The sources in a spec or a request, and whether they are a list. In a sync, `sources` outranks a hydrator.
fn sources_in(holder: &Value) -> Option<(Vec<Value>, bool)> {
    match (holder["sources"].as_array(), &holder["sourceHydrator"], &holder["source"]) {
        (Some(sources), ..) if !sources.is_empty() => Some((sources.clone(), true)),
        (_, hydrator @ Value::Object(_), _) => Some((vec![sync_source(hydrator)], false)),
        (.., source) => (!is_zero(source)).then(|| (vec![source.clone()], false)),
    }
}

impl Override {
    pub(crate) fn deploys_the_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| it.sources.iter().cloned().map(without_zeros));
        ours.eq(theirs)
    }

    /// The same as the controller records it. It writes the status by a merge patch, which drops the nulls of Helm values and
    /// takes each number through a float.
    pub(crate) fn recorded(mut self) -> Self {
        fn to_floats(value: &mut Value) {
            match value {
                Value::Object(fields) => fields.values_mut().for_each(to_floats),
                Value::Array(items) => items.iter_mut().for_each(to_floats),
                Value::Number(number) => *value = number.as_f64().into(),
                _ => {}
            }
        }

        for source in &mut self.sources {
            drop_nulls(source);
            to_floats(source);
        }
        self
    }

    /// The Application as if these sources were in its spec.
    pub(crate) fn applied_to(&self, object: &Object) -> Result<Object, Unreadable> {
        let mut spec = parse(object.raw_spec().map_or("{}", RawValue::get))?;
        let fields = spec.as_object_mut().ok_or(Unreadable)?;
        fields.retain(|name, _| !["source", "sources", "sourceHydrator"].contains(&name.as_str()));
        match self.is_list {
            true => fields.insert("sources".to_owned(), json!(self.sources)),
            false => fields.insert("source".to_owned(), json!(self.sources.first())),
        };
        let app = object.as_application().and_then(|app| app.with_spec(&spec).ok()).ok_or(Unreadable)?;
        Ok(Object::Application(Box::new(app)))
    }
}
