//! (object, old object, policy, cluster facts) -> findings and patch. The webhook, `check` and `scan` all
//! come through here, so they cannot disagree.

mod admit;
mod facts;
pub mod loops;
pub mod mutation;
pub mod renewal;
pub mod upkeep;
mod validate;

use jiff::Timestamp;

pub use admit::{Writer, is_always_allowed};
pub use facts::Facts;
pub use mutation::{GitFix, fix_in_git, mutate};
pub use validate::{Judged, Verdict, validate};

use crate::argo::Object;
use crate::argo::status::LazyStatus;
use crate::argo::stored::Stored;
use crate::policy::Policy;

/// A write to review. With no `old` it is a creation, a file, or an object that is being scanned.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub object: &'a Object,
    pub old: Option<&'a Object>,
    pub status: LazyStatus<'a>,
    /// The object is being deleted by this request.
    pub deleting: bool,
    /// The object is a Kustomize fragment, so a missing field is no fault.
    pub fragment: bool,
}

impl<'a> Change<'a> {
    pub fn new(object: &'a Object, old: Option<&'a Object>) -> Self {
        Self { object, old, status: LazyStatus::Unknown, deleting: false, fragment: false }
    }

    /// An object in the cluster, judged as if it were new.
    pub fn existing(stored: &'a Stored) -> Self {
        Self { status: LazyStatus::Read(&stored.status), ..Self::new(&stored.object, None) }
    }
}

/// Everything outside the object that a review may depend on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub policy: &'a Policy,
    pub facts: &'a Facts,
    pub now: Timestamp,
}
