//! A YAML document as a tree that knows where each node was written.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StructureStyle};

use super::scalar;
use crate::rules::Segment;

/// Deeper than any real manifest, and shallow enough for a thread's stack.
const MAX_DEPTH: usize = 128;
/// Aliases may add this many bytes to a document, and twenty times its own length. Both limits keep the
/// work linear in the input.
const ALIAS_ALLOWANCE: usize = 1 << 20;
/// What a node weighs apart from its text.
const NODE_WEIGHT: usize = 8;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SyntaxError {
    pub line: usize,
    pub offset: usize,
    pub message: String,
}

impl SyntaxError {
    fn new(at: &Marker, message: impl Into<String>) -> Self {
        Self { line: at.line(), offset: at.byte_offset().unwrap_or_default(), message: message.into() }
    }
}

#[derive(Debug)]
pub struct Node<'a> {
    /// Bytes of the parsed text.
    pub span: Range<usize>,
    pub content: Content<'a>,
    /// An alias repeats this node elsewhere, or may.
    pub anchored: bool,
    weight: usize,
    depth: usize,
}

#[derive(Debug)]
pub enum Content<'a> {
    Scalar {
        text: Cow<'a, str>,
        plain: bool,
    },
    List {
        items: Vec<Rc<Node<'a>>>,
        flow: bool,
    },
    /// Keys and values alternate.
    Map {
        items: Vec<Rc<Node<'a>>>,
        flow: bool,
    },
    Alias(Rc<Node<'a>>),
}

impl<'a> Node<'a> {
    fn new(span: Range<usize>, content: Content<'a>, anchored: bool) -> Self {
        let (weight, depth) = match &content {
            Content::Scalar { text, .. } => (text.len(), 0),
            Content::Alias(target) => (target.weight, target.depth),
            Content::List { items, .. } | Content::Map { items, .. } => (
                items.iter().map(|item| item.weight).sum(),
                items.iter().map(|item| item.depth).max().unwrap_or_default() + 1,
            ),
        };
        Self { span, content, anchored, weight: weight + NODE_WEIGHT, depth }
    }

    /// The node itself, or the one that an alias stands for.
    pub fn resolved(&self) -> &Self {
        match &self.content {
            Content::Alias(target) => target,
            _ => self,
        }
    }

    /// A scalar as it was written, whatever its type.
    pub fn text(&self) -> Option<&str> {
        match &self.resolved().content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.typed() == Some(Value::Null)
    }

    fn typed(&self) -> Option<Value> {
        match &self.resolved().content {
            Content::Scalar { text, plain: true } => scalar::typed(text),
            _ => None,
        }
    }

    /// This node as the key of a JSON object.
    pub fn key(&self) -> Cow<'_, str> {
        self.typed().map_or(self.text().unwrap_or_default().into(), |value| value.to_string().into())
    }

    pub fn items(&self) -> &[Rc<Self>] {
        match &self.resolved().content {
            Content::List { items, .. } => items,
            _ => &[],
        }
    }

    /// The entries written in this map, with merge keys left as they are.
    pub fn own_entries(&self) -> impl DoubleEndedIterator<Item = (&Self, &Self)> {
        let items = match &self.resolved().content {
            Content::Map { items, .. } => items.as_slice(),
            _ => &[],
        };
        items.as_chunks().0.iter().map(|[key, value]| (&**key, &**value))
    }

    /// The entries of a map, merged ones included. Of two with one key the later counts, as in kubectl.
    pub fn entries(&self) -> Vec<(&Self, &Self)> {
        let mut entries = Vec::new();
        for (key, value) in self.own_entries() {
            if key.is_merge_key() {
                entries.extend(value.entries());
                entries.extend(value.items().iter().rev().flat_map(|map| map.entries()));
            } else {
                entries.push((key, value));
            }
        }
        entries
    }

    fn is_merge_key(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, plain: true } if text == "<<")
    }

    pub fn is_map(&self) -> bool {
        matches!(self.resolved().content, Content::Map { .. })
    }

    pub fn entry(&self, name: &str) -> Option<(&Self, &Self)> {
        self.entries().into_iter().rfind(|(key, _)| key.key() == name)
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        self.entry(name).map(|(_, value)| value)
    }

    /// One step down a path: the key, if this is a map, and the value.
    pub fn step(&self, segment: &Segment) -> Option<(Option<&Self>, &Self)> {
        match segment {
            Segment::Key(name) => self.entry(name).map(|(key, value)| (Some(key), value)),
            Segment::Index(index) => self.items().get(*index).map(|item| (None, &**item)),
        }
    }

    /// The text to point at for a path: a scalar with its key, the key of a collection, or the nearest
    /// parent of a field that is missing.
    pub fn locate(&self, path: &[Segment]) -> Range<usize> {
        let (mut key, mut node) = (None, self);
        for segment in path {
            let Some(next) = node.step(segment) else { break };
            (key, node) = next;
        }
        match (key, &node.content) {
            (Some(key), Content::Scalar { text, .. }) if !text.is_empty() => key.span.start..node.span.end,
            (Some(key), _) => key.span.clone(),
            (None, _) => node.span.clone(),
        }
    }

    pub fn value(&self) -> Value {
        match &self.content {
            Content::Scalar { text, .. } => self.typed().unwrap_or_else(|| text.as_ref().into()),
            Content::Alias(target) => target.value(),
            Content::List { items, .. } => items.iter().map(|item| item.value()).collect(),
            Content::Map { .. } => {
                self.entries().into_iter().map(|(key, value)| (key.key(), value.value())).collect()
            }
        }
    }

    /// What kubectl refuses in a map that is valid YAML.
    fn fault(&self) -> Option<&'static str> {
        self.own_entries().find_map(|(key, value)| {
            let merges_maps = || match &value.resolved().content {
                Content::List { items, .. } => items.iter().all(|item| item.is_map()),
                _ => value.is_map(),
            };
            if key.text().is_none() {
                Some("a key is a map or a list; put quotes around a value that starts with `{{`")
            } else {
                (key.is_merge_key() && !merges_maps()).then_some("`<<` needs a map or a list of maps")
            }
        })
    }
}

/// A collection whose end has not been read yet.
struct Open<'a> {
    start: usize,
    anchor: usize,
    flow: bool,
    items: Vec<Rc<Node<'a>>>,
}

/// The first document in `text`.
pub fn parse(text: &str) -> Result<Rc<Node<'_>>, SyntaxError> {
    let mut options = Options::default();
    options.block_scalar_eof_without_line_feed = true;
    let max_weight = ALIAS_ALLOWANCE + 20 * text.len();
    let mut aliased_weight = 0;
    let mut anchors: HashMap<usize, Rc<Node>> = HashMap::new();
    let mut open: Vec<Open> = Vec::new();
    let mut root = None;

    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| SyntaxError::new(error.marker(), error.info()))?;
        let refuse = |message: &str| SyntaxError::new(&span.start, message);
        let mut bytes = span.byte_range().unwrap_or_default();
        let (content, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let plain = match tag {
                    Some(tag) => matches!(tag.core_suffix(), Some("bool" | "int" | "float" | "null")),
                    None => style == ScalarStyle::Plain,
                };
                // The parser reports a missing value as `~`.
                let text = if plain && bytes.is_empty() { "".into() } else { text };
                (Content::Scalar { text, plain }, anchor)
            }
            Event::Alias(anchor) => {
                let target = anchors.get(&anchor).ok_or_else(|| refuse("an anchor contains itself"))?;
                aliased_weight += target.weight;
                if aliased_weight > max_weight {
                    return Err(refuse("aliases make the document too large"));
                }
                (Content::Alias(target.clone()), 0)
            }
            Event::SequenceStart(style, anchor, _) | Event::MappingStart(style, anchor, _) => {
                let flow = style == StructureStyle::Flow;
                open.push(Open { start: bytes.start, anchor, flow, items: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { start, anchor, flow, items }) = open.pop() else { continue };
                let last = items.iter().map(|item| item.span.end).max().filter(|_| !flow);
                bytes = start..last.unwrap_or(bytes.end);
                match event {
                    Event::SequenceEnd => (Content::List { items, flow }, anchor),
                    _ => (Content::Map { items, flow }, anchor),
                }
            }
            Event::DocumentEnd => break,
            _ => continue,
        };
        let node = Rc::new(Node::new(bytes, content, anchor != 0));
        if node.depth > MAX_DEPTH {
            return Err(refuse("the document is nested too deeply"));
        }
        if let Content::Map { .. } = node.content
            && let Some(fault) = node.fault()
        {
            return Err(refuse(fault));
        }
        if node.anchored {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.items.push(node),
            None => root = Some(node),
        }
    }
    Ok(root
        .unwrap_or_else(|| Rc::new(Node::new(0..0, Content::Scalar { text: "".into(), plain: true }, false))))
}
