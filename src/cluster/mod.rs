//! Watches, Events and work on existing Applications.

pub mod api;
pub mod bundles;
mod events;
mod fleet;
mod gauges;
mod inspect;
mod tend;
mod watches;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use arc_swap::ArcSwap;
use jiff::Timestamp;
use kube::Client;
use prometheus_client::registry::Registry;
use tokio::sync::Notify;

use events::Events;
pub use events::Notice;
use fleet::Fleet;
use watches::Progress;

use crate::argo::Object;
use crate::policy::Policy;
use crate::review::{Context, Facts};

#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    client: Client,
    policy: Arc<ArcSwap<Policy>>,
    may_patch: bool,
    own_account: OnceLock<String>,
    facts: RwLock<Facts>,
    fleet: Mutex<Fleet>,
    /// Wakes the task that tends Applications.
    work_added: Notify,
    progress: Progress,
    events: Events,
}

impl Cluster {
    pub fn start(
        client: Client,
        policy: Arc<ArcSwap<Policy>>,
        may_patch: bool,
        registry: &mut Registry,
    ) -> Self {
        let shared = Arc::new(Shared {
            events: Events::start(client.clone()),
            client,
            policy,
            may_patch,
            own_account: OnceLock::new(),
            facts: RwLock::default(),
            fleet: Mutex::default(),
            work_added: Notify::new(),
            progress: Progress::default(),
        });
        registry.register_collector(Box::new(gauges::Gauges(shared.clone())));
        watches::start(&shared);
        tokio::spawn(tend::run(shared.clone()));
        Self(shared)
    }

    /// Ready once every cache has been filled. A later outage of the API server does not undo that.
    pub fn readiness(&self) -> Result<(), String> {
        self.0.progress.readiness()
    }

    pub fn facts(&self) -> RwLockReadGuard<'_, Facts> {
        self.0.facts()
    }

    pub fn is_own_account(&self, username: &str) -> bool {
        self.0.own_account.get().is_some_and(|own| own == username)
    }

    pub fn post(&self, object: &Object, notice: Notice) {
        self.0.events.post(object, notice);
    }
}

// A panic elsewhere leaves these caches usable, and admissions must go on.
impl Shared {
    fn facts(&self) -> RwLockReadGuard<'_, Facts> {
        self.facts.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn facts_mut(&self) -> RwLockWriteGuard<'_, Facts> {
        self.facts.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn fleet(&self) -> MutexGuard<'_, Fleet> {
        self.fleet.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_context<T>(&self, review: impl FnOnce(Context) -> T) -> T {
        review(Context { policy: &self.policy.load(), facts: &self.facts(), now: Timestamp::now() })
    }
}
