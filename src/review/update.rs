//! The way in for a change between two commits. The first version of an Application goes through the controller and the
//! mutator as it has in the cluster, and the second is written over it.

use serde_json::{Value, json};

use super::forecast::{analysed, synced};
use super::mutation::{self, Write};
use super::{Change, Context, Judged, mutate, validate};
use crate::argo::metadata::LAST_APPLIED;
use crate::argo::status::{LazyStatus, Status};
use crate::argo::stored::StoredApp;
use crate::argo::tracking::TRACKING_ANNOTATION;
use crate::argo::{Kind, Object};
use crate::hold::record::ANNOTATION;
use crate::hold::renders::Sight;
use crate::hold::{Analysis, Group, Learnt, Plan, RENDERED, Record, advice};
use crate::render::Renders;
use crate::rules::change::PASSWORD;
use crate::rules::{FieldPath, Finding};

/// An Application at one commit.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub object: &'a Object,
    /// The parent or the ApplicationSet that writes it.
    pub manager: Option<&'a Object>,
    pub renders: Renders<'a>,
}

/// What syncguard will make of an update. It has no rendered value.
pub struct Update {
    /// The validator's findings, once the mutator has patched the write.
    pub written: Vec<Judged>,
    /// The held passwords that will change, or be in conflict with Git.
    pub passwords: Vec<Finding>,
    /// Nothing would be held with rendering off.
    pub needs_rendering: bool,
}

/// `None` if syncguard adds nothing to either version.
pub fn update([base, head]: [Version; 2], context: Context) -> Option<Update> {
    let mut facts = context.facts.clone();
    base.manager.into_iter().for_each(|manager| facts.insert(manager));
    let earlier = Context { facts: &facts, ..context };
    let mut status = base.status("base")?;
    status.history = vec![serde_json::from_str(&base.compared("base")?.to_string()).ok()?];
    let (object, manifest) = base.applied(None)?;
    let record =
        Record { rules: Vec::new(), respect: None, ..base.plan(&object, &status, earlier)?.0.record };
    let write = Write {
        object: &object,
        old: object.as_application(),
        record: Some(record),
        status: LazyStatus::Read(&status),
    };
    let held = mutate(write, earlier);
    let stored = patched(manifest, &held.patch)?;

    head.manager.into_iter().for_each(|manager| facts.insert(manager));
    let context = Context { facts: &facts, ..context };
    let (object, manifest) = head.applied(stored.metadata().annotation(ANNOTATION))?;
    let write = Write {
        object: &object,
        old: stored.as_application(),
        record: None,
        status: LazyStatus::Read(&status),
    };
    let mutated = mutate(write, context);
    let patterns = [held.plan.record.patterns(), mutated.plan.record.patterns()].concat();
    if patterns.is_empty() {
        return None;
    }
    let object = patched(manifest, &mutated.patch)?;
    let change = Change { status: LazyStatus::Read(&status), ..Change::new(&object, Some(&stored)) };
    let written = validate(change, context);

    let mut compared = head.status("head")?;
    compared.history = status.history;
    compared.resources.iter_mut().for_each(|it| "OutOfSync".clone_into(&mut it.status));
    let (mut plan, rendered) = head.plan(&object, &compared, context)?;
    plan.notes.extend(mutated.plan.notes);
    let app = object.as_application()?;
    let sources = FieldPath::new(app.spec.sources_field());
    let passwords = advice::of_passwords(&held.plan.record, &plan, &rendered)
        .map(|it| Finding::new(&PASSWORD, sources.clone(), it.problem.clone(), it.problem, it.fix));
    Some(Update {
        written,
        passwords: passwords.collect(),
        needs_rendering: patterns.iter().all(|applied| applied.id == RENDERED),
    })
}

impl Version<'_> {
    /// The Application as its manager writes it over one that has this record.
    fn applied(&self, record: Option<&str>) -> Option<(Object, Value)> {
        let mut manifest: Value = serde_json::from_str(self.object.json()?).ok()?;
        let own = self.object.metadata();
        let mut marks = json!({"namespace": own.namespace});
        match self.manager.map(|manager| (manager.kind(), manager.metadata())) {
            Some((Kind::Application, parent)) => {
                let id = format!(
                    "{}_{}:argoproj.io/Application:{}/{}",
                    parent.namespace, parent.name, own.namespace, own.name
                );
                marks["annotations"] = json!({TRACKING_ANNOTATION: id, LAST_APPLIED: manifest.to_string()});
            }
            Some((kind, set)) => marks["ownerReferences"] = json!([{"kind": kind, "name": set.name}]),
            None => marks["annotations"] = json!({LAST_APPLIED: manifest.to_string()}),
        }
        if let Some(record) = record {
            marks["annotations"][ANNOTATION] = record.into();
        }
        json_patch::merge(&mut manifest, &json!({"metadata": marks}));
        Some((Object::from_manifest(Kind::Application, manifest.clone()).ok()?, manifest))
    }

    /// A chart's version, and for a source in Git the name of the commit.
    fn revisions(&self, commit: &str) -> Vec<String> {
        let sources = self.object.as_application().into_iter().flat_map(|app| app.spec.active_sources());
        sources
            .map(|(_, it)| if it.chart.is_empty() { commit } else { &it.target_revision }.to_owned())
            .collect()
    }

    /// The spec with those revisions, which has all that a comparison or an entry of the history has.
    fn compared(&self, commit: &str) -> Option<Value> {
        let mut spec = self.object.whole_spec()?;
        spec.as_object_mut()?.insert("revisions".to_owned(), self.revisions(commit).into());
        Some(spec)
    }

    fn status(&self, commit: &str) -> Option<Status> {
        let mut status = synced(&self.object.as_application()?.spec, &self.renders);
        let sync = json!({"status": "Synced", "revisions": self.revisions(commit), "comparedTo": self.compared(commit)?});
        status.sync = serde_json::from_str(&sync.to_string()).ok()?;
        Some(status)
    }

    /// The controller's once it has these renders, and the groups that they show.
    fn plan(&self, object: &Object, status: &Status, context: Context) -> Option<(Plan, Vec<Group>)> {
        let stored = StoredApp { object, app: object.as_application()?, status };
        let rendering = analysed(stored, status.sync.revisions(), self.renders, context);
        let charts = Analysis::of_stored(stored, context.into());
        let mutation = mutation::allowed(object, &charts, context)?;
        let learnt = Learnt { sight: Sight::Rendered(&rendering), ..Learnt::default() };
        let charts = charts.knowing(learnt, mutation);
        Some((charts.plan().clone(), charts.rendered_groups()))
    }
}

fn patched(mut manifest: Value, patch: &[json_patch::PatchOperation]) -> Option<Object> {
    json_patch::patch(&mut manifest, patch).ok()?;
    Object::from_manifest(Kind::Application, manifest).ok()
}
