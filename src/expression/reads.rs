//! Works out which parts of its variables an expression can reach. Their values tell an old finding from a new one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cel::IdedExpr;
use cel::common::ast::operators::{IN, INDEX, OPT_INDEX, OPT_SELECT};
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue};
use serde_json::value::RawValue;

use super::VARIABLES;
use super::json::Text;

/// What is read of one value. With nothing set, it matters only whether the value is there.
#[derive(Debug, Default)]
pub(super) struct Reads {
    whole: bool,
    fields: BTreeMap<String, Reads>,
    /// If it is a list: what is read of each entry.
    items: Option<Box<Reads>>,
}

/// A variable and the keys below it. `None` stands for each entry of a list.
type Path = Vec<Option<String>>;

#[derive(Default)]
struct Walk {
    reads: Reads,
    last_field: Vec<String>,
    /// The variables of the enclosing loops, each with its path if it has one.
    loops: Vec<(String, Option<Path>)>,
}

impl Reads {
    /// Its fields are the variables. Also gives the last field that the expression names in the new object.
    pub(super) fn of(tree: &IdedExpr) -> (Self, Vec<String>) {
        let mut walk = Walk::default();
        walk.value(tree);
        (walk.reads, walk.last_field)
    }

    pub(super) fn has(&self, field: &str) -> bool {
        self.fields.contains_key(field)
    }

    /// Adds the scalars that are read of one field, whose JSON is `text`.
    pub(super) fn values_of_field(&self, name: &str, text: &str, path: &str, values: &mut BTreeSet<String>) {
        if let Some(reads) = self.fields.get(name) {
            reads.values(text, &format!("{path}.{name}"), false, values);
        }
    }

    /// With `in_whole`, the text is an entry of a list that is used whole.
    fn values(&self, text: &str, path: &str, in_whole: bool, values: &mut BTreeSet<String>) {
        let nothing = Self::default();
        if text.starts_with('{') {
            let fields: Option<HashMap<Text, &RawValue>> =
                if self.fields.is_empty() { None } else { serde_json::from_str(text).ok() };
            for (Text(name), field) in fields.into_iter().flatten() {
                self.values_of_field(&name, field.get(), path, values);
            }
        } else if text.starts_with('[') {
            if self.whole || self.items.is_some() {
                for item in serde_json::from_str::<Vec<&RawValue>>(text).unwrap_or_default() {
                    self.items.as_deref().unwrap_or(&nothing).values(item.get(), path, self.whole, values);
                }
            }
        } else if (self.whole || in_whole) && !text.is_empty() {
            values.insert(format!("{path}={text}"));
        }
    }
}

impl Walk {
    /// Notes that all of an expression's value is used.
    fn value(&mut self, tree: &IdedExpr) {
        if let Some(path) = self.path(tree) {
            self.at(&path).whole = true;
        }
    }

    fn at(&mut self, path: &Path) -> &mut Reads {
        if !matches!(path.first(), Some(Some(variable)) if ["request", "oldObject", "appProject"].contains(&&**variable))
        {
            self.last_field = path.iter().map_while(Clone::clone).collect();
        }
        path.iter().fold(&mut self.reads, |reads, step| match step {
            Some(key) => reads.fields.entry(key.clone()).or_default(),
            None => reads.items.get_or_insert_default(),
        })
    }

    /// The part of a variable that an expression stands for. For any other expression, notes what it reads.
    fn path(&mut self, tree: &IdedExpr) -> Option<Path> {
        match &tree.expr {
            Expr::Ident(name) => {
                return match self.loops.iter().rfind(|(variable, _)| variable == name) {
                    Some((_, path)) => path.clone(),
                    None => VARIABLES.contains(&name.as_str()).then(|| vec![Some(name.clone())]),
                };
            }
            Expr::Select(select) => {
                let path = below(self.path(&select.operand)?, Some(&select.field));
                if !select.test {
                    return Some(path);
                }
                self.at(&path);
            }
            Expr::Call(call) => return self.call(call),
            Expr::Comprehension(each) => {
                // A macro such as `optMap` binds a name to the first value of the result.
                let (outer, bound) = (self.loops.len(), self.path(&each.accu_init));
                let entry = self.path(&each.iter_range).map(|range| below(range, None));
                bound.iter().chain(&entry).for_each(|path| _ = self.at(path));
                self.loops.extend([(each.accu_var.clone(), bound), (each.iter_var.clone(), None)]);
                self.loops.push((each.iter_var2.as_ref().unwrap_or(&each.iter_var).clone(), entry));
                self.value(&each.loop_step);
                self.value(&each.result);
                self.loops.truncate(outer);
            }
            Expr::List(list) => list.elements.iter().for_each(|element| self.value(element)),
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.value(&entry.key);
                        self.value(&entry.value);
                    }
                }
            }
            Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
        None
    }

    fn call(&mut self, call: &CallExpr) -> Option<Path> {
        match (call.func_name.as_str(), call.target.as_deref(), call.args.as_slice()) {
            (INDEX | OPT_INDEX | OPT_SELECT, None, [map, key]) if text(key).is_some() => {
                return Some(below(self.path(map)?, text(key)));
            }
            ("orValue" | "value", Some(optional), default) => {
                default.iter().for_each(|default| self.value(default));
                return self.path(optional);
            }
            ("hasValue", Some(optional), []) => {
                let path = self.path(optional)?;
                self.at(&path);
            }
            (IN, None, [member, within]) => {
                self.value(member);
                let within = self.path(within)?;
                self.at(&below(within.clone(), None)).whole = true;
                self.at(&text(member).into_iter().fold(within, |map, key| below(map, Some(key))));
            }
            (_, target, arguments) => target.into_iter().chain(arguments).for_each(|part| self.value(part)),
        }
        None
    }
}

fn below(mut path: Path, key: Option<&str>) -> Path {
    path.push(key.map(str::to_owned));
    path
}

/// The text of a string literal.
pub(super) fn text(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}
