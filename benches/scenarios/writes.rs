//! What syncguard adds to a write through a real API server.

use std::time::Instant;

use serde_json::{Value, json};

use crate::lab::http::Endpoint;
use crate::lab::{ARGOCD, App, Lab, MUTATOR, Metrics, SYNCGUARD, Storage, VALIDATOR, wait_until};
use crate::load::percentile_ms;
use crate::{Options, samples};

const WARM_UP: u32 = 20;
const UNGUARDED: &str = "unguarded";

pub fn run(options: &Options) {
    run_on(Storage::Durable, "with fsync", options);
    println!();
    run_on(Storage::Buffered, "without fsync", options);
}

fn run_on(storage: Storage, label: &str, options: &Options) {
    let lab = Lab::bare_on(storage, &[]);
    lab.install_crds();
    lab.create_project();
    let syncguard = lab.install(json!({"failurePolicy": "Fail"}));
    // Writes with and without syncguard take turns on one API server; a label keeps the latter from the webhooks.
    // The calls skip the lab's balancer, since a real Service costs no extra process.
    for (kind, path) in
        [("mutatingwebhookconfigurations", "mutate"), ("validatingwebhookconfigurations", "validate")]
    {
        let url = format!("https://{}/{path}", syncguard.replica().address());
        let selector = json!({"matchExpressions": [{"key": UNGUARDED, "operator": "DoesNotExist"}]});
        let patch = json!([
            {"op": "add", "path": "/webhooks/0/objectSelector", "value": selector},
            {"op": "remove", "path": "/webhooks/0/clientConfig/service"},
            {"op": "add", "path": "/webhooks/0/clientConfig/url", "value": url},
        ]);
        lab.patch(kind, "", SYNCGUARD, &patch);
    }
    wait_until("the certificate to cover the replica's address", || {
        let address = syncguard.replica().address();
        Endpoint::tls(address, &address.ip().to_string(), &syncguard.ca_bundle()).get("/").is_ok()
    });
    syncguard.wait_in_force();

    println!(
        "The median of {} writes through the API server, in milliseconds; etcd {label}.",
        options.writes
    );
    println!("{:<28} {:>8} {:>8} {:>8} {:>14}", "", "without", "with", "added", "calls a write");
    let synced = |index| samples::synced(samples::manifest(index));
    compare(&lab, options, "spec, new Application", [0, 1].map(samples::manifest), samples::spec_write);
    compare(&lab, options, "spec, synced Application", [2, 3].map(synced), samples::spec_write);
    let chart = |index| {
        samples::synced(samples::manifest(index).spec(json!({"source": {"path": null, "chart": "shop"}})))
    };
    compare(&lab, options, "spec, synced, names a chart", [6, 7].map(chart), samples::spec_write);
    compare(&lab, options, "status", [4, 5].map(synced), samples::status_write);

    let (ours, theirs) = (syncguard.replica().metrics(), lab.api_server_metrics());
    let mean = |metrics: &Metrics, name: &str| {
        let total = |part| metrics.find(&format!("{name}_duration_seconds_{part}"), &[]).unwrap();
        total("sum") / total("count") * 1e3
    };
    println!(
        "The mean call takes {:.2} ms as the API server times it, of which {:.2} ms are syncguard's review.",
        mean(&theirs, "apiserver_admission_webhook_admission"),
        mean(&ours, "syncguard_review")
    );
}

fn compare(lab: &Lab, options: &Options, label: &str, [without, with]: [App; 2], write: fn(u32) -> Value) {
    let apps = [without.merge(json!({"metadata": {"labels": {UNGUARDED: "true"}}})), with];
    for app in &apps {
        lab.api().create(app).checked();
    }
    let calls = || lab.webhook_calls(MUTATOR) + lab.webhook_calls(VALIDATOR);
    let calls_before = calls();
    let mut times = [Vec::new(), Vec::new()];
    for number in 0..WARM_UP + options.writes {
        let patch = write(number);
        for (app, times) in apps.iter().zip(&mut times) {
            let start = Instant::now();
            let response =
                lab.api().patch("applications", ARGOCD, app["metadata"]["name"].as_str().unwrap(), &patch);
            times.push(start.elapsed());
            assert!(response.is_success(), "{}", response.text());
        }
    }
    let [without, with] = times.map(|times| percentile_ms(&times[WARM_UP as usize..], 0.5));
    let added = (with / without - 1.0) * 100.0;
    let calls = (calls() - calls_before) as f64 / f64::from(WARM_UP + options.writes);
    println!("{label:<28} {without:>8.2} {with:>8.2} {added:>7.1}% {calls:>14.1}");
}
