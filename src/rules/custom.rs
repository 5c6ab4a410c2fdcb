//! The policy's own rules, each a CEL expression that is true for the objects that it admits.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{FieldPath, Finding, Rule, Severity};
use crate::argo::deployment::DeployedSources;
use crate::argo::sync_options::RESPECT;
use crate::argo::{AppProject, IgnoreRule, Kind, Object};
use crate::expression::{Expression, Failure, Json, Variables};
use crate::hold::record::ANNOTATION;
use crate::hold::{Analysis, Record, Respect};
use crate::input::{Change, Environment};

/// Stands in the problem of a finding whose expression has failed.
pub(crate) const NOT_EVALUATED: &str = "the rule could not be evaluated";

/// For judging each source alone.
const MAX_STEPS_BY_SOURCE: usize = 1_000_000;
/// What an evaluation costs apart from its loops and calls.
const STEPS_OF_AN_EVALUATION: usize = 1000;

/// One entry of `customRules`.
#[derive(Debug)]
pub struct CustomRule {
    pub rule: &'static Rule,
    kinds: Vec<Kind>,
    expression: Expression,
    fix: String,
}

/// What the policy says about a custom rule, in words.
pub(crate) struct Wording<'a> {
    pub id: &'a str,
    pub message: &'a str,
    pub fix: Option<&'a str>,
    pub link: Option<&'a str>,
}

impl CustomRule {
    pub(crate) fn new(
        wording: Wording,
        severity: Severity,
        kinds: Vec<Kind>,
        expression: Expression,
    ) -> Self {
        let Wording { id, message, fix, link } = wording;
        let fix = match (fix, link) {
            (Some(fix), Some(link)) => format!("{}; see {link}", fix.trim_end_matches('.')),
            (Some(fix), None) => fix.to_owned(),
            (None, Some(link)) => format!("see {link}"),
            (None, None) => "ask whoever keeps this cluster's syncguard policy".to_owned(),
        };
        let names = kinds.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(" or ");
        let skipped = match needs_request(&expression) {
            true => "It reads `request` or `oldObject`, so only the webhook runs it.\n\n",
            false => "",
        };
        let explanation = format!(
            "This is one of the policy's own rules. It admits an {names} if this is true:\n\n```\n{}\n```\n\n\
             {skipped}Fix: {fix}",
            expression.source().trim()
        );
        Self { rule: intern(id, severity, message, &explanation), kinds, expression, fix }
    }

    pub fn applies_to(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    /// Whether it judges a write and not an object, so that there is no verdict on a file or a stored object.
    pub fn needs_request(&self) -> bool {
        needs_request(&self.expression)
    }

    /// This goes by the text, as the chart must when it decides which requests to send.
    pub(super) fn reads_operation(&self) -> bool {
        self.expression.source().split("request.operation").any(|part| part.contains("operation"))
    }

    pub(super) fn reads_project(&self) -> bool {
        self.expression.reads("appProject")
    }

    /// The rule's finding, if it does not admit the change. An evaluation that fails does not admit.
    fn check(&self, subject: &Subject) -> Option<Finding> {
        let change = subject.change;
        let evaluate = |variables| self.expression.evaluate(variables, change.keep_going).result;
        let mut variables = subject.variables;
        let mut result = evaluate(variables);
        if result != Ok(true)
            && let Some([new, old]) = (subject.without_additions)()
        {
            variables[..2].copy_from_slice(&[Some(new), Some(old)]);
            result = evaluate(variables);
        }
        let problem = match &result {
            Ok(true) => return None,
            Ok(false) => self.rule.summary.to_owned(),
            Err(failure) => {
                let message = self.rule.summary.trim_end_matches('.');
                format!("{message} ({NOT_EVALUATED}, since {failure})")
            }
        };
        let mut finding =
            Finding::new(self.rule, self.path(subject), String::new(), problem, self.fix.clone());
        finding.lacks_project = result == Err(Failure::NoProject);
        // Only the write of an Application must answer for that, or its writer could create the project afterwards.
        finding.silent =
            finding.lacks_project && (change.request.is_none() || change.object.kind() != Kind::Application);
        finding.always_new =
            self.needs_request() || !matches!(result, Ok(_) | Err(Failure::Error(_) | Failure::NotBoolean));
        if !finding.always_new {
            let by_source =
                self.expression.reads("sources").then(|| self.values_by_source(variables, change));
            finding.read = by_source.flatten().unwrap_or_else(|| self.expression.values(variables));
            finding.read.extend(self.reads_project().then(|| change.object.project_name().into()));
        }
        Some(finding)
    }

    /// What it reads, but of `sources` only those that it refuses by themselves, with repeats numbered. So one more such
    /// source is a new finding, and an edit of any other is none. `None` if it refuses none alone, or that costs too much
    /// to tell.
    fn values_by_source(&self, variables: Variables, change: Change) -> Option<BTreeSet<String>> {
        let [object, old, request, sources, project, app_project] = variables;
        let (mut counts, mut steps) = (BTreeMap::<String, usize>::new(), 0);
        for source in serde_json::from_str::<Vec<&RawValue>>(sources?.text()).ok()? {
            let alone = format!("[{}]", source.get());
            let alone = Some(&Json::new(&alone));
            let evaluation = self
                .expression
                .evaluate([object, old, request, alone, project, app_project], change.keep_going);
            steps += evaluation.steps + STEPS_OF_AN_EVALUATION;
            if steps > MAX_STEPS_BY_SOURCE {
                return None;
            }
            if evaluation.result != Ok(true) {
                // The empty text counts a source that is refused for what it lacks.
                let values = self.expression.values([None, None, None, alone, None, None]);
                values
                    .into_iter()
                    .chain([String::new()])
                    .for_each(|value| *counts.entry(value).or_default() += 1);
            }
        }
        let numbered =
            counts.iter().flat_map(|(value, count)| (0..*count).map(move |nth| format!("{nth} {value}")));
        let others = || self.expression.values([object, old, request, None, project, app_project]);
        (!counts.is_empty()).then(|| numbered.chain(others()).collect())
    }

    fn path(&self, subject: &Subject) -> FieldPath {
        let kind = subject.change.object.kind();
        let spec = FieldPath::new(if kind == Kind::ApplicationSet { "spec.template.spec" } else { "spec" });
        match self.expression.last_field() {
            [variable, keys @ ..] if variable == "object" && !keys.is_empty() => {
                keys.iter().fold(FieldPath::default(), |path, key| path.key(key))
            }
            _ if kind == Kind::AppProject => spec,
            [variable, ..] if variable == "project" => spec.field("project"),
            [variable, ..] if variable == "sources" => spec.field(subject.sources_field),
            _ => FieldPath::new("spec"),
        }
    }
}

fn needs_request(expression: &Expression) -> bool {
    expression.reads("request") || expression.reads("oldObject")
}

/// Findings and metrics refer to their rule for longer than a policy is in force, so a rule's description is never
/// freed. Each is kept once, however often the policy is read.
fn intern(id: &str, default: Severity, summary: &str, explanation: &str) -> &'static Rule {
    type Key = (&'static str, Severity, &'static str, &'static str);
    static RULES: Mutex<BTreeMap<Key, &'static Rule>> = Mutex::new(BTreeMap::new());

    let mut rules = RULES.lock().unwrap_or_else(PoisonError::into_inner);
    let known: &BTreeMap<(&str, Severity, &str, &str), &'static Rule> = &rules;
    if let Some(rule) = known.get(&(id, default, summary, explanation)) {
        return rule;
    }
    let [id, summary, explanation] = [id, summary, explanation].map(|text| &*text.to_owned().leak());
    let rule =
        Box::leak(Box::new(Rule { id, default, summary, explanation, bad: "", good: "", checks: &[] }));
    rules.insert((id, default, summary, explanation), rule);
    rule
}

/// Runs custom rules on one change.
pub(super) fn run<'r>(
    rules: impl Iterator<Item = &'r CustomRule>,
    change: Change,
    charts: Option<&Analysis>,
    environment: Environment,
) -> Vec<Finding> {
    let can_run = |rule: &&CustomRule| {
        rule.applies_to(change.object.kind()) && (change.request.is_some() || !rule.needs_request())
    };
    let mut rules = rules.filter(can_run).peekable();
    // A missing field is no fault in a fragment, and an expression cannot say which fields it would miss.
    let Some(new) =
        change.object.json().filter(|_| rules.peek().is_some() && !change.deleting && !change.fragment)
    else {
        return Vec::new();
    };
    let old = change.old.and_then(Object::json).unwrap_or("null");
    let sources = DeployedSources::of(change.object);
    let project = Value::from(change.object.project_name()).to_string();
    let app_project = match change.object {
        Object::AppProject(_) => Some(new),
        object => environment.facts.project(object.project_name()).and_then(AppProject::json),
    };
    let versions = [(Some(change.object), new), (change.old, old)].map(|(object, text)| match object {
        Some(object) if text != "null" => Json::with_fields(text, object.members()),
        _ => Json::new(text),
    });
    let others = [change.request.unwrap_or("null"), &sources.json, &project].map(Json::new);
    let app_project = app_project.map(Json::new);

    // Nothing is denied for what syncguard added, so a rule that fails is tried again without that.
    let stripped = LazyCell::new(|| {
        let old = change.old.and_then(|old| {
            without(old, &Analysis::of(Change { object: old, old: None, ..change }, environment)?)
        });
        [charts.and_then(|charts| without(change.object, charts)), old]
    });
    let bare = LazyCell::new(|| match &*stripped {
        [None, None] => None,
        [bare_new, bare_old] => {
            Some([bare_new.as_deref().unwrap_or(new), bare_old.as_deref().unwrap_or(old)].map(Json::new))
        }
    });
    let ([object, old], [request, sources_json, project]) =
        (versions.each_ref().map(Some), others.each_ref().map(Some));
    let subject = Subject {
        change,
        variables: [object, old, request, sources_json, project, app_project.as_ref()],
        sources_field: sources.field,
        without_additions: &|| bare.as_ref(),
    };
    rules.filter_map(|rule| rule.check(&subject)).collect()
}

/// A change, as custom rules see it.
struct Subject<'a> {
    change: Change<'a>,
    variables: Variables<'a>,
    /// The field of the spec that `sources` comes from.
    sources_field: &'static str,
    /// The new and the old object without what syncguard added to them, if it added anything.
    without_additions: &'a dyn Fn() -> Option<&'a [Json<'a>; 2]>,
}

/// An Application's JSON without its record and what that lists. `None` if it has no record.
fn without(object: &Object, charts: &Analysis) -> Option<String> {
    let app = object.as_application().filter(|app| app.metadata.annotation(ANNOTATION).is_some())?;
    let mut spec = app.whole_spec()?;
    remove_additions(&mut spec, charts.added());
    app.with_spec(&spec).ok()?.with_annotation(ANNOTATION, None).ok()?.json().map(str::to_owned)
}

/// Takes out of a spec the ignore rules and the sync option that a record lists.
pub(crate) fn remove_additions(spec: &mut Value, record: &Record) {
    if let Some(Value::Array(rules)) = spec.get_mut("ignoreDifferences").filter(|_| !record.rules.is_empty())
    {
        let ours: HashSet<_> = record.rules.iter().collect();
        rules.retain(|rule| !IgnoreRule::deserialize(rule).is_ok_and(|rule| ours.contains(&rule)));
        remove_if_empty(spec, "ignoreDifferences");
    }
    if let Some(policy) = spec.get_mut("syncPolicy").filter(|_| record.respect == Some(Respect::Spec))
        && let Some(Value::Array(options)) = policy.get_mut("syncOptions")
    {
        options.retain(|option| option != RESPECT);
        remove_if_empty(policy, "syncOptions");
    }
    remove_if_empty(spec, "syncPolicy");
}

fn remove_if_empty(map: &mut Value, key: &str) {
    if let Value::Object(fields) = map {
        fields.retain(|name, value| name != key || ![json!([]), json!({})].contains(value));
    }
}
