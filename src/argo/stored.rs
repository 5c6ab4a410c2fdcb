//! An object as the API server holds it, status included.

use jiff::Timestamp;
use serde::Deserialize;

use super::application::Operation;
use super::object::GROUP;
use super::status::Status;
use super::{AppSpec, Application, Kind, Metadata, Object};

#[derive(Clone, Debug)]
pub struct Stored {
    pub object: Object,
    /// Empty for anything but an Application.
    pub status: Status,
}

#[derive(Clone, Copy)]
pub struct StoredApp<'a> {
    pub object: &'a Object,
    pub app: &'a Application,
    pub status: &'a Status,
}

impl Stored {
    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Whole {
            kind: String,
            metadata: Metadata,
            spec: AppSpec,
            operation: Option<Operation>,
            status: Status,
        }
        #[derive(Deserialize)]
        struct Head {
            kind: String,
        }

        if super::bulk::is_too_bulky(text) {
            return Err(serde::de::Error::custom("too many entries"));
        }
        // Nearly all are Applications, which then take one pass.
        if !super::bulk::has_too_many_maps(text)
            && let Ok(Whole { kind, metadata, spec, operation, status }) = serde_json::from_str(text)
            && kind == Kind::Application.name()
        {
            return Ok(Self {
                object: Object::Application(Box::new(Application { metadata, spec, operation })),
                status,
            });
        }
        let Head { kind } = serde_json::from_str(text)?;
        let kind =
            Kind::of(GROUP, &kind).ok_or_else(|| serde::de::Error::custom("not one of Argo CD's kinds"))?;
        let object = Object::deserialize_as(kind, &mut serde_json::Deserializer::from_str(text))?;
        Ok(Self { object, status: Status::default() })
    }

    pub fn as_app(&self) -> Option<StoredApp<'_>> {
        self.object.as_application().map(|app| StoredApp { object: &self.object, app, status: &self.status })
    }
}

impl StoredApp<'_> {
    pub fn created_at(&self) -> Option<Timestamp> {
        self.app.metadata.creation_timestamp.as_ref()?.parse().ok()
    }
}
