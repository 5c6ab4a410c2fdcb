//! The loop that carries out the plan: read, choose a leaf, write, and again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use futures::StreamExt;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::objects::Objects;
use super::plan::{Step, plan};
use super::replica::Replica;
use super::{Identity, Schedule, now, x509};

const STEP_TIMEOUT: Duration = Duration::from_secs(10);
/// A first start takes four: create the Secret, fill it, publish, confirm.
const MOST_STEPS_IN_A_ROUND: usize = 12;
const RETRY: Duration = Duration::from_secs(1);
/// Gathers the watch events of one change into one round, and slows a fight with another writer.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// A wiped bundle is repaired sooner than the Service's endpoints would follow a change of readiness.
const DISTRUST_GRACE: Duration = Duration::from_secs(5);

struct Rotation {
    objects: Objects,
    schedule: Schedule,
    identity: Arc<Identity>,
    replica: Replica,
    hosts: Vec<String>,
    started: Instant,
    distrusted_since: Option<Instant>,
    in_step: Gauge,
}

/// Keeps `identity` supplied from the Secret `NAME-ca`, and the configurations called `name` trusting it.
pub fn start(
    client: &kube::Client,
    name: &str,
    namespace: &str,
    schedule: Schedule,
    identity: &Arc<Identity>,
    registry: &mut Registry,
) -> impl Future<Output = ()> + use<> {
    let in_step = Gauge::default();
    let help = "1 if every caBundle held the Secret's CAs and no others when last read";
    registry.register("ca_bundle_in_step", help, in_step.clone());
    let rotation = Rotation {
        objects: Objects::new(client, name, namespace),
        schedule,
        identity: Arc::clone(identity),
        replica: Replica::default(),
        hosts: Vec::new(),
        started: Instant::now(),
        distrusted_since: None,
        in_step,
    };
    async move {
        let changed = Notify::new();
        let mut changes = rotation.objects.changes();
        let watch = async {
            while changes.next().await.is_some() {
                changed.notify_one();
            }
        };
        futures::join!(watch, rotation.run(&changed));
    }
}

impl Rotation {
    async fn run(mut self, changed: &Notify) {
        let mut reported = None;
        loop {
            let failure = self.round().await.err().map(|error| format!("{error:#}"));
            if let Some(message) = &failure {
                self.identity.count_error();
                if failure != reported {
                    tracing::warn!("{message}; retrying");
                }
            } else if reported.is_some() {
                tracing::info!("the CA Secret and the bundles are in order again");
            }
            self.report_readiness(failure.as_deref());
            let at_rest = failure.is_none() && self.replica.is_trusted();
            let pause = if at_rest { self.schedule.tick() } else { self.schedule.tick().min(RETRY) };
            reported = failure;
            sleep(SHORTEST_PAUSE).await;
            let _ = timeout(pause.saturating_sub(SHORTEST_PAUSE), changed.notified()).await;
        }
    }

    async fn round(&mut self) -> anyhow::Result<()> {
        // The leaf must not depend on an answer from the API server.
        self.refresh_leaf(false)?;
        for _ in 0..MOST_STEPS_IN_A_ROUND {
            if timeout(STEP_TIMEOUT, self.step()).await.context("the API server did not answer")?? {
                return Ok(());
            }
        }
        bail!("something else keeps changing the CA Secret or a caBundle (is cert-manager injecting one?)")
    }

    /// True if there was nothing to write.
    async fn step(&mut self) -> anyhow::Result<bool> {
        let reading = self.objects.read().await?;
        self.replica.observe(&reading.snapshot, self.started.elapsed());
        let hosts_changed = self.hosts != reading.hosts;
        self.hosts.clone_from(&reading.hosts);
        self.refresh_leaf(hosts_changed)?;

        let now = now();
        self.in_step.set(reading.snapshot.in_step(now, &self.schedule).into());
        match plan(&reading.snapshot, now, &self.schedule) {
            Step::Rest => return Ok(true),
            Step::Publish(certificates) => self.objects.publish(&reading, &certificates).await?,
            Step::Store { mut authorities, add_new } => {
                if add_new {
                    authorities.push(x509::new_authority(now, now + self.schedule.ca_lifetime)?);
                }
                self.objects.store(&reading, &authorities).await?;
            }
        }
        Ok(false)
    }

    fn refresh_leaf(&mut self, hosts_changed: bool) -> anyhow::Result<()> {
        let same_again = || self.replica.leaf.clone().filter(|_| hosts_changed);
        if let Some(leaf) = self.replica.next_leaf(now(), &self.schedule).or_else(same_again) {
            let pair = x509::mint(&leaf, &self.hosts).context("cannot make a serving certificate")?;
            self.identity.serve(pair, leaf.expires);
            self.identity.report_expiry("ca", leaf.issuer.ends);
            self.replica.leaf = Some(leaf);
        }
        Ok(())
    }

    fn report_readiness(&mut self, failure: Option<&str>) {
        let distrusted = !self.replica.is_trusted();
        self.distrusted_since = distrusted.then(|| self.distrusted_since.unwrap_or_else(Instant::now));
        let in_grace = self.distrusted_since.is_some_and(|since| since.elapsed() < DISTRUST_GRACE);
        let objects = distrusted && !(in_grace && self.replica.leaf.is_some());
        let cause = failure.unwrap_or("waiting for API servers to see a new CA");
        self.identity.object(objects.then(|| format!("no certificate that the API server trusts: {cause}")));
    }
}
