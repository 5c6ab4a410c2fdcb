//! The watches that fill the caches, and how far they have got.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::PostParams;
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use tokio::sync::watch;

use super::Shared;
use super::api::{self, Fetched};
use crate::argo::{Kind, settings};

const RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(8);
const ACCOUNT: &str = "own account";

pub struct Progress {
    /// What has not been read yet, and why.
    pending: watch::Sender<BTreeMap<&'static str, String>>,
    /// Fires when every verdict may have changed. Specs are not cached, so the objects are listed again.
    outdated: watch::Sender<()>,
}

impl Default for Progress {
    fn default() -> Self {
        let parts = Kind::ALL.map(Kind::name).into_iter().chain([settings::CONFIG_MAP, ACCOUNT]);
        let pending = parts.map(|part| (part, "not read yet".to_owned())).collect();
        Self { pending: watch::Sender::new(pending), outdated: watch::Sender::new(()) }
    }
}

impl Progress {
    pub fn readiness(&self) -> Result<(), String> {
        let waits: Vec<_> =
            self.pending.borrow().iter().map(|(part, why)| format!("{part}: {why}")).collect();
        if waits.is_empty() { Ok(()) } else { Err(waits.join("; ")) }
    }

    pub async fn wait_for_all_but(&self, exception: Option<&str>) {
        let done = |pending: &BTreeMap<&str, String>| pending.keys().all(|part| Some(*part) == exception);
        // The sender lives as long as `self`.
        let _ = self.pending.subscribe().wait_for(done).await;
    }

    fn finish(&self, part: &'static str) {
        self.pending.send_if_modified(|pending| pending.remove(part).is_some());
    }
}

/// Waits longer after each failure in a row, and logs each new reason once.
struct Retries<'a> {
    progress: &'a Progress,
    part: &'static str,
    pause: Duration,
    logged: String,
}

impl<'a> Retries<'a> {
    fn new(progress: &'a Progress, part: &'static str) -> Self {
        Self { progress, part, pause: RETRY, logged: String::new() }
    }

    async fn failed(&mut self, why: String) {
        if why != self.logged {
            tracing::warn!("{}: {}", self.part, crate::text::one_line(&why));
            self.progress.pending.send_modify(|pending| {
                pending.entry(self.part).and_modify(|reason| reason.clone_from(&why));
            });
            self.logged = why;
        }
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 3 / 2).min(LONGEST_RETRY);
    }

    fn succeeded(&mut self) {
        self.pause = RETRY;
        self.logged.clear();
    }
}

pub fn start(shared: &Arc<Shared>) {
    tokio::spawn(identify(shared.clone()));
    tokio::spawn(follow_policy(shared.clone()));
    tokio::spawn(follow_settings(shared.clone()));
    for kind in Kind::ALL {
        tokio::spawn(follow(shared.clone(), kind));
    }
}

/// Only our own account may write the record, and the API server knows best what it is called.
async fn identify(shared: Arc<Shared>) {
    let mut retries = Retries::new(&shared.progress, ACCOUNT);
    let api: Api<SelfSubjectReview> = Api::all(shared.client.clone());
    loop {
        match api.create(&PostParams::default(), &SelfSubjectReview::default()).await {
            Ok(review) => {
                if let Some(username) = review.status.and_then(|status| status.user_info?.username) {
                    shared.own_account.get_or_init(|| username);
                }
                return shared.progress.finish(ACCOUNT);
            }
            Err(error) => retries.failed(error.to_string()).await,
        }
    }
}

async fn follow_policy(shared: Arc<Shared>) {
    let mut seen = shared.policy.load_full();
    loop {
        tokio::time::sleep(RETRY).await;
        let current = shared.policy.load_full();
        if !Arc::ptr_eq(&std::mem::replace(&mut seen, current), &seen) {
            shared.progress.outdated.send_replace(());
        }
    }
}

async fn follow_settings(shared: Arc<Shared>) {
    let mut retries = Retries::new(&shared.progress, settings::CONFIG_MAP);
    let mut outdated = shared.progress.outdated.subscribe();
    loop {
        let namespace = shared.policy.load().argocd.namespace.clone();
        let api: Api<ConfigMap> = Api::namespaced(shared.client.clone(), &namespace);
        let mut changes = pin!(watcher::watch_object(api, settings::CONFIG_MAP));
        while namespace == shared.policy.load().argocd.namespace {
            let change = tokio::select! {
                Some(change) = changes.next() => change,
                _ = outdated.changed() => continue,
            };
            match change.map(api::settings_of) {
                Ok(settings) => {
                    retries.succeeded();
                    if std::mem::replace(&mut shared.facts_mut().settings, settings.clone()) != settings {
                        shared.progress.outdated.send_replace(());
                    }
                    shared.progress.finish(settings::CONFIG_MAP);
                }
                Err(error) => retries.failed(format!("in namespace {namespace}: {error}")).await,
            }
        }
    }
}

async fn follow(shared: Arc<Shared>, kind: Kind) {
    // An Application is judged against everything else.
    if kind == Kind::Application {
        shared.progress.wait_for_all_but(Some(kind.name())).await;
        shared.facts_mut().complete = true;
    }
    let mut retries = Retries::new(&shared.progress, kind.name());
    let mut outdated = shared.progress.outdated.subscribe();
    let mut listing = 0_u32;
    loop {
        let config = watcher::Config::default().page_size(api::PAGE_SIZE);
        let mut events = pin!(watcher::watcher(api::all(&shared.client, kind), config));
        let mut listed = false;
        loop {
            let event = tokio::select! {
                Some(event) = events.next() => event,
                _ = outdated.changed(), if listed => break,
            };
            match event {
                Ok(Event::Init) => listing = listing.wrapping_add(1),
                Ok(Event::InitApply(fetched) | Event::Apply(fetched)) => {
                    retries.succeeded();
                    match &fetched.read() {
                        Some(stored) => shared.inspect(stored, listing),
                        None => shared.forget(kind, &name_of(&fetched)),
                    }
                    // A page arrives whole, and admissions share this thread.
                    tokio::task::coop::consume_budget().await;
                }
                Ok(Event::Delete(fetched)) => shared.forget(kind, &name_of(&fetched)),
                Ok(Event::InitDone) => {
                    retries.succeeded();
                    listed = true;
                    forget_unlisted(&shared, kind, listing);
                    shared.progress.finish(kind.name());
                }
                Err(watcher::Error::InitialListFailed(error)) if api::has_code(&error, 404) => {
                    forget_unlisted(&shared, kind, listing);
                    // Argo CD runs without ApplicationSets.
                    if kind == Kind::ApplicationSet {
                        shared.progress.finish(kind.name());
                    }
                    retries.failed("waiting for Argo CD's CRD to be installed".to_owned()).await;
                }
                Err(error) => retries.failed(error.to_string()).await,
            }
        }
    }
}

fn name_of(fetched: &Fetched) -> (String, String) {
    (fetched.namespace().unwrap_or_default(), fetched.name_any())
}

fn forget_unlisted(shared: &Shared, kind: Kind, listing: u32) {
    let gone: Vec<_> = (shared.fleet().objects.iter())
        .filter(|((of_kind, _), tracked)| *of_kind == kind && tracked.listing != listing)
        .map(|((_, name), _)| name.clone())
        .collect();
    for name in gone {
        shared.forget(kind, &name);
    }
}
