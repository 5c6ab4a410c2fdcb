//! Any of the three kinds that syncguard reviews.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::raw::{Members, Raw};
use super::{AppProject, Application, ApplicationSet, Metadata};

pub(crate) const GROUP: &str = "argoproj.io";
pub(crate) const API_VERSION: &str = "argoproj.io/v1alpha1";

/// The kinds of `argoproj.io` that syncguard reviews.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Kind {
    Application,
    ApplicationSet,
    AppProject,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Application, Self::ApplicationSet, Self::AppProject];

    pub fn of(group: &str, kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| group == GROUP && known.name() == kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Application => "Application",
            Self::ApplicationSet => "ApplicationSet",
            Self::AppProject => "AppProject",
        }
    }
}

/// An Application, ApplicationSet or AppProject: a typed view without the status, and its text beside it.
#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Application(Box<Application>),
    ApplicationSet(Box<ApplicationSet>),
    AppProject(Box<AppProject>),
}

impl Object {
    /// Decodes an object from its text and that of its fields. Only an Application has an `operation`. `other` is another
    /// version of the object: most updates leave the spec alone, and it is then copied and not decoded again.
    pub(crate) fn from_parts(
        kind: Kind,
        text: &str,
        metadata: Metadata,
        spec: Option<&RawValue>,
        operation: Option<&RawValue>,
        other: Option<&Self>,
    ) -> serde_json::Result<Self> {
        let raw = Raw::new(spec.map(RawValue::to_owned), Some(text.into()));
        Ok(match kind {
            Kind::Application => {
                let spec = match other {
                    Some(Self::Application(app)) if app.raw == raw => app.spec.clone(),
                    _ => decode_field(spec)?,
                };
                let operation = decode_field(operation)?;
                Self::Application(Box::new(Application { metadata, spec, operation, raw }))
            }
            Kind::ApplicationSet => {
                let spec = match other {
                    Some(Self::ApplicationSet(set)) if set.raw == raw => set.spec.clone(),
                    _ => decode_field(spec)?,
                };
                Self::ApplicationSet(Box::new(ApplicationSet { metadata, spec, raw }))
            }
            Kind::AppProject => {
                let spec = match other {
                    Some(Self::AppProject(project)) if project.raw == raw => project.spec.clone(),
                    _ => decode_field(spec)?,
                };
                Self::AppProject(Box::new(AppProject { metadata, spec, raw }))
            }
        })
    }

    /// Reads a manifest as the API server stores it, which is without its null fields.
    pub fn from_manifest(
        kind: Kind,
        mut manifest: Value,
    ) -> Result<Self, serde_path_to_error::Error<serde_json::Error>> {
        use serde_path_to_error::deserialize;

        drop_nulls(&mut manifest);
        // Writing a `Value` to memory cannot fail.
        let spec = manifest.get("spec").and_then(|spec| to_raw_value(spec).ok());
        let raw = Raw::new(spec, serde_json::to_string(&manifest).ok().map(Box::from));
        Ok(match kind {
            Kind::Application => Self::Application(Box::new(Application { raw, ..deserialize(manifest)? })),
            Kind::ApplicationSet => {
                Self::ApplicationSet(Box::new(ApplicationSet { raw, ..deserialize(manifest)? }))
            }
            Kind::AppProject => Self::AppProject(Box::new(AppProject { raw, ..deserialize(manifest)? })),
        })
    }

    /// The spec as it was read, with the fields that the typed view leaves out. It may hold secrets, such as
    /// Helm values. `None` if the object has no spec, or was made in code.
    pub fn raw_spec(&self) -> Option<&RawValue> {
        self.raw().spec.as_deref()
    }

    /// [`Self::raw_spec`], parsed.
    pub(crate) fn whole_spec(&self) -> Option<Value> {
        self.raw().whole_spec()
    }

    /// The text of the whole object, with its status if it has one.
    pub fn json(&self) -> Option<&str> {
        self.raw().object.as_deref()
    }

    /// The top-level fields of [`Self::json`].
    pub(crate) fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        self.raw().members()
    }

    pub(crate) fn member(&self, name: &str) -> Option<&str> {
        self.raw().member(name)
    }

    /// The same with another [`Self::json`], which has the fields that it was made without.
    pub(crate) fn with_json(mut self, text: String) -> Self {
        let raw = match &mut self {
            Self::Application(app) => &mut app.raw,
            Self::ApplicationSet(set) => &mut set.raw,
            Self::AppProject(project) => &mut project.raw,
        };
        *raw = Raw::new(raw.spec.take(), Some(text.into()));
        self
    }

    /// For a reader that has found them already.
    pub(crate) fn note_members(&self, members: Members) {
        _ = self.raw().members.set(members);
    }

    fn raw(&self) -> &Raw {
        match self {
            Self::Application(app) => &app.raw,
            Self::ApplicationSet(set) => &set.raw,
            Self::AppProject(project) => &project.raw,
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Application(_) => Kind::Application,
            Self::ApplicationSet(_) => Kind::ApplicationSet,
            Self::AppProject(_) => Kind::AppProject,
        }
    }

    pub fn metadata(&self) -> &Metadata {
        match self {
            Self::Application(app) => &app.metadata,
            Self::ApplicationSet(set) => &set.metadata,
            Self::AppProject(project) => &project.metadata,
        }
    }

    /// The project that the object is, belongs to, or puts its Applications in.
    pub fn project_name(&self) -> &str {
        match self {
            Self::Application(app) => app.spec.project_name(),
            Self::ApplicationSet(set) => set.spec.template.spec.project_name(),
            Self::AppProject(project) => &project.metadata.name,
        }
    }

    pub fn as_application(&self) -> Option<&Application> {
        match self {
            Self::Application(app) => Some(app),
            _ => None,
        }
    }

    /// Compares every field, those that the typed views leave out too.
    pub fn has_same_spec(&self, other: &Self) -> bool {
        self.raw() == other.raw() && self.has_same_typed_spec(other)
    }

    /// Compares the fields that built-in rules read.
    pub fn has_same_typed_spec(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Application(a), Self::Application(b)) => a.spec == b.spec,
            (Self::ApplicationSet(a), Self::ApplicationSet(b)) => a.spec == b.spec,
            (Self::AppProject(a), Self::AppProject(b)) => a.spec == b.spec,
            _ => false,
        }
    }
}

/// An absent field reads as its default.
fn decode_field<T: DeserializeOwned + Default>(field: Option<&RawValue>) -> serde_json::Result<T> {
    field.map_or_else(|| Ok(T::default()), |raw| serde_json::from_str(raw.get()))
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|key, field| {
            // To Helm a null is a value: it removes the chart's default. In a list generator it is a parameter.
            if key != "valuesObject" && key != "elements" {
                drop_nulls(field);
            }
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
