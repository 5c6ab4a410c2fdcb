//! Runs the rules and applies the policy to what they find.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;

use super::{Change, Context};
use crate::policy::{Exemption, Scope};
use crate::rules::{self, Finding, Severity};
use crate::text::one_line;

/// A finding and what the policy makes of it.
#[derive(Clone, Debug)]
pub struct Judged {
    pub finding: Finding,
    pub severity: Severity,
    /// The old object had it too, so it does not deny this write.
    pub preexisting: bool,
    /// Why the severity was lowered to `audit`.
    pub exemption: Option<Exemption>,
}

impl Judged {
    /// With `lenient`, the finding is at most a warning, as a doubtful one always is.
    pub fn new(finding: Finding, scope: &Scope, lenient: bool) -> Self {
        let exemption = scope.exemption(finding.rule);
        let ceiling = match exemption {
            Some(_) => Severity::Audit,
            None if finding.doubtful || lenient => Severity::Warn,
            None => Severity::Deny,
        };
        Self { severity: scope.severity(finding.rule).min(ceiling), finding, preexisting: false, exemption }
    }
}

impl fmt::Display for Judged {
    /// One line that a person can act on.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Finding { rule, path, problem, fix, .. } = &self.finding;
        let (problem, fix) =
            (one_line(problem.trim_end_matches('.')), one_line(fix.trim().trim_end_matches('.')));
        write!(f, "[{}] {path}: {problem}. Fix: {fix}.", rule.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Warn,
    Deny,
}

impl Verdict {
    pub fn of(findings: &[Judged]) -> Self {
        match findings.iter().map(|judged| judged.severity).max() {
            Some(Severity::Deny) => Self::Deny,
            Some(Severity::Warn) => Self::Warn,
            _ => Self::Allow,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Warn => "warn",
            Self::Deny => "deny",
        }
    }
}

/// Every finding that the policy has not switched off, in the order of the rules.
pub fn validate(change: Change, context: Context) -> Vec<Judged> {
    let scope = context.policy.scope(change.object, context.now);
    let mut judged: Vec<Judged> = rules::run(change, context, |rule| scope.severity(rule) != Severity::Off)
        .into_iter()
        .map(|finding| Judged::new(finding, &scope, change.deleting))
        .collect();
    forgive_old_findings(&mut judged, change, context);
    judged
}

/// An old fault must not block an unrelated release or a rollback.
fn forgive_old_findings(judged: &mut [Judged], change: Change, context: Context) {
    let Some(old) = change.old.filter(|_| !judged.is_empty()) else { return };
    let raised: HashSet<&str> = judged.iter().map(|judged| judged.finding.rule.id).collect();
    let before =
        rules::run(Change { object: old, old: None, ..change }, context, |rule| raised.contains(rule.id));
    let before: HashSet<_> = before.iter().map(Finding::identity).collect();
    for judged in judged.iter_mut().filter(|judged| before.contains(&judged.finding.identity())) {
        judged.preexisting = true;
        judged.severity = judged.severity.min(Severity::Warn);
    }
}
