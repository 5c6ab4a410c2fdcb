//! When held certificates expire, and what to do about it now.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Held, is_marked};
use crate::argo::stored::StoredApp;
use crate::argo::{AppSummary, windows};
use crate::policy::{Mode, Mutation};
use crate::review::Context;
use crate::review::mutation::Record;

const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(6);

/// The span in which a certificate is valid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Validity {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Validity {
    pub fn starting(from: Timestamp, lifetime: SignedDuration) -> Self {
        Self { from, until: from.checked_add(lifetime).unwrap_or(Timestamp::MAX) }
    }

    /// For when no CA bundle can be read: the pattern's lifetime from the last sync known to have issued them,
    /// or else from the Application's creation.
    pub fn estimate(stored: StoredApp, held: &Held, record: &Record) -> Option<Self> {
        let issued = held.issued_by_last_sync(stored.status).max(record.issued_at).or(stored.created_at());
        issued.map(|from| Self::starting(from, held.lifetime))
    }

    /// Never more than a third of its life, or a short-lived certificate would be renewed without end.
    fn lead(self, wanted: SignedDuration) -> SignedDuration {
        wanted.min(self.until.duration_since(self.from) / 3)
    }
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Nothing to do before this time. `renewed` says that our renewal has just taken effect.
    Rest { until: Timestamp, renewed: bool },
    /// Someone's sync is running, perhaps our own.
    Wait,
    /// They expire soon and we will not renew them now, for this reason.
    Warn(String),
    /// Our renewal ran and they still expire soon.
    Failed(&'static str),
    /// Start this operation.
    Renew(Value),
}

pub fn next_step(
    stored: StoredApp,
    held: &Held,
    validity: Validity,
    may_patch: bool,
    context: Context,
) -> Step {
    let StoredApp { app, status, .. } = stored;
    let lead = validity.lead(context.policy.renewal.before);
    let due = validity.until.checked_sub(lead).unwrap_or(validity.until);
    let ours = status.operation_state.as_ref().filter(|state| is_marked(&state.operation));
    let within =
        |time: Option<Timestamp>, span| time.is_some_and(|time| context.now.duration_since(time) < span);
    // Another sync may already have overwritten the state of ours.
    let recorded = Record::of(&app.metadata).unwrap_or_default().renewal_started_at;
    let started = recorded.max(ours.and_then(|state| state.started_at));
    let pause = (lead / 10).min(LONGEST_PAUSE);

    if app.operation.is_some() {
        return Step::Wait;
    }
    if let Some(state) = ours.filter(|state| !state.succeeded() && within(state.started_at, pause)) {
        // Part of it may have been applied, so a fresh CA bundle proves nothing.
        return if state.finished() {
            Step::Failed("the sync failed; see the Application's status")
        } else {
            Step::Wait
        };
    }
    let split = ours.is_none() && held.split_by_last_sync(status);
    if context.now < due && !split && ours.is_none_or(|state| state.succeeded()) {
        return Step::Rest { until: due, renewed: within(started, SignedDuration::from_hours(1)) };
    }
    if !split && within(started, pause) {
        return Step::Failed(
            "Argo CD applied the same certificates again, from its render cache or from your values. If \
             you supply them, remove their ignore rules",
        );
    }
    match (held.operation(app, status, true), not_ours_to_renew(stored, may_patch, context)) {
        (Err(refusal), _) => Step::Warn(refusal.to_string()),
        (Ok(_), Some(reason)) => Step::Warn(format!("{reason}; run `syncguard renew`")),
        (Ok(operation), None) => Step::Renew(operation),
    }
}

fn not_ours_to_renew(stored: StoredApp, may_patch: bool, context: Context) -> Option<&'static str> {
    let app = stored.app;
    let scope = context.policy.scope(stored.object, context.now);
    let project = context.facts.project(app.spec.project_name());
    // We do not evaluate a global project's selector, so the windows of all of them count.
    let global = context.facts.settings.global_projects.iter().filter_map(|name| context.facts.project(name));
    let is_open = |project| windows::allows_automated_sync(project, &AppSummary::from(app), context.now);
    if !may_patch {
        Some("syncguard may not patch Applications")
    } else if !context.policy.renewal.enabled
        || scope.mode() == Mode::Audit
        || scope.mutation() == Mutation::Off
    {
        Some("the policy does not let syncguard renew them")
    } else if context.policy.catalogue.predict(&app.metadata, &app.spec).declined {
        Some("the Application says syncguard.dev/patterns: none")
    } else if app.spec.automated().is_none() {
        Some("the Application has no automated sync")
    } else if project.is_none() || !project.into_iter().chain(global).all(is_open) {
        Some("its project allows no automated sync now")
    } else {
        None
    }
}
