//! Decodes an AdmissionReview: one pass finds the parts of each object, and those that a review needs are then
//! given their types.
//!
//! kube's `AdmissionReview` is not used because it builds both objects whole. Most of an update is status,
//! twice over, which few reviews need; an object's size must be checked before it is built; and an object that
//! cannot be decoded must still be answered.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::cursor::{Cursor, JsonError};
use crate::argo::raw::Members;
use crate::argo::status::{LazyStatus, Status};
use crate::argo::{Kind, Metadata, Object, bulk};
use crate::review::Writer;

/// The API server stores objects with six top-level fields. Any number more must not take memory.
const MAX_MEMBERS: usize = 16;

/// Why a body is not an AdmissionReview. With no uid to answer to, the caller gets an HTTP 400.
#[derive(Debug, thiserror::Error)]
pub enum BadReview {
    #[error("the body is not UTF-8")]
    Encoding,
    #[error("the body is not an AdmissionReview with a request: {0}")]
    Shape(#[from] JsonError),
    #[error("the request has no uid")]
    NoUid,
}

/// The request of an AdmissionReview. It borrows the status from the body.
pub(super) struct Request<'a> {
    pub header: Header,
    /// As JSON, for custom rules. The objects are null there, as in a ValidatingAdmissionPolicy.
    pub text: String,
    /// `None` for a kind or subresource that syncguard does not review.
    pub objects: Option<Result<Objects, Undecodable>>,
    status: Option<&'a RawValue>,
    parsed_status: OnceCell<Option<Status>>,
}

/// What the API server says about a write, apart from its objects.
#[derive(Default)]
pub(super) struct Header {
    pub uid: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub operation: String,
    pub user: User,
    pub field_manager: String,
    pub dry_run: bool,
}

/// The request's `userInfo`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct User {
    pub username: String,
    pub groups: Option<Vec<String>>,
}

/// The object that is being written, and the stored version that it replaces.
pub(super) struct Objects {
    /// On a delete, the object that is being deleted.
    pub new: Object,
    pub old: Option<Object>,
}

/// Why the object of a well-formed review could not be decoded.
#[derive(Debug, PartialEq)]
pub(super) enum Undecodable {
    /// It is nested beyond the parser's limit.
    TooDeep,
    /// It has more entries than we have memory for.
    TooBulky,
    /// The CRD admits something that our types do not, at this path.
    Field(String),
    /// The stored object could not be decoded either, so this write is not to blame. This is the path to name.
    AsBefore(String),
    /// There was no time or memory to decode it, or that failed.
    Overloaded,
}

/// A request after the first pass, with its objects still as text.
struct RawRequest<'a> {
    header: Header,
    text: String,
    /// `None` for a kind or subresource that syncguard does not review.
    kind: Option<Kind>,
    object: Option<RawObject<'a>>,
    old_object: Option<RawObject<'a>>,
}

/// The request's `options`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WriteOptions {
    field_manager: Option<String>,
}

#[derive(Deserialize)]
struct GroupKind {
    #[serde(default)]
    group: String,
    kind: String,
}

/// The text of an object's top-level fields.
#[derive(Default)]
struct RawObject<'a> {
    /// The value is a string, a list or the like, and so has no fields.
    is_other_type: bool,
    text: &'a str,
    members: Members,
    metadata: Option<&'a str>,
    /// The same, if the first pass has built it, and until it is taken.
    built_metadata: Option<Metadata>,
    spec: Option<&'a RawValue>,
    operation: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
}

impl<'a> Request<'a> {
    pub(super) fn decode(body: &'a [u8]) -> Result<Self, BadReview> {
        let text = str::from_utf8(body).map_err(|_| BadReview::Encoding)?;
        let RawRequest { header, text, kind, object, old_object } = read_review(text, true)?;
        let (new, old) = if header.is_delete() { (old_object, None) } else { (object, old_object) };
        // The write that ends a sync brings its result.
        let ended = new.as_ref().filter(|new| new.operation.is_none()).map(|new| new.status);
        let stored = old.as_ref().and_then(|old| old.status);
        let objects = kind.zip(new).map(|(kind, new)| decode_objects(kind, new, old));
        let status = match &objects {
            Some(Ok(Objects { old: Some(Object::Application(app)), .. })) => {
                ended.filter(|_| app.operation.is_some()).unwrap_or(stored)
            }
            _ => None,
        };
        Ok(Self { header, text, objects, status, parsed_status: OnceCell::new() })
    }

    /// Reads only who writes what, for a review that cannot be had. The body may be cut short within its objects.
    pub(super) fn skim(body: &'a [u8]) -> Result<Self, BadReview> {
        let text = body.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let read = |text: &str| read_review(text, false).map(|request| (request.header, request.kind));
        // The API server puts all but `dryRun` and `options` before the objects.
        let (header, kind) = read(text)
            .or_else(|error| read(&format!("{}}}}}", text.split_once(",\"object\":").ok_or(error)?.0)))?;
        let objects = kind.map(|_| Err(Undecodable::Overloaded));
        Ok(Self { header, text: String::new(), objects, status: None, parsed_status: OnceCell::new() })
    }

    /// The stored Application's status, which is parsed when it is first asked for.
    pub(super) fn status(&self) -> LazyStatus<'_> {
        self.status.map_or(LazyStatus::Unknown, |raw| LazyStatus::Unread(raw, &self.parsed_status))
    }
}

impl Header {
    pub(super) fn writer(&self) -> Writer<'_> {
        Writer { username: &self.user.username, field_manager: &self.field_manager, dry_run: self.dry_run }
    }

    pub(super) fn is_delete(&self) -> bool {
        self.operation == "DELETE"
    }
}

/// Only if it `decodes` does it build the objects' metadata.
fn read_review(text: &str, decodes: bool) -> Result<RawRequest<'_>, BadReview> {
    let mut cursor = Cursor::new(text);
    let mut request = None;
    cursor.object(|cursor, key| match key {
        "request" => read_request(cursor, decodes).map(|read| request = Some(read)),
        _ => cursor.skip(),
    })?;
    let request = request.ok_or_else(|| cursor.wrong_shape())?;
    cursor.end()?;
    if request.header.uid.is_empty() { Err(BadReview::NoUid) } else { Ok(request) }
}

fn read_request<'a>(cursor: &mut Cursor<'a>, decodes: bool) -> Result<RawRequest<'a>, JsonError> {
    let mut header = Header::default();
    let (mut kind, mut operation, mut object, mut old_object) = (None, None, None, None);
    let mut subresource: Option<String> = None;
    let (start, mut left_out) = (cursor.next_offset(), Vec::new());
    let whole = cursor.object(|cursor, key| {
        match key {
            "uid" => header.uid = cursor.value()?,
            "kind" => kind = Some(cursor.value()?),
            "subResource" => subresource = cursor.value()?,
            "namespace" => header.namespace = cursor.value()?,
            "name" => header.name = cursor.value()?,
            "operation" => operation = Some(cursor.value()?),
            "userInfo" => header.user = cursor.value()?,
            "dryRun" => header.dry_run = cursor.value::<Option<bool>>()? == Some(true),
            "options" => {
                let options: Option<WriteOptions> = cursor.value()?;
                header.field_manager = options.and_then(|options| options.field_manager).unwrap_or_default();
            }
            "object" | "oldObject" => {
                let from = cursor.offset() - start;
                let read = read_object(cursor, object.as_ref(), decodes)?;
                left_out.extend(read.as_ref().map(|_| from..cursor.offset() - start));
                *(if key == "object" { &mut object } else { &mut old_object }) = read;
            }
            _ => cursor.skip()?,
        }
        Ok(())
    })?;
    let (Some(GroupKind { group, kind }), Some(operation)) = (kind, operation) else {
        return Err(cursor.wrong_shape());
    };
    let (mut text, mut from) = (String::with_capacity(1024), 0);
    for place in left_out {
        text.extend([whole.get(from..place.start).unwrap_or_default(), "null"]);
        from = place.end;
    }
    text.push_str(whole.get(from..).unwrap_or_default());
    let is_subresource = subresource.is_some_and(|name| !name.is_empty());
    let reviewed = if is_subresource { None } else { Kind::of(&group, &kind) };
    Ok(RawRequest { header: Header { kind, operation, ..header }, text, kind: reviewed, object, old_object })
}

/// `None` for `null`. A field that is the same as in `likely` is compared and not scanned again.
fn read_object<'a>(
    cursor: &mut Cursor<'a>,
    likely: Option<&RawObject<'a>>,
    decodes: bool,
) -> Result<Option<RawObject<'a>>, JsonError> {
    if cursor.take("null") {
        return Ok(None);
    }
    let mut object = RawObject::default();
    if !cursor.is_at("{") {
        cursor.skip()?;
        return Ok(Some(RawObject { is_other_type: true, ..object }));
    }
    let start = cursor.offset();
    let text = cursor.object(|cursor, key| {
        let from = cursor.next_offset() - start;
        match key {
            "metadata" => {
                object.built_metadata = decodes.then(|| cursor.value().ok()).flatten();
                if object.built_metadata.is_none() {
                    cursor.skip()?;
                }
                object.metadata = Some(cursor.since(start + from));
            }
            "spec" => object.spec = Some(cursor.raw(likely.and_then(|it| it.spec))?),
            "operation" => object.operation = Some(cursor.raw(likely.and_then(|it| it.operation))?),
            "status" => object.status = Some(cursor.raw(likely.and_then(|it| it.status))?),
            _ => cursor.skip()?,
        }
        if object.members.len() <= MAX_MEMBERS {
            object.members.push((key.into(), from..cursor.offset() - start));
        }
        Ok(())
    })?;
    Ok(Some(RawObject { text, ..object }))
}

fn decode_objects(kind: Kind, mut new: RawObject, old: Option<RawObject>) -> Result<Objects, Undecodable> {
    let has_stored_operation =
        old.as_ref().is_some_and(|old| old.operation.map(RawValue::get) == new.operation.map(RawValue::get));
    let new =
        if has_stored_operation { new.decode_past_operation(kind, None) } else { new.decode(kind, None) };
    let old = old.map(|mut old| old.decode_past_operation(kind, new.as_ref().ok()));
    match (new, old) {
        // A write that mends an undecodable object is reviewed like a creation.
        (Ok(new), old) => Ok(Objects { new, old: old.and_then(Result::ok) }),
        (Err(Undecodable::Field(path)), Some(Err(_))) => Err(Undecodable::AsBefore(path)),
        (Err(_), Some(Err(_))) => Err(Undecodable::AsBefore("spec".to_owned())),
        (Err(undecodable), _) => Err(undecodable),
    }
}

impl RawObject<'_> {
    /// `other` is another version of the object, whose spec is reused if it has the same text.
    fn decode(&mut self, kind: Kind, other: Option<&Object>) -> Result<Object, Undecodable> {
        if self.is_other_type {
            return Err(Undecodable::Field(".".to_owned()));
        }
        if bulk::are_too_bulky(self.spec, self.operation) {
            return Err(Undecodable::TooBulky);
        }
        let from_parts =
            |metadata| Object::from_parts(kind, self.text, metadata, self.spec, self.operation, other).ok();
        let metadata =
            self.built_metadata.take().or_else(|| serde_json::from_str(self.metadata.unwrap_or("{}")).ok());
        let Some(object) = metadata.and_then(from_parts) else {
            return self.decode_as_manifest(kind);
        };
        if self.members.len() <= MAX_MEMBERS {
            object.note_members(std::mem::take(&mut self.members));
        }
        Ok(object)
    }

    /// The same for an object with the stored `operation`, which may never have been reviewed. If that cannot be decoded it
    /// counts as empty, so that it neither excuses a write nor keeps the controller from ending the sync.
    fn decode_past_operation(&mut self, kind: Kind, other: Option<&Object>) -> Result<Object, Undecodable> {
        self.decode(kind, other).or_else(|undecodable| {
            self.operation = Some(self.operation.and(serde_json::from_str("{}").ok()).ok_or(undecodable)?);
            self.decode(kind, other)
        })
    }

    /// The slow way, which drops nulls and names the field that has the wrong type. A server-side apply can send them.
    fn decode_as_manifest(&self, kind: Kind) -> Result<Object, Undecodable> {
        let mut manifest = Map::new();
        let [spec, operation] = [self.spec, self.operation].map(|raw| raw.map(RawValue::get));
        for (key, text) in [("metadata", self.metadata), ("spec", spec), ("operation", operation)] {
            let Some(text) = text else { continue };
            // The text is valid JSON, so only its depth, or a number beyond a float, can stop this.
            let value = serde_json::from_str(text).map_err(|_| Undecodable::TooDeep)?;
            manifest.insert(key.to_owned(), value);
        }
        let parts = Object::from_manifest(kind, Value::Object(manifest))
            .map_err(|error| Undecodable::Field(error.path().to_string()))?;
        let others =
            self.members.iter().filter_map(|(name, place)| Some((&**name, self.text.get(place.clone())?)));
        let members: BTreeMap<_, _> =
            others.chain(parts.members().filter(|(name, _)| *name != "operation")).collect();
        let members: Vec<_> =
            members.iter().map(|(name, text)| format!("{}:{text}", Value::from(*name))).collect();
        Ok(parts.with_json(format!("{{{}}}", members.join(","))))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn update(kind: Kind, new: &str, old: &str) -> String {
        let kind = json!({"group": "argoproj.io", "kind": kind.name()});
        format!(
            r#"{{"request":{{"object":{new},"oldObject":{old},"uid":"1","kind":{kind},"operation":"UPDATE"}}}}"#
        )
    }

    fn objects(kind: Kind, new: &str, old: &str) -> Result<Objects, Undecodable> {
        Request::decode(update(kind, new, old).as_bytes()).unwrap().objects.unwrap()
    }

    fn raw_spec(object: &Object) -> &str {
        object.raw_spec().unwrap().get()
    }

    #[test]
    fn each_version_of_every_kind_keeps_its_own_raw_spec_and_metadata() {
        let object = |name, spec| format!(r#"{{"metadata":{{"name":"{name}"}},"spec":{spec}}}"#);
        let spec = r#"{"unmodelled":1}"#;
        for kind in Kind::ALL {
            for old_spec in [spec, r#"{"unmodelled":2}"#] {
                let Objects { new, old } =
                    objects(kind, &object("new", spec), &object("old", old_spec)).unwrap();
                let old = old.unwrap();
                assert_eq!((new.metadata().name.as_str(), raw_spec(&new)), ("new", spec));
                assert_eq!((old.metadata().name.as_str(), raw_spec(&old)), ("old", old_spec));
            }
        }
    }

    #[test]
    fn an_unchanged_spec_does_not_bring_the_new_operation_with_it() {
        let (new, old) = (r#"{"spec":{"project":"a"},"operation":{}}"#, r#"{"spec":{"project":"a"}}"#);
        let old = objects(Kind::Application, new, old).unwrap().old.unwrap();
        assert_eq!((old.project_name(), &old.as_application().unwrap().operation), ("a", &None));
    }

    #[test]
    fn nulls_are_dropped_as_the_api_server_drops_them() {
        let new = r#"{"metadata":{"labels":null},"spec":{"sources":null,"project":"a"},"status":{"a":1}}"#;
        let new = objects(Kind::Application, new, "null").unwrap().new;
        assert_eq!((new.project_name(), raw_spec(&new)), ("a", r#"{"project":"a"}"#));
        assert_eq!(new.json(), Some(r#"{"metadata":{},"spec":{"project":"a"},"status":{"a":1}}"#));
    }

    #[test]
    fn an_object_beyond_a_limit_is_blamed_only_if_the_stored_one_was_within_it() {
        let deep = format!(r#"{{"spec":{{"sourceHydrator":{}{}}}}}"#, "[".repeat(200), "]".repeat(200));
        let bulky = json!({"spec": {"sources": vec![json!({}); bulk::MAX_PARTS]}}).to_string();
        for (beyond, cause) in [(deep, Undecodable::TooDeep), (bulky, Undecodable::TooBulky)] {
            assert_eq!(objects(Kind::Application, &beyond, "{}").err(), Some(cause));
            let unchanged = objects(Kind::Application, &beyond, &beyond);
            assert_eq!(unchanged.err(), Some(Undecodable::AsBefore("spec".to_owned())));
            assert!(objects(Kind::Application, "{}", &beyond).unwrap().old.is_none());
        }
    }

    #[test]
    fn the_status_is_the_stored_one_and_is_parsed_on_demand() {
        let object = |time| json!({"status": {"reconciledAt": time}}).to_string();
        let body = update(Kind::Application, &object("new"), &object("old"));
        let request = Request::decode(body.as_bytes()).unwrap();
        assert!(request.parsed_status.get().is_none());
        assert_eq!(request.status().get().unwrap().reconciled_at, "old");
    }
}
