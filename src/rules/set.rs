//! The rules in force, as a value.

use std::sync::Arc;

use super::{Annotated, App, Check, CustomRule, Finding, Findings, Project, Rule, Set, Severity, custom};
use crate::argo::Object;
use crate::hold::Analysis;
use crate::input::{Change, Environment};

/// Every rule that a policy can name, with the severity that it gives each before overrides and the mode.
#[derive(Clone, Debug)]
pub struct RuleSet {
    /// In the order in which findings are reported, each with the severity that the policy chose, if it chose one.
    rules: Vec<(&'static Rule, Option<Severity>)>,
    /// The expressions of the last of those.
    custom: Arc<[CustomRule]>,
}

impl Default for RuleSet {
    /// The built-in rules at their default severities.
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl RuleSet {
    /// The built-in rules and then these, at their default severities.
    pub fn new(custom: Vec<CustomRule>) -> Self {
        let rules = super::built_in().chain(custom.iter().map(|custom| custom.rule));
        Self { rules: rules.map(|rule| (rule, None)).collect(), custom: custom.into() }
    }

    pub fn custom(&self) -> &[CustomRule] {
        &self.custom
    }

    /// Whether the rule says what a company wants, and not what Argo CD needs: it is a custom rule or a house rule.
    pub(crate) fn is_own(&self, rule: &Rule) -> bool {
        let mut own = super::house::RULES.iter().copied().chain(self.custom.iter().map(|custom| custom.rule));
        own.any(|own| own.id == rule.id)
    }

    /// The severities that the policy has given to any rule, its custom ones included.
    pub(crate) fn chosen_severities(&self) -> impl Iterator<Item = (&str, Severity)> {
        let (built_in, own) = self.rules.split_at(self.rules.len() - self.custom.len());
        let own = own.iter().map(|(rule, chosen)| (rule.id, chosen.unwrap_or(rule.default)));
        built_in.iter().filter_map(|(rule, chosen)| Some((rule.id, (*chosen)?))).chain(own)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static Rule> {
        self.rules.iter().map(|(rule, _)| *rule)
    }

    pub fn get(&self, id: &str) -> Option<&'static Rule> {
        self.iter().find(|rule| rule.id == id)
    }

    pub fn severity(&self, rule: &Rule) -> Severity {
        let entry = self.rules.iter().find(|(known, _)| known.id == rule.id);
        entry.map_or(Severity::Off, |(rule, chosen)| chosen.unwrap_or(rule.default))
    }

    /// The rule's severity if the policy sets it, even to its default.
    pub(crate) fn chosen_severity(&self, rule: &Rule) -> Option<Severity> {
        self.rules.iter().find(|(known, _)| known.id == rule.id)?.1
    }

    /// The same rules, with the severities that `chosen` gives by id.
    pub fn with_severities(mut self, chosen: impl Fn(&str) -> Option<Severity>) -> Self {
        for (rule, severity) in &mut self.rules {
            *severity = chosen(rule.id).or(*severity);
        }
        self
    }

    /// Whether a custom rule reads `appProject`, and so any field of a project.
    pub(crate) fn reads_project(&self) -> bool {
        self.custom().iter().any(CustomRule::reads_project)
    }

    /// Whether it is a custom rule about a write, and not about an object.
    pub(crate) fn needs_request(&self, rule: &Rule) -> bool {
        self.custom().iter().any(|custom| custom.rule.id == rule.id && custom.needs_request())
    }

    /// Whether it is a custom rule about the sync request itself.
    pub(crate) fn reads_operation(&self, rule: &Rule) -> bool {
        self.custom().iter().any(|custom| custom.rule.id == rule.id && custom.reads_operation())
    }

    /// Runs the rules that `wanted` picks, given each with its severity. `charts` is the analysis of `change`, which
    /// an AppProject does not have.
    pub fn run<'a>(
        &self,
        change: Change<'a>,
        charts: Option<&'a Analysis<'a>>,
        environment: Environment<'a>,
        wanted: impl Fn(&Rule, Severity) -> bool,
    ) -> Vec<Finding> {
        let app = charts.map(|charts| App::new(change, charts));
        let set = Set::of(change, environment);
        let mut found = Vec::new();
        let is_wanted =
            |(rule, chosen): &(&Rule, Option<Severity>)| wanted(rule, chosen.unwrap_or(rule.default));
        let (built_in, own) = self.rules.split_at(self.rules.len() - self.custom.len());
        for (rule, _) in built_in.iter().filter(|entry| is_wanted(entry)) {
            let findings = &mut Findings::new(rule, &mut found);
            for check in rule.checks {
                match (check, change.object, &app, change.deleting) {
                    (Check::App(check), _, Some(app), false) => check(app, findings),
                    (Check::Set(check), _, _, false) => set.iter().for_each(|set| check(set, findings)),
                    (Check::Annotations(check), object, _, false) => {
                        check(&Annotated { metadata: object.metadata(), is_template: false }, findings);
                        if let Object::ApplicationSet(set) = object {
                            check(
                                &Annotated { metadata: &set.spec.template.metadata, is_template: true },
                                findings,
                            );
                        }
                    }
                    (Check::Project(check), Object::AppProject(project), _, false)
                    | (Check::ProjectDeletion(check), Object::AppProject(project), _, true) => {
                        check(&Project::new(project, change, environment), findings);
                    }
                    _ => {}
                }
            }
        }
        let own =
            own.iter().zip(self.custom()).filter(|(entry, _)| is_wanted(entry)).map(|(_, custom)| custom);
        found.append(&mut custom::run(own, change, charts, environment));
        found
    }
}
