//! Writes syncguard's conditions. It has a queue of its own, so that a fleet full of warnings holds up no repair.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt};
use jiff::Timestamp;
use kube::Client;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::api::{self, ApplicationPatch};
use super::client::describe;
use super::observer::Observer;
use super::state::ObjectKey;
use crate::argo::{Object, raw};
use crate::review::reconcile::{Condition, State};

/// A finding that passes within this is never written, as in the moment between a sync and the next comparison.
pub(super) const SETTLE: Duration = Duration::from_secs(2);
/// The pause between two Applications, which limits the writes to ten a second.
const PAUSE: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(600);
const RETRY: Duration = Duration::from_secs(30);

/// The last write to one Application. Writing the same again backs off, since someone is undoing it: a parent with
/// `Replace=true`, or a replica that knows something else.
struct Written {
    conditions: Vec<Condition>,
    repeats: u32,
    at: Instant,
}

impl Written {
    fn next(&self) -> Instant {
        self.at + (SETTLE * 2u32.pow(self.repeats.min(10))).min(MAX_BACKOFF)
    }
}

pub(super) async fn run(client: Client, observer: Observer, due: impl Stream<Item = ObjectKey>) {
    let (mut due, mut written) = (pin!(due), BTreeMap::new());
    while let Some(key) = due.next().await {
        written.retain(|_, last: &mut Written| last.at.elapsed() < 2 * MAX_BACKOFF);
        match AssertUnwindSafe(write(&client, &observer, &key, &mut written)).catch_unwind().await {
            Ok(Ok(())) => {}
            Ok(Err(error)) if api::has_code(&error, 409) => observer.conditions.add(key, SETTLE),
            Ok(Err(error)) => {
                let (namespace, application) = (&key.namespace, &key.name);
                tracing::warn!(
                    namespace,
                    application,
                    "could not write its conditions: {}",
                    describe(&error)
                );
                observer.conditions.add(key, RETRY);
            }
            Err(_) => observer.back_off_after_panic(key),
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn write(
    client: &Client,
    observer: &Observer,
    key: &ObjectKey,
    written: &mut BTreeMap<ObjectKey, Written>,
) -> kube::Result<()> {
    if !observer.namespaces.admit(&key.namespace) {
        return Ok(());
    }
    let Some(stored) = api::get(client, key.kind, &key.namespace, &key.name).await? else { return Ok(()) };
    let history = observer.state.lock().objects.get(key).map(|object| object.history.clone());
    let reconciliation = history.map(|history| observer.reconciler.reconcile(State::new(&stored, &history)));
    let Some(conditions) = reconciliation.and_then(|it| it.conditions) else { return Ok(()) };
    let last = written.get(key).filter(|last| last.conditions == conditions);
    if let Some(wait) = last.and_then(|last| last.next().checked_duration_since(Instant::now())) {
        observer.conditions.add(key.clone(), wait);
        return Ok(());
    }
    let repeats = last.map_or(0, |last| last.repeats + 1);
    let all = with_others(&stored.object, &conditions);
    ApplicationPatch::new(stored.object.metadata()).conditions(all).apply(client).await?;
    written.insert(key.clone(), Written { conditions, repeats, at: Instant::now() });
    Ok(())
}

/// The whole list. The others' entries stay as they are, and so does each of ours that still holds.
fn with_others(app: &Object, ours: &[Condition]) -> Vec<Value> {
    let stored = app.member("status").and_then(|status| raw::member(status, "conditions"));
    let mut all: Vec<Value> = stored.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let is = |entry: &Value, it: &Condition| entry["type"] == it.r#type && entry["message"] == it.message;
    all.retain(|entry| {
        !entry["type"].as_str().is_some_and(Condition::is_ours) || ours.iter().any(|it| is(entry, it))
    });
    all.dedup_by(|next, one| ours.iter().any(|it| is(one, it) && is(next, it)));
    for condition in ours {
        if !all.iter().any(|entry| is(entry, condition)) {
            let now = format!("{:.0}", Timestamp::now());
            all.push(
                json!({"type": condition.r#type, "message": condition.message, "lastTransitionTime": now}),
            );
        }
    }
    // In Argo CD's own order, or it would write them again.
    all.sort_by_cached_key(|entry| ["type", "message"].map(|field| entry[field].as_str().map(str::to_owned)));
    all
}
