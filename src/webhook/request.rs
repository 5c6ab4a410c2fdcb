//! Reads an AdmissionReview. Most of an update is status, which is skipped without being built.

use std::cell::OnceCell;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::cursor::Cursor;
use crate::argo::bulk;
use crate::argo::status::{LazyStatus, Status};
use crate::argo::{Application, Kind, Object};

/// The body is no AdmissionReview, so there is nobody to answer.
#[derive(Debug, thiserror::Error)]
pub enum BadReview {
    #[error("the body is not UTF-8")]
    Encoding,
    /// The parser's own message may quote the body, which may be secret.
    #[error("the body is not an AdmissionReview with a request: {problem} at line {line}, column {column}")]
    Shape { problem: &'static str, line: usize, column: usize },
    #[error("the request has no uid")]
    NoUid,
}

impl From<serde_json::Error> for BadReview {
    fn from(error: serde_json::Error) -> Self {
        let problem =
            if error.is_data() { "a field is missing or of the wrong type" } else { "invalid JSON" };
        Self::Shape { problem, line: error.line(), column: error.column() }
    }
}

pub struct Request<'a> {
    pub header: Header,
    /// `None` for a kind or subresource that is not ours.
    pub objects: Option<Result<Objects, Unreadable>>,
    status: Option<&'a RawValue>,
    parsed_status: OnceCell<Option<Status>>,
}

pub struct Header {
    pub uid: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub operation: String,
    pub user: User,
    pub dry_run: bool,
}

pub struct Objects {
    /// On a delete, the object that is being deleted.
    pub new: Object,
    pub old: Option<Object>,
}

pub enum Unreadable {
    /// The write brings in nesting beyond the parser's limit.
    TooDeep,
    /// The write brings in more entries than we have memory for.
    TooBulky,
    /// The CRD admits something that our types do not, at this path.
    Field(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub username: String,
    pub groups: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Review<T> {
    request: Wire<T>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wire<T> {
    uid: String,
    kind: GroupKind,
    sub_resource: Option<String>,
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    name: String,
    operation: String,
    #[serde(default)]
    user_info: User,
    dry_run: Option<bool>,
    object: Option<T>,
    old_object: Option<T>,
}

#[derive(Default, Deserialize)]
struct GroupKind {
    #[serde(default)]
    group: String,
    kind: String,
}

#[derive(Default)]
struct WireApplication<'a> {
    app: Box<Application>,
    status: Option<&'a RawValue>,
}

impl<'a> Request<'a> {
    pub fn decode(body: &'a [u8]) -> Result<Self, BadReview> {
        let text = str::from_utf8(body).map_err(|_| BadReview::Encoding)?;
        let request = match (!holds_too_bulky(text)).then(|| read_application_review(text)).flatten() {
            Some(request) => {
                let (header, new, old) = request.split();
                let status = old.as_ref().and_then(|old| old.status);
                let objects = new.map(|new| {
                    Ok(Objects {
                        new: Object::Application(new.app),
                        old: old.map(|old| Object::Application(old.app)),
                    })
                });
                Self { header, objects, status, parsed_status: OnceCell::new() }
            }
            None => {
                let Review::<&RawValue> { request } = serde_json::from_str(text)?;
                let kind = request.our_kind();
                let (header, new, old) = request.split();
                let objects = kind.zip(new).map(|(kind, new)| read_carefully(kind, new, old));
                Self { header, objects, status: None, parsed_status: OnceCell::new() }
            }
        };
        if request.header.uid.is_empty() { Err(BadReview::NoUid) } else { Ok(request) }
    }

    /// The stored Application's.
    pub fn status(&self) -> LazyStatus<'_> {
        self.status.map_or(LazyStatus::Unknown, |raw| LazyStatus::Unread(raw, &self.parsed_status))
    }
}

impl<T> Wire<T> {
    fn our_kind(&self) -> Option<Kind> {
        Kind::of(&self.kind.group, &self.kind.kind)
            .filter(|_| self.sub_resource.as_ref().is_none_or(String::is_empty))
    }

    fn split(self) -> (Header, Option<T>, Option<T>) {
        let Self {
            uid, kind, namespace, name, operation, user_info: user, dry_run, object, old_object, ..
        } = self;
        let header =
            Header { uid, kind: kind.kind, namespace, name, operation, user, dry_run: dry_run == Some(true) };
        if header.is_delete() { (header, old_object, None) } else { (header, object, old_object) }
    }
}

impl Header {
    pub fn is_delete(&self) -> bool {
        self.operation == "DELETE"
    }
}

/// One pass for nearly every review: a well-formed one of an Application.
fn read_application_review(text: &str) -> Option<Wire<WireApplication<'_>>> {
    let mut wire = Wire::<WireApplication>::default();
    Cursor::document(text, |cursor, key| match key {
        "request" => cursor.object(|cursor, key| {
            match key {
                "uid" => wire.uid = cursor.value()?,
                "kind" => {
                    wire.kind =
                        cursor.value().filter(|kind: &GroupKind| kind.kind == Kind::Application.name())?
                }
                "subResource" => wire.sub_resource = cursor.value()?,
                "namespace" => wire.namespace = cursor.value()?,
                "name" => wire.name = cursor.value()?,
                "operation" => wire.operation = cursor.value()?,
                "userInfo" => wire.user_info = cursor.value()?,
                "dryRun" => wire.dry_run = cursor.value()?,
                "object" | "oldObject" if cursor.take_null() => {}
                "object" => wire.object = Some(read_application(cursor, None)?),
                "oldObject" => {
                    let new_status = wire.object.as_ref().and_then(|new| new.status);
                    wire.old_object = Some(read_application(cursor, new_status)?);
                }
                _ => cursor.skip()?,
            }
            Some(())
        }),
        _ => cursor.skip(),
    })?;
    (wire.our_kind().is_some() && !wire.operation.is_empty()).then_some(wire)
}

fn read_application<'a>(
    cursor: &mut Cursor<'a>,
    likely_status: Option<&'a RawValue>,
) -> Option<WireApplication<'a>> {
    let mut read = WireApplication::default();
    cursor.object(|cursor, key| {
        match key {
            "metadata" => read.app.metadata = cursor.value()?,
            "spec" => read.app.spec = cursor.value()?,
            "operation" => read.app.operation = cursor.value()?,
            "status" => read.status = Some(cursor.raw(likely_status)?),
            _ => cursor.skip()?,
        }
        Some(())
    })?;
    Some(read)
}

fn holds_too_bulky(review: &str) -> bool {
    bulk::may_be_too_bulky(review)
        && serde_json::from_str(review).ok().is_none_or(|Review::<&RawValue> { request }| {
            request.object.into_iter().chain(request.old_object).any(|raw| bulk::is_too_bulky(raw.get()))
        })
}

fn read_carefully(kind: Kind, new: &RawValue, old: Option<&RawValue>) -> Result<Objects, Unreadable> {
    match (read(kind, new), old.map(|old| read(kind, old))) {
        // A write that mends an unreadable object is judged like a creation.
        (Ok(new), old) => Ok(Objects { new, old: old.and_then(Result::ok) }),
        (Err(Unreadable::TooDeep | Unreadable::TooBulky), Some(Err(_))) => {
            Err(Unreadable::Field("spec".to_owned()))
        }
        (Err(unreadable), _) => Err(unreadable),
    }
}

fn read(kind: Kind, raw: &RawValue) -> Result<Object, Unreadable> {
    if bulk::is_too_bulky(raw.get()) {
        return Err(Unreadable::TooBulky);
    }
    if let Ok(object) = Object::deserialize_as(kind, raw) {
        return Ok(object);
    }
    // The text is valid JSON, so only its depth, or a number beyond a float, can stop this.
    let manifest = serde_json::from_str(raw.get()).map_err(|_| Unreadable::TooDeep)?;
    Object::from_manifest(kind, manifest).map_err(|error| Unreadable::Field(error.path().to_string()))
}
