//! Loads the policy file and reloads it when it changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use arc_swap::ArcSwap;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::bounded;
use crate::policy::Policy;

/// The kubelet updates a mounted ConfigMap by swapping a symlink above the file, which a watch on the file
/// misses. Reading it by its path cannot.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Four times what a ConfigMap can hold.
const MOST_MEBIBYTES: u64 = 4;

/// The policy in a file, or the defaults.
pub fn load(path: Option<&Path>) -> anyhow::Result<Policy> {
    path.map_or_else(|| Ok(Policy::default()), |path| parse(path, &read(path)?))
}

/// Loads the policy, then follows the file in a tokio task. A bad file leaves the last good policy in force.
pub fn watch(path: Option<PathBuf>, registry: &mut Registry) -> anyhow::Result<Arc<ArcSwap<Policy>>> {
    let Some(path) = path else { return Ok(Arc::default()) };
    let bytes = read(&path)?;
    let policy = Arc::new(ArcSwap::from_pointee(parse(&path, &bytes)?));
    let (reloads, valid) = (Counter::default(), Gauge::default());
    valid.set(1);
    registry.register("policy_reloads", "Changes of the policy file that were put in force", reloads.clone());
    registry.register(
        "policy_valid",
        "0 while the policy file is refused and an older one is in force",
        valid.clone(),
    );
    tokio::spawn(Follower { path, policy: policy.clone(), reloads, valid }.run(bytes));
    Ok(policy)
}

struct Follower {
    path: PathBuf,
    policy: Arc<ArcSwap<Policy>>,
    reloads: Counter,
    valid: Gauge,
}

impl Follower {
    async fn run(self, loaded: Vec<u8>) {
        let mut handled = Ok(loaded);
        let mut previous = handled.clone();
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let path = self.path.clone();
            let Ok(current) = tokio::task::spawn_blocking(move || read(&path)).await else { return };
            let current = current.map_err(|error| format!("{error:#}"));
            // Half of a file that is being written may be a valid policy, so wait until two reads agree.
            if current == previous && current != handled {
                self.adopt(&current);
                handled.clone_from(&current);
            }
            previous = current;
        }
    }

    fn adopt(&self, content: &Result<Vec<u8>, String>) {
        let parsed = content.as_ref().map_err(|error| anyhow!("{error}")).and_then(|bytes| {
            // A failed `generate > policy.yaml` must not turn audit mode into enforcement.
            ensure!(!bytes.is_empty(), "{} is empty; write {{}} for the defaults", self.path.display());
            parse(&self.path, bytes)
        });
        self.valid.set(parsed.is_ok().into());
        match parsed {
            Ok(policy) => {
                self.policy.store(Arc::new(policy));
                self.reloads.inc();
                tracing::info!("reloaded the policy from {}", self.path.display());
            }
            Err(error) => tracing::error!("keeping the last good policy: {error:#}"),
        }
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    bounded::read_file(path, MOST_MEBIBYTES)
        .with_context(|| format!("cannot read the policy {}", path.display()))
}

fn parse(path: &Path, bytes: &[u8]) -> anyhow::Result<Policy> {
    Policy::parse(bytes).map_err(|error| anyhow!("{}:{error}", path.display()))
}
