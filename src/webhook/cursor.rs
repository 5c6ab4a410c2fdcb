//! Walks the members of JSON objects and leaves their values to serde. Unlike a derived reader, it can step over
//! a value that it has seen before, such as the unchanged status that makes up most of an update.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// Every method gives `None` for text that it does not expect, valid or not.
pub struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    /// Reads a text that is one object and nothing else.
    pub fn document(text: &'a str, member: impl FnMut(&mut Self, &'a str) -> Option<()>) -> Option<()> {
        let mut cursor = Self(text);
        cursor.object(member)?;
        cursor.skip_space().is_empty().then_some(())
    }

    /// `member` gets each key and must consume its value.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &'a str) -> Option<()>) -> Option<()> {
        self.take("{")?;
        if self.take("}").is_some() {
            return Some(());
        }
        loop {
            let key = self.value()?;
            self.take(":")?;
            member(self, key)?;
            if self.take(",").is_none() {
                return self.take("}");
            }
        }
    }

    pub fn value<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next()?.ok()?;
        self.0 = self.0.get(values.byte_offset()..)?;
        Some(value)
    }

    pub fn skip(&mut self) -> Option<()> {
        self.value::<IgnoredAny>().map(drop)
    }

    pub fn take_null(&mut self) -> bool {
        self.take("null").is_some()
    }

    /// The next value as text, at the cost of a comparison if it is the same as `likely`.
    pub fn raw(&mut self, likely: Option<&'a RawValue>) -> Option<&'a RawValue> {
        // An object ends where its text does; a number might go on.
        let repeated =
            likely.filter(|likely| likely.get().starts_with('{') && self.take(likely.get()).is_some());
        repeated.or_else(|| self.value())
    }

    fn take(&mut self, text: &str) -> Option<()> {
        self.0 = self.skip_space().strip_prefix(text)?;
        Some(())
    }

    fn skip_space(&self) -> &'a str {
        self.0.trim_start_matches([' ', '\t', '\r', '\n'])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(text: &str) -> Option<Vec<&str>> {
        let mut values: Vec<&RawValue> = Vec::new();
        Cursor::document(text, |cursor, _| {
            cursor.raw(values.last().copied()).map(|value| values.push(value))
        })?;
        Some(values.into_iter().map(RawValue::get).collect())
    }

    #[test]
    fn a_value_that_only_begins_like_the_last_is_read_whole() {
        let text = r#" {"a": {"x":1}, "b":{"x":1} ,"c":{"x":1,"y":2},"d":1,"e":12} "#;
        assert_eq!(members(text).unwrap(), [r#"{"x":1}"#, r#"{"x":1}"#, r#"{"x":1,"y":2}"#, "1", "12"]);
    }

    #[test]
    fn invalid_json_is_not_accepted() {
        for text in ["", "{", r#"{"a":1,}"#, r#"{"a" 1}"#, r#"{"a":1}x"#, r#"{"a":{},"b":{}}}"#, "{1:2}"] {
            assert_eq!(members(text), None, "{text}");
        }
    }
}
