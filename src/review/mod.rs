//! The ways into the core: [`validate`] gives findings, [`mutate`] a patch, and [`reconcile()`] the actions for an
//! object that is already stored. The webhook, the controller, `check` and `scan` all come through here.

mod admit;
mod claims;
mod drift;
pub(crate) mod examples;
pub mod forecast;
mod generated;
pub mod guard;
mod judged;
mod mistakes;
pub mod mutation;
pub mod reconcile;
pub mod rendering;
mod stake;
mod survey;
mod syncs;
pub mod update;
mod validate;
mod writer;

use jiff::Timestamp;

pub use admit::{BOOKKEEPING_ANNOTATIONS, Decision, Treatment, admit, own_annotations};
pub use judged::{Judged, Verdict};
pub use mutation::mutate;
pub use reconcile::reconcile;
pub use survey::{survey, surveyed};
pub use syncs::remove_forbidden;
pub use validate::{Review, edits, findings, review, skipped, validate};
pub use writer::Writer;

use crate::argo::Version;
use crate::input::{Change, Environment, Facts};
use crate::policy::Policy;

/// Everything outside the object that a review may depend on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub policy: &'a Policy,
    pub facts: &'a Facts,
    pub now: Timestamp,
}

impl Context<'_> {
    /// Argo CD's release: the one that the policy names, or else the one that was found.
    pub(crate) fn argocd_version(self) -> Option<Version> {
        self.policy.argocd.version.or(self.facts.installed.version())
    }
}

impl<'a> From<Context<'a>> for Environment<'a> {
    fn from(context @ Context { policy, facts, now }: Context<'a>) -> Self {
        Self {
            facts,
            settings: &facts.settings,
            is_foreign: false,
            catalogue: &policy.catalogue,
            data_kinds: &policy.data_kinds,
            argocd_namespace: &policy.argocd.namespace,
            argocd_version: context.argocd_version(),
            server_side_diff: policy.argocd.server_side_diff,
            now,
        }
    }
}
