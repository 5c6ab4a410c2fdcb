//! Visits Applications one at a time, to repair them and renew their certificates. Every replica does this;
//! each write names the version that it read, so only one of them lands.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::api::{self, Amendment};
use super::fleet::Name;
use super::{Notice, Shared, bundles};
use crate::argo::Kind;
use crate::argo::stored::StoredApp;
use crate::review::mutation::Record;
use crate::review::renewal::{Held, Step, next_step};
use crate::review::upkeep::Upkeep;
use crate::text::{one_line, quoted};

/// At most five visits a second.
const PAUSE: Duration = Duration::from_millis(200);
const SOON: SignedDuration = SignedDuration::from_mins(1);
/// Someone may replace a certificate by hand, and no Application changes when they do.
const RECHECK: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("the mutating webhook did not answer a dry run")]
    MutatorUnreachable,
}

pub async fn run(shared: Arc<Shared>) {
    shared.progress.wait_for_all_but(None).await;
    loop {
        let next = shared.fleet().next_visit(Timestamp::now());
        match next {
            Ok(name) => {
                let outcome = visit(&shared, &name).await;
                reschedule(&shared, &name, outcome);
                tokio::time::sleep(PAUSE).await;
            }
            Err(due) => {
                let wait = due.map_or(SOON, |due| {
                    due.duration_since(Timestamp::now()).clamp(SignedDuration::ZERO, SOON)
                });
                let _ = tokio::time::timeout(wait.unsigned_abs(), shared.work_added.notified()).await;
            }
        }
    }
}

fn reschedule(shared: &Shared, name: &Name, outcome: Result<Option<Timestamp>, Failure>) {
    let mut fleet = shared.fleet();
    let Some(charted) = fleet.charts.get_mut(name) else { return };
    let again = match outcome {
        Ok(again) => {
            charted.failures = 0;
            again
        }
        Err(failure) => {
            charted.failures += 1;
            if charted.keeps_failing() {
                tracing::warn!(
                    namespace = name.0,
                    application = name.1,
                    "could not tend: {}",
                    one_line(&failure.to_string())
                );
            }
            Some(Timestamp::now() + SignedDuration::from_millis(250 << charted.failures.min(10)))
        }
    };
    if let Some(again) = again {
        fleet.schedule(name, again);
    }
}

/// Returns when to come back, if not on the next change.
async fn visit(shared: &Shared, name: &Name) -> Result<Option<Timestamp>, Failure> {
    let fetched = api::get(&shared.client, Kind::Application, &name.0, &name.1).await?;
    let Some(stored) = fetched.as_ref().and_then(|stored| stored.as_app()) else { return Ok(None) };
    let key = (Kind::Application, name.clone());
    let looping = shared
        .fleet()
        .objects
        .get(&key)
        .map(|tracked| tracked.loops.looping(stored.status))
        .unwrap_or_default();
    let (upkeep, may_repair) = shared.with_context(|context| {
        (Upkeep::plan(stored, &looping, context), shared.may_repair(stored.object, context))
    });

    let repaired = if upkeep.needs_patch() && may_repair {
        Some(repair(shared, stored, &upkeep.record).await)
    } else {
        None
    };
    match (repaired, &upkeep.held) {
        // The watch shows the result. If that still needs a patch, another replica has another policy.
        (Some(Ok(())), _) => Ok(Some(Timestamp::now() + SOON)),
        // A repair that keeps failing must not let a certificate expire unannounced.
        (repaired, Some(held)) => {
            let again = keep_alive(shared, name, stored, held, &upkeep.record).await;
            repaired.transpose().and(again).map(Some)
        }
        (repaired, None) => repaired.transpose().map(|_| None),
    }
}

/// We write only the record and leave the spec to the mutator. What a webhook adds has no field manager, so
/// the user's next server-side apply meets no conflict.
async fn repair(shared: &Shared, stored: StoredApp<'_>, record: &Record) -> Result<(), Failure> {
    let touched = Some(stored.app.metadata.resource_version.clone());
    let amendment = Amendment::to(stored.app).record(&Record { touched, ..record.clone() });
    let rehearsal = amendment.send(&shared.client, true).await?;
    if rehearsal.is_none_or(|result| {
        Record::of(result.object.metadata()).is_ok_and(|record| record.touched.is_some())
    }) {
        return Err(Failure::MutatorUnreachable);
    }
    amendment.send(&shared.client, false).await?;
    Ok(())
}

async fn keep_alive(
    shared: &Shared,
    name: &Name,
    stored: StoredApp<'_>,
    held: &Held,
    record: &Record,
) -> Result<Timestamp, Failure> {
    let now = Timestamp::now();
    let Some(reading) = bundles::read(&shared.client, stored, held).await? else { return Ok(now + RECHECK) };
    shared
        .fleet()
        .charts
        .entry(name.clone())
        .and_modify(|charted| charted.expires = Some(reading.validity.until));
    let charts = held.patterns.join(", ");
    let expiry = format!("The certificates of {charts} expire {}", reading.expiry());
    let post = |notice| _ = shared.events.post(stored.object, notice);

    let step =
        shared.with_context(|context| next_step(stored, held, reading.validity, shared.may_patch, context));
    if let Some(configuration) = reading.unbundled.as_ref().filter(|_| step != Step::Wait) {
        let message =
            format!("An entry of {} has no caBundle. `syncguard renew` gives it one.", quoted(configuration));
        post(Notice::warning("CaBundleMissing", message));
    }
    let (reason, trouble) = match held.split_by_last_sync(stored.status) {
        true => (
            "CertificateMismatch",
            format!(
                "A sync replaced only some Secrets and CA bundles of {charts}, so they may no longer match"
            ),
        ),
        false => ("CertificateExpiring", expiry.clone()),
    };
    match step {
        Step::Rest { until, renewed } => {
            if renewed {
                post(Notice::normal("CertificateRenewed", format!("Renewed. {expiry}.")));
            }
            return Ok(until.min(now + RECHECK));
        }
        Step::Wait => {}
        Step::Warn(why) => {
            post(Notice::warning(reason, format!("{trouble}. They are not being renewed: {why}.")))
        }
        Step::Failed(why) => {
            post(Notice::warning("RenewalFailed", format!("{expiry}. Renewing them failed: {why}.")))
        }
        Step::Renew(operation) => {
            post(Notice::normal(reason, format!("{trouble}. Renewing them.")));
            let record = Record { renewal_started_at: Some(now), ..record.clone() };
            Amendment::to(stored.app)
                .record(&record)
                .operation(operation)
                .send(&shared.client, false)
                .await?;
        }
    }
    Ok(now + SOON)
}
