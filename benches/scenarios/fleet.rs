//! Memory and time to ready, idle and with many Applications whose status keeps changing.

use std::ops::Range;
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::time::{Duration, Instant};

use serde_json::json;
use syncguard::cluster::api::PAGE_SIZE;

use crate::lab::{ARGOCD, CONTROLLER, Lab};
use crate::{Options, samples, system};

const WRITERS: usize = 4;
const LIGHT_CHURN: Duration = Duration::from_millis(200);

pub fn run(options: &Options) {
    let lab = Lab::start();
    lab.create_project();
    let syncguard = lab.install(json!({"replicas": 0}));
    let bytes = samples::synced(samples::manifest(0)).to_string().len();
    println!(
        "Applications of {} KB, then {:?} of status writes. Memory is in MiB.",
        bytes / 1000,
        options.churn_seconds
    );
    println!(
        "{:>12} {:>8} {:>8} {:>8} {:>9} {:>9} {:>8} {:>8} {:>8}",
        "Applications", "list s", "ready s", "CPU s", "at ready", "writes/s", "CPU %", "after", "peak"
    );
    let mut present = 0;
    for size in [0, options.size / 10, options.size] {
        create(&lab, present..size);
        present = size;
        let (listed, ready, replica) = under_light_churn(&lab, size, || {
            let listed = bare_list(&lab).as_secs_f64();
            let start = Instant::now();
            let replica = syncguard.add_replica();
            (listed, start.elapsed().as_secs_f64(), replica)
        });
        let (at_ready, start_cpu) = (system::resident_mib(replica.id()), system::cpu_time(replica.id()));
        let rate = churn(&lab, size, options.churn_seconds);
        let busy =
            (system::cpu_time(replica.id()) - start_cpu).div_duration_f64(options.churn_seconds) * 100.0;
        let (after, peak) = (system::resident_mib(replica.id()), system::peak_mib(replica.id()));
        let cpu = start_cpu.as_secs_f64();
        println!(
            "{size:>12} {listed:>8.2} {ready:>8.2} {cpu:>8.2} {at_ready:>9.1} {rate:>9.0} {busy:>8.1} {after:>8.1} {peak:>8.1}"
        );
        replica.kill();
    }
}

fn create(lab: &Lab, indices: Range<u32>) {
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            let own = indices.clone().skip(writer).step_by(WRITERS);
            scope.spawn(|| {
                for index in own {
                    let response = lab.api().create(&samples::synced(samples::manifest(index)));
                    assert!(response.is_success(), "{}", response.text());
                }
            });
        }
    });
}

/// How long the API server takes to hand the same pages to a client that does not read them.
fn bare_list(lab: &Lab) -> Duration {
    let pages = format!("{}?limit={PAGE_SIZE}", lab.api().path("applications", ARGOCD, ""));
    let (start, mut token) = (Instant::now(), String::new());
    loop {
        let page = lab.api().get_path(&format!("{pages}&continue={token}"));
        assert!(page.is_success(), "{}", page.text());
        // The list's own metadata comes after its items.
        let tail = String::from_utf8_lossy(&page.body[page.body.len().saturating_sub(1024)..]);
        token = tail.split(r#""continue":""#).nth(1).unwrap().split('"').next().unwrap().to_owned();
        if token.is_empty() {
            return start.elapsed();
        }
    }
}

/// With no write at all a list takes several times as long, probably because the API server's cache then lags behind
/// the lab's etcd and every page is decoded from there.
fn under_light_churn<T>(lab: &Lab, size: u32, work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for number in (1..).take_while(|_| size > 0 && ended.recv_timeout(LIGHT_CHURN) == Err(Timeout)) {
                write_status(lab, 0, number);
            }
        });
        let _running = running;
        work()
    })
}

/// Writes one status after another, and returns how many a second.
fn churn(lab: &Lab, size: u32, length: Duration) -> f64 {
    let start = Instant::now();
    let mut written = 0;
    for index in (0..size).cycle().take_while(|_| start.elapsed() < length) {
        write_status(lab, index, size + written);
        written += 1;
    }
    f64::from(written) / length.as_secs_f64()
}

fn write_status(lab: &Lab, index: u32, number: u32) {
    let (controller, patch) = (lab.api().as_user(CONTROLLER), samples::status_write(number));
    let response = controller.patch("applications", ARGOCD, &format!("service-{index}"), &patch);
    assert!(response.is_success(), "{}", response.text());
}
