//! Finds held certificates, and builds the one kind of sync that renews them without deploying anything else.

use jiff::{SignedDuration, Timestamp};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::argo::application::Operation;
use crate::argo::status::{LazyStatus, OperationState, Resource, Status};
use crate::argo::sync_options::{APPLY_OUT_OF_SYNC_ONLY, CREATE_NAMESPACE, RESPECT};
use crate::argo::{Application, ResourceId};
use crate::patterns::{Holds, Match, Target};
use crate::review::Context;
use crate::review::mutation::{Coverage, Outcome, Record};
use crate::text::quoted;

const BY_HAND: &str = "to renew by hand, set the annotation syncguard.dev/patterns: none, run one full sync without \
                       RespectIgnoreDifferences, and remove the annotation";
const MARK: (&str, &str) = ("syncguard", "certificate renewal");

/// The generated certificates of one Application that no ordinary comparison notices any more.
#[derive(Debug)]
pub struct Held {
    pub patterns: Vec<String>,
    /// The Secrets, CA bundles and checksums that must be renewed together.
    pub resources: Vec<ResourceId>,
    pub lifetime: SignedDuration,
    /// Why no sync can renew just these safely.
    obstacle: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the generated password in {} would change too; give the chart that password, then renew", quoted(.0))]
    Password(String),
    #[error(
        "its resources are in different sync waves, and a failure between them would break the webhook; {BY_HAND}"
    )]
    Waves,
    #[error("another ignore rule, for {}, covers the same resources, and its fields would be overwritten; {BY_HAND}", quoted(.0))]
    OtherRule(String),
    #[error("a sync is in progress")]
    Busy,
    #[error("its last sync failed or was partial, so what is deployed is unknown; run a full sync first")]
    UnknownRevision,
}

impl Held {
    /// Finds them whoever wrote the rules.
    pub fn find(app: &Application, status: &Status, record: &Record, context: Context) -> Option<Self> {
        let settings = &context.facts.settings;
        let mut rules =
            app.spec.ignore_rules().iter().chain(settings.global_rules.iter().map(|global| &global.rule));
        if !rules.any(|rule| rule.selects_kind("", "Secret")) {
            return None;
        }
        let deployed = status.resource_ids()?;
        let coverage = Coverage::of_whole_spec(&app.spec, Some(&deployed), context);
        let matches = known_charts(app, &deployed, record, context);
        let is_held = |target: &Target| {
            target.is_secret()
                && target.holds == Holds::Certificate
                && deployed.iter().any(|id| target.is(id))
                && coverage.missing(target).is_none()
        };
        let held: Vec<&Match> =
            matches.iter().filter(|matched| matched.targets.iter().any(is_held)).collect();
        let days = held.iter().filter_map(|matched| matched.certificate_days).min()?;
        let resources = certificate_resources(&held, &deployed);

        let touched = |target: &&Target| resources.iter().any(|id| target.is(id));
        let targets: Vec<&Target> =
            matches.iter().flat_map(|matched| &matched.targets).filter(touched).collect();
        let live = status.resources.iter().filter(|resource| resources.iter().any(|id| resource.is(id)));
        let waves: Vec<i64> = live.map(|resource| resource.sync_wave).collect();
        let obstacle = if let Some(target) = targets.iter().find(|target| target.holds == Holds::Password) {
            Some(Refusal::Password(target.name.clone()))
        } else if waves.iter().min() != waves.iter().max() {
            Some(Refusal::Waves)
        } else {
            coverage.rule_sharing_a_resource(&targets).map(|rule| Refusal::OtherRule(rule.kind.clone()))
        };
        let patterns = held.iter().map(|matched| matched.pattern.clone()).collect();
        Some(Self {
            patterns,
            resources,
            lifetime: SignedDuration::from_hours(i64::from(days) * 24),
            obstacle,
        })
    }

    /// When the last sync ran, if it wrote new certificates into every Secret.
    pub fn issued_by_last_sync(&self, status: &Status) -> Option<Timestamp> {
        let mut secrets = self.resources.iter().filter(|id| id.kind == "Secret");
        status.last_good_sync()?.0.started_at.filter(|_| secrets.all(|id| rewrote(status, id)))
    }

    /// Whether the last sync gave some Secrets or CA bundles a new certificate and left others with the old
    /// one. Under Respect that happens when one of them had been deleted.
    pub fn split_by_last_sync(&self, status: &Status) -> bool {
        let Some((_, request)) = status.last_good_sync() else { return false };
        let carriers = || self.resources.iter().filter(|id| id.group != "apps");
        let left_out = |id: &ResourceId| match request.has_option(RESPECT) {
            true => !rewrote(status, id),
            // One that it found unchanged is from the same render.
            false => result_for(status, id).is_none(),
        };
        carriers().any(|id| rewrote(status, id)) && carriers().any(left_out)
    }

    /// The `.operation` that renews them: no Respect, no hooks, no pruning, and no newer commit.
    pub fn operation(&self, app: &Application, status: &Status, automated: bool) -> Result<Value, Refusal> {
        if let Some(obstacle) = &self.obstacle {
            return Err(obstacle.clone());
        }
        if app.operation.is_some() {
            return Err(Refusal::Busy);
        }
        let deployed = status.deployed().ok_or(Refusal::UnknownRevision)?;
        let left_as_deployed = |state: &OperationState| {
            is_marked(&state.operation)
                || state.operation.sync.as_ref().is_some_and(|request| request.dry_run)
                || (state.succeeded() && state.sync_result.revisions() == deployed.revisions())
        };
        if !status.operation_state.as_ref().is_none_or(left_as_deployed) {
            return Err(Refusal::UnknownRevision);
        }
        let dropped = [RESPECT, APPLY_OUT_OF_SYNC_ONLY, CREATE_NAMESPACE];
        let options: Vec<_> =
            app.spec.sync_options().iter().filter(|item| !dropped.contains(&item.as_str())).collect();
        let parse = |raw: &Option<Box<RawValue>>| {
            raw.as_ref()
                .and_then(|raw| serde_json::from_str::<Value>(raw.get()).ok())
                .ok_or(Refusal::UnknownRevision)
        };
        let mut sync = match deployed.revisions.is_empty() {
            true => json!({"revision": deployed.revision, "source": parse(&deployed.source)?}),
            false => json!({"revisions": deployed.revisions, "sources": parse(&deployed.sources)?}),
        };
        sync["resources"] = json!(self.resources);
        sync["syncOptions"] = json!(options);
        Ok(json!({
            "sync": sync,
            "initiatedBy": {"username": "syncguard", "automated": automated},
            "info": [{"name": MARK.0, "value": MARK.1}],
            "retry": {"limit": 2},
        }))
    }
}

fn result_for<'a>(status: &'a Status, id: &ResourceId) -> Option<&'a Resource> {
    let results = &status.last_good_sync()?.0.sync_result.resources;
    results.iter().find(|result| result.is(id) && result.status == "Synced")
}

/// Whether the last sync wrote this resource's generated fields.
fn rewrote(status: &Status, id: &ResourceId) -> bool {
    let respected = status.last_good_sync().is_some_and(|(_, request)| request.has_option(RESPECT));
    let message = result_for(status, id).map(|result| result.message.trim_end());
    message.is_some_and(|message| {
        message.ends_with(" created") || !(respected || message.ends_with(" unchanged"))
    })
}

fn known_charts(app: &Application, deployed: &[ResourceId], record: &Record, context: Context) -> Vec<Match> {
    let catalogue = &context.policy.catalogue;
    let prediction = catalogue.predict(&app.metadata, &app.spec);
    let mut matches = prediction.matches;
    for candidates in [record.kept.clone(), catalogue.expected(deployed)] {
        let mut known = prediction.evaluated.clone();
        known.extend(matches.iter().map(|matched| matched.pattern.clone()));
        matches.extend(candidates.into_iter().filter(|candidate| !known.contains(&candidate.pattern)));
    }
    matches
}

fn certificate_resources(matches: &[&Match], deployed: &[ResourceId]) -> Vec<ResourceId> {
    let targets = || {
        matches
            .iter()
            .flat_map(|matched| &matched.targets)
            .filter(|target| target.holds == Holds::Certificate)
    };
    deployed.iter().filter(|id| targets().any(|target| target.is(id))).cloned().collect()
}

pub fn is_marked(operation: &Operation) -> bool {
    operation.info.iter().any(|info| (info.name.as_str(), info.value.as_str()) == MARK)
}

/// Anyone can copy the mark, so a request counts as a renewal only if it is as safe as ours: it lists every
/// certificate resource and no password.
pub fn is_genuine(app: &Application, outcomes: &[Outcome], status: LazyStatus) -> bool {
    let request =
        app.operation.as_ref().filter(|operation| is_marked(operation)).and_then(|op| op.sync.as_ref());
    let Some(request) = request else { return false };
    let Some(deployed) = status.resource_ids() else { return false };
    let applied = outcomes.iter().filter(|outcome| outcome.applied().is_some());
    let matches: Vec<&Match> = applied.map(|outcome| &outcome.matched).collect();
    let mut passwords =
        matches.iter().flat_map(|matched| &matched.targets).filter(|target| target.holds == Holds::Password);
    !request.resources.is_empty()
        && !request.has_option(APPLY_OUT_OF_SYNC_ONLY)
        && certificate_resources(&matches, &deployed).iter().all(|id| request.resources.contains(id))
        && !passwords.any(|target| request.resources.iter().any(|id| id.name == target.name))
}
