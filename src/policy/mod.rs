//! The configuration: modes, severities, overrides and exemptions.

use jiff::Timestamp;
use serde::Serialize;

use crate::argo::{Object, Version};
use crate::patterns::Catalogue;
use crate::rules::{Rule, Severity};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub mode: Mode,
    pub mutation: Mutation,
    pub argocd: ArgoCd,
    pub renewal: Renewal,
    /// The built-in patterns and the configuration's own.
    pub catalogue: Catalogue,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
    /// Nothing is denied, warned about or changed.
    Audit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mutation {
    #[default]
    On,
    /// Adds nothing new, keeps what was added, and says what to add.
    Advise,
    /// Adds nothing and takes back what was added.
    Off,
}

#[derive(Clone, Debug)]
pub struct ArgoCd {
    pub namespace: String,
    pub version: Option<Version>,
    /// The application controller's ServiceAccount, in `namespace`.
    pub controller_account: String,
    /// The controller runs with `--server-side-diff-enabled`.
    pub server_side_diff: bool,
}

impl Default for ArgoCd {
    fn default() -> Self {
        Self {
            namespace: "argocd".to_owned(),
            version: None,
            controller_account: "argocd-application-controller".to_owned(),
            server_side_diff: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Renewal {
    pub enabled: bool,
    pub before: jiff::SignedDuration,
}

impl Default for Renewal {
    fn default() -> Self {
        Self { enabled: true, before: jiff::SignedDuration::from_hours(30 * 24) }
    }
}

/// An exemption that was used.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Exemption {
    /// `policy` or `annotation`.
    pub source: &'static str,
    pub reason: String,
}

impl Policy {
    pub fn parse(_bytes: &[u8]) -> Result<Self, &'static str> {
        Err(" policy files are not in this build")
    }

    pub fn scope<'a>(&'a self, _object: &'a Object, _now: Timestamp) -> Scope<'a> {
        Scope { policy: self }
    }
}

/// The policy as it applies to one object.
pub struct Scope<'a> {
    policy: &'a Policy,
}

impl Scope<'_> {
    pub fn mode(&self) -> Mode {
        self.policy.mode
    }

    pub fn mutation(&self) -> Mutation {
        self.policy.mutation
    }

    /// The rule's severity here, after overrides and the mode.
    pub fn severity(&self, rule: &Rule) -> Severity {
        rule.default.min(match self.mode() {
            Mode::Enforce => Severity::Deny,
            Mode::Warn => Severity::Warn,
            Mode::Audit => Severity::Audit,
        })
    }

    pub fn exemption(&self, _rule: &Rule) -> Option<Exemption> {
        None
    }
}
