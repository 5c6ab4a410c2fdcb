//! What a rule gets to look at.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::FieldPath;
use crate::applicationset::Preview;
use crate::argo::application::Helm;
use crate::argo::project::ProjectSpec;
use crate::argo::status::{LazyStatus, Status};
use crate::argo::{AppProject, AppSpec, ApplicationSet, Metadata, Object, Source, finalizers, tracking};
use crate::hold::Analysis;
use crate::input::{AppOrTemplate, Change, Environment};
use crate::render::{Effects, Survey};

/// An Application, or the template of an ApplicationSet.
pub struct App<'a> {
    /// The object under review, and its old version.
    pub change: Change<'a>,
    pub metadata: &'a Metadata,
    pub spec: &'a AppSpec,
    pub old_spec: Option<&'a AppSpec>,
    /// Its charts, its record and what it deploys.
    pub charts: &'a Analysis<'a>,
    /// What Respect does to its manifests, if they have been rendered.
    pub effects: Option<&'a Effects>,
    /// What else they show, if anything.
    pub survey: Option<&'a Survey>,
    /// The status of a stored Application, or the one that a render forecasts. A write has none, since the stored one
    /// describes the old spec.
    pub status: Option<&'a Status>,
    /// The set whose template this is.
    pub set: Option<&'a ApplicationSet>,
    /// A Kustomize overlay, a `templatePatch` or a generator's template may supply fields, so a missing one is no fault.
    pub partial: bool,
    /// It is partial because it is a Kustomize fragment.
    pub fragment: bool,
    pub environment: Environment<'a>,
    unrecorded_rules: OnceCell<Vec<usize>>,
}

impl<'a> App<'a> {
    pub(super) fn new(change: Change<'a>, charts: &'a Analysis<'a>) -> Self {
        let set = AppOrTemplate::of(change.object).and_then(|app| app.set);
        Self {
            change,
            metadata: charts.metadata,
            spec: charts.spec,
            old_spec: change.old.and_then(AppOrTemplate::of).map(|old| old.spec),
            charts,
            effects: change.effects,
            survey: change.survey,
            status: match (change.status, change.old, set) {
                (LazyStatus::Read(status), None, None) => Some(status),
                _ => None,
            },
            set,
            partial: change.fragment || set.is_some_and(|set| set.spec.amends_template()),
            fragment: change.fragment,
            environment: charts.environment,
            unrecorded_rules: OnceCell::new(),
        }
    }

    /// The places in `ignoreDifferences` of the entries that the record does not list.
    pub(super) fn unrecorded_rules(&self) -> &[usize] {
        self.unrecorded_rules.get_or_init(|| {
            let added: BTreeSet<_> =
                self.charts.record().into_iter().flat_map(|record| &record.rules).collect();
            let rules = self.spec.ignore_rules().iter().enumerate();
            rules.filter(|(_, rule)| !added.contains(rule)).map(|(index, _)| index).collect()
        })
    }

    /// The path of a field of the Application, such as `spec.syncPolicy`, within the reviewed object.
    pub fn path(&self, dotted: &'static str) -> FieldPath {
        FieldPath::new(if self.set.is_some() { "spec.template" } else { "" }).field(dotted)
    }

    /// The path of a source, from its index in [`AppSpec::active_sources`].
    pub fn source_path(&self, index: Option<usize>) -> FieldPath {
        index.map_or_else(|| self.path("spec.source"), |index| self.path("spec.sources").index(index))
    }

    /// The path of `source` or `sources`, whichever counts.
    pub fn sources_path(&self) -> FieldPath {
        self.path(self.spec.sources_field())
    }

    /// Whether a generator fills in part of this value, so that we cannot know it.
    pub fn is_templated(&self, value: &str) -> bool {
        self.set.is_some() && value.contains("{{")
    }

    /// Whether a patch or a generator's template may replace what this template says.
    pub fn is_amended(&self) -> bool {
        self.partial && self.set.is_some_and(|set| set.spec.amends_template())
    }

    /// Whether it is a set's template, or an Application that a set has generated.
    pub fn is_generated(&self) -> bool {
        self.set.is_some() || self.metadata.is_generated || tracking::generating_set(self.metadata).is_some()
    }

    /// Where the Application lives. A set's Applications live beside it, whatever its template says.
    pub fn namespace(&self) -> &'a str {
        &self.set.map_or(self.metadata, |set| &set.metadata).namespace
    }

    /// The active sources that produce manifests. A fragment's path or chart may come from elsewhere.
    pub fn rendered_sources(&self) -> impl Iterator<Item = (Option<usize>, &'a Source)> {
        self.spec
            .active_sources()
            .filter(|(index, source)| source.renders() || (index.is_none() && self.partial))
    }

    pub fn helm_blocks(&self) -> impl Iterator<Item = (Option<usize>, &'a Helm)> {
        self.rendered_sources().filter_map(|(index, source)| Some((index, source.helm.as_ref()?)))
    }

    /// Whether deleting the Application deletes its resources.
    pub fn deletion_cascades(&self) -> bool {
        match (self.set, self.metadata.finalizers.as_slice()) {
            (Some(set), []) => !set.spec.sync_policy.preserve_resources_on_deletion,
            (_, listed) => listed.iter().any(|finalizer| finalizers::cascades(finalizer)),
        }
    }
}

/// An ApplicationSet.
pub struct Set<'a> {
    pub set: &'a ApplicationSet,
    pub fragment: bool,
    pub environment: Environment<'a>,
    object: &'a Object,
    old: Option<&'a Object>,
    manifest: OnceCell<Value>,
    preview: OnceCell<Preview>,
}

impl<'a> Set<'a> {
    /// `None` for another kind.
    pub(super) fn of(change: Change<'a>, environment: Environment<'a>) -> Option<Self> {
        let Change { object, old, fragment, .. } = change;
        let Object::ApplicationSet(set) = object else { return None };
        Some(Self {
            set,
            fragment,
            environment,
            object,
            old,
            manifest: OnceCell::new(),
            preview: OnceCell::new(),
        })
    }

    /// The version that this write replaces.
    pub fn old(&self) -> Option<Self> {
        Self::of(Change::new(self.old?, None), self.environment)
    }

    /// The whole spec, with the fields that the typed view leaves out. It may hold secrets.
    pub fn raw_spec(&self) -> &Value {
        &self.manifest()["spec"]
    }

    /// What it will generate. Nothing is known of a fragment, whose generators an overlay may replace.
    pub fn preview(&self) -> &Preview {
        self.preview.get_or_init(|| Preview::of(if self.fragment { &Value::Null } else { self.manifest() }))
    }

    fn manifest(&self) -> &Value {
        self.manifest.get_or_init(|| json!({"spec": self.object.whole_spec()}))
    }
}

/// The labels and annotations of an object, or of a set's template.
pub struct Annotated<'a> {
    pub metadata: &'a Metadata,
    pub(super) is_template: bool,
}

impl Annotated<'_> {
    /// The annotation, unless a generator or another tool has yet to fill it in.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.metadata.annotation(key).filter(|value| !value.contains("{{") && !value.contains("${"))
    }

    pub fn path(&self, map: &'static str, key: &str) -> FieldPath {
        FieldPath::new(if self.is_template { "spec.template.metadata" } else { "metadata" })
            .field(map)
            .key(key)
    }
}

/// An AppProject.
pub struct Project<'a> {
    pub project: &'a AppProject,
    pub old: Option<&'a AppProject>,
    pub fragment: bool,
    pub environment: Environment<'a>,
}

impl<'a> Project<'a> {
    pub(super) fn new(project: &'a AppProject, change: Change<'a>, environment: Environment<'a>) -> Self {
        let old = match change.old {
            Some(Object::AppProject(old)) => Some(&**old),
            _ => None,
        };
        Self { project, old, fragment: change.fragment, environment }
    }

    pub fn spec(&self) -> &'a ProjectSpec {
        &self.project.spec
    }

    /// Whether the project is in Argo CD's own namespace, the only one in which it reads projects.
    pub fn is_read_by_argocd(&self) -> bool {
        let namespace = &self.project.metadata.namespace;
        namespace.is_empty() || *namespace == self.environment.argocd_namespace
    }
}
