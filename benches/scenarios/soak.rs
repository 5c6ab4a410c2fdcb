//! Steady writes and fresh handshakes through CA rotations and policy reloads. Any error fails the run.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::lab::{ARGOCD, Lab, Syncguard};
use crate::{Options, samples, system};

const REPORTS: u32 = 10;
const POLICY_PERIOD: Duration = Duration::from_secs(5);

pub fn run(options: &Options) {
    let lab = Lab::start();
    lab.create_project();
    let lifetimes = json!({"caLifetime": "60s", "leafLifetime": "20s", "caSettle": "5s"});
    let syncguard =
        lab.install(json!({"replicas": 2, "failurePolicy": "Fail", "tls": {"managed": lifetimes}}));
    lab.api().create(&samples::synced(samples::manifest(0))).checked();
    let replicas = syncguard.replicas();

    println!("Two replicas that fail closed, with {lifetimes} and a new policy every {POLICY_PERIOD:?}.");
    println!(
        "{:>8} {:>8} {:>7} {:>8} {:>8}  resident MiB",
        "seconds", "writes", "errors", "bundles", "reloads"
    );
    let start = Instant::now();
    let (mut writes, mut policies, mut errors, mut bundles) = (0, 0, Vec::new(), BTreeSet::new());
    for report in 1..=REPORTS {
        while start.elapsed() < options.soak_seconds * report / REPORTS {
            if start.elapsed() > POLICY_PERIOD * policies {
                policies += 1;
                syncguard.write_policy(["mode: enforce", "mode: warn"][policies as usize % 2]);
            }
            writes += 1;
            errors.extend(write_and_shake_hands(&lab, &syncguard, writes).err());
            bundles.insert(syncguard.ca_bundle());
        }
        let reloads = replicas[0].metrics().count("syncguard_policy_reloads_total", &[]);
        let memory: String =
            replicas.iter().map(|replica| format!(" {:>6.1}", system::resident_mib(replica.id()))).collect();
        println!(
            "{:>8} {writes:>8} {:>7} {:>8} {reloads:>8} {memory}",
            start.elapsed().as_secs(),
            errors.len(),
            bundles.len()
        );
    }
    assert!(errors.is_empty(), "the first error: {:#}", errors[0]);
}

fn write_and_shake_hands(lab: &Lab, syncguard: &Syncguard, number: u32) -> anyhow::Result<()> {
    let response = lab.api().patch("applications", ARGOCD, "service-0", &samples::spec_write(number));
    anyhow::ensure!(response.is_success(), "{}", response.text());
    // The API server keeps its connections, which would hide a wrong certificate.
    let review = samples::create_review(&samples::known_chart());
    for replica in syncguard.replicas() {
        let response = syncguard.endpoint(&replica).post_json("/mutate", review.clone())?;
        anyhow::ensure!(response.is_success(), "{}", response.text());
    }
    Ok(())
}
