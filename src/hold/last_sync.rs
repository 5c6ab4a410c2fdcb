//! What an Application's last sync did to each resource.

use jiff::Timestamp;

use super::operation::Purpose;
use super::record::fingerprint;
use crate::argo::ResourceId;
use crate::argo::operation::SyncRequest;
use crate::argo::status::{Deployment, OperationState, Resource, Status};
use crate::argo::sync_options::{APPLY_OUT_OF_SYNC_ONLY, RESPECT};

/// A sync that has ended, and was no dry run. One that failed may still have applied some resources.
pub(crate) struct LastSync<'a> {
    state: &'a OperationState,
    request: &'a SyncRequest,
}

impl<'a> LastSync<'a> {
    pub(crate) fn of(status: &'a Status) -> Option<Self> {
        let state = status.operation_state.as_ref().filter(|state| state.finished())?;
        Some(Self { state, request: state.operation.sync.as_ref().filter(|request| !request.dry_run)? })
    }

    /// Tells it from other syncs. Its times are not enough, since they have whole seconds only.
    pub(super) fn id(&self) -> String {
        let Self { state, request } = self;
        let traits = (
            state.started_at,
            state.finished_at,
            request.revisions(),
            &request.resources,
            &request.sync_options,
        );
        fingerprint(serde_json::json!(traits).to_string().as_bytes())
    }

    /// Whether syncguard started it.
    pub(crate) fn is_ours(&self) -> bool {
        Purpose::of(&self.state.operation).is_some()
    }

    /// Whether Argo CD started it, and so left out nothing that differed.
    pub(super) fn is_argocds(&self) -> bool {
        self.state.operation.initiated_by.automated && !self.is_ours()
    }

    pub(crate) fn result(&self) -> &'a Deployment {
        &self.state.sync_result
    }

    pub(super) fn started_at(&self) -> Option<Timestamp> {
        self.state.started_at
    }

    pub(super) fn is_partial(&self) -> bool {
        !self.request.resources.is_empty()
    }

    pub(super) fn has_respect(&self) -> bool {
        self.request.has_option(RESPECT)
    }

    /// The result of a retry says nothing of the attempts before it.
    pub(super) fn was_retried(&self) -> bool {
        self.state.retry_count > 0
    }

    /// Whether every resource that it did not apply was Synced.
    pub(super) fn skipped_as_synced(&self) -> bool {
        self.state.succeeded()
            && self.request.resources.is_empty()
            && self.request.has_option(APPLY_OUT_OF_SYNC_ONLY)
    }

    pub(crate) fn applied(&self, id: &ResourceId) -> bool {
        self.verb(id).is_some()
    }

    pub(super) fn changed(&self, id: &ResourceId) -> bool {
        self.verb(id).is_some_and(|verb| verb != "unchanged")
    }

    pub(super) fn created(&self, id: &ResourceId) -> bool {
        self.verb(id) == Some("created")
    }

    /// Whether someone has deleted Secrets, as opposed to a whole namespace.
    pub(super) fn created_only_secrets(&self) -> bool {
        let mut results = self.result().resources.iter().filter(|it| it.hook_type.is_empty());
        self.state.succeeded()
            && !self.was_retried()
            && results.all(|it| it.kind == "Secret" || verb(it) != "created")
    }

    /// Whether it picked this resource out, as a self-heal does after a deletion. A server-side apply reports the same
    /// whether it has created, changed or kept the resource.
    pub(super) fn healed_by_server(&self, id: &ResourceId) -> bool {
        self.request.includes(id) && !self.is_ours() && self.verb(id) == Some("serverside-applied")
    }

    fn verb(&self, id: &ResourceId) -> Option<&str> {
        self.result().resources.iter().find(|result| result.is(id) && result.status == "Synced").map(verb)
    }
}

/// The last word that `kubectl apply` printed for the resource.
fn verb(result: &Resource) -> &str {
    result.message.split_whitespace().next_back().unwrap_or_default()
}
