//! An object as JSON text, with the fields that syncguard's types leave out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// The names of an object's top-level fields, and where their values are in its text.
pub(crate) type Members = Vec<(Box<str>, Range<usize>)>;

/// The object as it was read. It does not follow later edits of the typed view, and an object that was made in
/// code has no text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Raw {
    pub(super) spec: Option<Box<RawValue>>,
    /// All of it, with the status.
    pub(super) object: Option<Box<str>>,
    pub(super) members: OnceLock<Members>,
}

impl Raw {
    pub(super) fn new(spec: Option<Box<RawValue>>, object: Option<Box<str>>) -> Self {
        Self { spec, object, members: OnceLock::new() }
    }

    pub(super) fn whole_spec(&self) -> Option<Value> {
        serde_json::from_str(self.spec.as_deref()?.get()).ok()
    }

    pub(super) fn member(&self, name: &str) -> Option<&str> {
        self.members().filter(|(it, _)| *it == name).last().map(|(_, value)| value)
    }

    /// The top-level fields as JSON. Finding them takes a pass over the whole text, so that is done once.
    pub(super) fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        let text = self.object.as_deref().unwrap_or_default();
        let members = self.members.get_or_init(|| {
            let found: BTreeMap<Box<str>, &RawValue> = serde_json::from_str(text).unwrap_or_default();
            let place = |value: &str| {
                let start = value.as_ptr().addr() - text.as_ptr().addr();
                start..start + value.len()
            };
            found.into_iter().map(|(name, value)| (name, place(value.get()))).collect()
        });
        members.iter().filter_map(|(name, place)| Some((&**name, text.get(place.clone())?)))
    }
}

/// One field of a JSON map. The others are not parsed: a tenant can nest the status or `managedFields` deeper than a parser
/// goes, and that must not change an answer.
pub(crate) fn member<'a>(map: &'a str, name: &str) -> Option<&'a str> {
    Some(serde_json::from_str::<BTreeMap<String, &RawValue>>(map).ok()?.get(name)?.get())
}

/// A JSON map with one field set or removed. As in [`member`], the others are not parsed.
pub(super) fn with_member(
    map: &str,
    name: &str,
    value: Option<&RawValue>,
) -> serde_json::Result<Box<RawValue>> {
    let mut members: BTreeMap<String, &RawValue> = serde_json::from_str(map)?;
    members.remove(name);
    members.extend(value.map(|value| (name.to_owned(), value)));
    to_raw_value(&members)
}

/// Compares the text of the specs. The API server sorts keys, so two from it are equal exactly if their values are.
impl PartialEq for Raw {
    fn eq(&self, other: &Self) -> bool {
        self.spec.as_deref().map(RawValue::get) == other.spec.as_deref().map(RawValue::get)
    }
}
