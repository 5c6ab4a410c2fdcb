//! Work on Applications that are already in the cluster, where syncguard must not or cannot change them.

use serde_json::{Value, json};

use crate::charts::{RESPECT, record};
use crate::lab::{Lab, items, wait_until};

#[test]
fn audit_mode_and_missing_rights_leave_events_and_gauges_only() {
    let lab = Lab::start();
    lab.create_project();
    lab.set_argocd_settings(&json!({}));
    let stored = lab.put(&lab.linkerd());
    let untouched = || assert_eq!(lab.get_app("linkerd"), stored);
    let findings = |syncguard: &crate::lab::Syncguard, severity| {
        let labels = [("rule", "chart-loops"), ("severity", severity)];
        wait_until("the gauge", || {
            syncguard.replica().metrics().count("syncguard_object_findings", &labels) == 1
        });
    };

    let syncguard = lab.install(json!({"replicas": 1, "config": {"mode": "audit"}}));
    findings(&syncguard, "audit");
    lab.wait_for_event("linkerd", "Finding", "linkerd-heartbeat");
    let created = lab.api().dry_run().create(&lab.chart_app("new", "linkerd-control-plane", "1.16.11"));
    assert_eq!(created.warnings, [""; 0]);
    assert_eq!(record(&created.checked()), Value::Null);
    untouched();
    drop(syncguard);

    let syncguard = lab
        .install(json!({"replicas": 1, "config": {"mode": "enforce"}, "rbac": {"patchApplications": false}}));
    findings(&syncguard, "warn");
    untouched();
    assert!(!syncguard.logs().contains("could not tend"));
    drop(syncguard);

    scan_reads_every_page(&lab);
}

fn scan_reads_every_page(lab: &Lab) {
    lab.delete("validatingwebhookconfigurations", "", "syncguard");
    lab.delete("mutatingwebhookconfigurations", "", "syncguard");
    assert_eq!(lab.cli(&["scan"]).code, Some(0));
    for number in 0..210 {
        lab.api().create(&lab.app(&format!("app-{number}"))).checked();
    }
    let rule =
        json!([{"group": "example.com", "kind": "Widget", "jqPathExpressions": [".spec.parts[].colour"]}]);
    lab.put(&lab.app("zebra").sync_options(&[RESPECT]).ignore(rule));

    let table = lab.cli(&["scan"]);
    assert_eq!(table.code, Some(1));
    let row = table.stdout.lines().find(|line| line.contains("argocd/zebra")).unwrap();
    assert!(row.ends_with("respect-freezes-list (deny)"), "{row}");
    assert!(
        table.stdout.contains("Objects: 213. Would be denied if created now: 1. With warnings: 1."),
        "{}",
        table.stdout
    );
    let sarif: Value = serde_json::from_str(&lab.cli(&["scan", "--format", "sarif"]).stdout).unwrap();
    let rules: Vec<_> = items(&sarif["runs"][0]["results"]).iter().map(|result| &result["ruleId"]).collect();
    assert_eq!(rules, ["chart-loops", "respect-freezes-list"]);
}
