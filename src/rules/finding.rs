//! Findings are data. Their paths are symbolic and become line numbers only where there is a file.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rule;
use crate::text;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Off,
    Audit,
    Warn,
    Deny,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Audit => "audit",
            Self::Warn => "warn",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub path: FieldPath,
    /// The offending value. It tells an old finding from a new one, wherever it moves in a list, and is
    /// never shown.
    pub value: String,
    /// What will go wrong. Users' text in it has been through [`text::quoted`].
    pub problem: String,
    pub fix: String,
    /// We cannot be sure of the harm, so no policy can make this a denial.
    pub doubtful: bool,
}

impl Finding {
    pub fn identity(&self) -> (&'static str, &str) {
        (self.rule.id, &self.value)
    }

    pub fn doubtful_if(&mut self, doubtful: bool) {
        self.doubtful |= doubtful;
    }
}

/// Collects the findings of one rule.
pub struct Findings<'a> {
    rule: &'static Rule,
    all: &'a mut Vec<Finding>,
    counts: BTreeMap<(&'static str, bool), usize>,
}

impl<'a> Findings<'a> {
    pub fn new(rule: &'static Rule, all: &'a mut Vec<Finding>) -> Self {
        Self { rule, all, counts: BTreeMap::new() }
    }

    pub fn add(
        &mut self,
        path: FieldPath,
        value: impl Into<String>,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) -> &mut Finding {
        let (value, problem, fix) = (value.into(), problem.into(), fix.into());
        self.all.push_mut(Finding { rule: self.rule, path, value, problem, fix, doubtful: false })
    }

    /// For a fault in an entry that has no lasting identity, such as a source. It is known by how many of its
    /// kind came before it, so the entry may move or change, and only one fault more than before is new.
    pub fn add_counted(
        &mut self,
        path: FieldPath,
        fault: &'static str,
        doubtful: bool,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) {
        let count = self.counts.entry((fault, doubtful)).or_default();
        *count += 1;
        let value = format!("{fault} {doubtful} {count}");
        self.add(path, value, problem, fix).doubtful_if(doubtful);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldPath(pub Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Key(Cow<'static, str>),
    Index(usize),
}

impl FieldPath {
    pub fn new(dotted: &'static str) -> Self {
        Self::default().field(dotted)
    }

    /// Appends fixed field names, such as `helm.values`.
    pub fn field(mut self, dotted: &'static str) -> Self {
        self.0
            .extend(dotted.split('.').filter(|name| !name.is_empty()).map(|name| Segment::Key(name.into())));
        self
    }

    /// Appends one map key, which may hold dots.
    pub fn key(mut self, key: &str) -> Self {
        self.0.push(Segment::Key(key.to_owned().into()));
        self
    }

    pub fn index(mut self, index: usize) -> Self {
        self.0.push(Segment::Index(index));
        self
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if !key.is_empty() && key.bytes().all(|b| b.is_ascii_alphanumeric()) => {
                    write!(f, "{}{}", if position == 0 { "" } else { "." }, text::shortened(key, 253))?;
                }
                Segment::Key(key) => write!(f, "[{:?}]", text::shortened(key, 253))?,
            }
        }
        Ok(())
    }
}

impl From<&serde_path_to_error::Path> for FieldPath {
    fn from(path: &serde_path_to_error::Path) -> Self {
        path.iter().fold(Self::default(), |path, segment| match segment {
            serde_path_to_error::Segment::Seq { index } => path.index(*index),
            serde_path_to_error::Segment::Map { key } => path.key(key),
            _ => path,
        })
    }
}
