//! Any of the three kinds that syncguard reviews.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AppProject, Application, ApplicationSet, Metadata};

pub const GROUP: &str = "argoproj.io";
pub const API_VERSION: &str = "argoproj.io/v1alpha1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Application(Box<Application>),
    ApplicationSet(Box<ApplicationSet>),
    AppProject(Box<AppProject>),
}

impl Object {
    pub fn deserialize_as<'de, D: serde::Deserializer<'de>>(kind: Kind, input: D) -> Result<Self, D::Error> {
        Ok(match kind {
            Kind::Application => Self::Application(Deserialize::deserialize(input)?),
            Kind::ApplicationSet => Self::ApplicationSet(Deserialize::deserialize(input)?),
            Kind::AppProject => Self::AppProject(Deserialize::deserialize(input)?),
        })
    }

    /// Reads a manifest as the API server stores it, which is without its null fields.
    pub fn from_manifest(
        kind: Kind,
        mut manifest: Value,
    ) -> Result<Self, serde_path_to_error::Error<serde_json::Error>> {
        drop_nulls(&mut manifest);
        let mut track = serde_path_to_error::Track::new();
        Self::deserialize_as(kind, serde_path_to_error::Deserializer::new(manifest, &mut track))
            .map_err(|error| serde_path_to_error::Error::new(track.path(), error))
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

    pub fn has_same_spec(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Application(a), Self::Application(b)) => a.spec == b.spec,
            (Self::ApplicationSet(a), Self::ApplicationSet(b)) => a.spec == b.spec,
            (Self::AppProject(a), Self::AppProject(b)) => a.spec == b.spec,
            _ => false,
        }
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|key, field| {
            // To Helm a null is a value: it removes the chart's default.
            if key != "valuesObject" {
                drop_nulls(field);
            }
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
