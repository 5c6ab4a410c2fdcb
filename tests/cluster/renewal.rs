//! Frozen certificates are renewed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::{SignedDuration, Timestamp};
use rcgen::{CertificateParams, KeyPair};
use serde_json::{Value, json};

use crate::charts::{LINKERD, RECORD, RESPECT, container_args, record, vpa_rules_by_hand};
use crate::lab::tools::argocd_is_at_least;
use crate::lab::{ARGOCD, Lab, Syncguard, fixture_chart, items, scenarios, wait_for_next_second, wait_until};

const HOOK: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: hook\n  annotations: {argocd.argoproj.io/hook: PreSync}\n";
const EXPIRY: &str = "syncguard_frozen_certificate_expiry_timestamp_seconds";

/// Swaps the live certificate for one with twenty minutes left of ninety, since Helm cannot issue one for less
/// than a day. The ignore rules hide the swap from Argo CD.
fn age_certificate(lab: &Lab) -> Value {
    let (mut params, now) = (CertificateParams::default(), time::OffsetDateTime::now_utc());
    (params.not_before, params.not_after) =
        (now - time::Duration::minutes(70), now + time::Duration::minutes(20));
    let aged = json!(STANDARD.encode(params.self_signed(&KeyPair::generate().unwrap()).unwrap().pem()));
    lab.patch("secrets", "linkerd", "linkerd-proxy-injector-k8s-tls", &json!({"data": {"tls.crt": aged}}));
    let bundle = json!([{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": aged}]);
    lab.patch("mutatingwebhookconfigurations", "", "linkerd-proxy-injector-webhook-config", &bundle);
    aged
}

fn restart(syncguard: &Syncguard) {
    syncguard.kill_all();
    syncguard.add_replica();
    syncguard.add_replica();
}

fn days_left(syncguard: &Syncguard, application: &str) -> Option<i64> {
    let expires = syncguard.replica().metrics().find(EXPIRY, &[("application", application)])?;
    Some((expires as i64 - Timestamp::now().as_second() + 3600) / 86_400)
}

#[test]
fn a_certificate_is_renewed_once_and_nothing_else_is_deployed() {
    let lab = Lab::with_argocd();
    lab.publish_looping_charts();
    lab.create_namespace("linkerd");
    lab.commit_folder("linkerd", &fixture_chart(LINKERD));
    lab.commit(&[("linkerd/templates/hook.yaml", HOOK)]);
    let syncguard = lab.install(lab.knowing_mirrors());
    scenarios!(lab, renewal_waits_for_permission_and_deploys_nothing_else(&lab, &syncguard));
    let renewed = lab.get_app("linkerd");
    scenarios!(lab, renewal_on_request(&lab, &syncguard));
    assert_eq!(
        lab.get_app("linkerd")["status"]["operationState"],
        renewed["status"]["operationState"],
        "it is renewed once"
    );
}

fn renewal_waits_for_permission_and_deploys_nothing_else(lab: &Lab, syncguard: &Syncguard) {
    let app = || lab.app("linkerd").namespace("linkerd").annotation("syncguard.dev/patterns", LINKERD);
    lab.put(&app());
    lab.sync_well("linkerd");
    wait_until("the expiry gauge", || days_left(syncguard, "linkerd") == Some(365));
    assert!(!lab.get("configmaps", "linkerd", "hook").is_null());
    lab.delete("configmaps", "linkerd", "hook");
    lab.refresh("linkerd");

    let noted = lab.wait_for_app("linkerd", "the bundles' fingerprint", |app| {
        record(app).to_string().contains("\"bundles\"")
    });
    syncguard.kill_all();
    let aged = age_certificate(lab);
    // With the old bundles' fingerprint in the record, the swap would be a mismatch and not an expiry.
    let mut forgotten = record(&noted);
    for group in forgotten["groups"].as_array_mut().unwrap() {
        group.as_object_mut().unwrap().remove("bundles");
    }
    lab.patch(
        "applications",
        ARGOCD,
        "linkerd",
        &json!({"metadata": {"annotations": {RECORD: forgotten.to_string()}}}),
    );
    restart(syncguard);
    lab.wait_for_event("linkerd", "CertificateExpiring", "no automated sync");
    let window =
        json!([{"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["linkerd"]}]);
    lab.patch("appprojects", ARGOCD, "lab", &json!({"spec": {"syncWindows": window}}));
    lab.put(&app().automated());
    lab.refresh("linkerd");
    restart(syncguard);
    lab.wait_for_event("linkerd", "CertificateExpiring", "allows no automated sync now");
    assert_eq!(lab.linkerd_certificates()[0], aged);

    syncguard.kill_all();
    lab.patch("appprojects", ARGOCD, "lab", &json!({"spec": {"syncWindows": null}}));
    lab.refresh("linkerd");
    let values = std::fs::read_to_string(fixture_chart(LINKERD).join("values.yaml")).unwrap();
    // Before 3.4, Argo CD looks for new commits after any sync, and its own automated sync deploys them.
    if argocd_is_at_least("3.4.0") {
        lab.commit(&[(
            "linkerd/values.yaml",
            &values.replace("controllerLogLevel: info", "controllerLogLevel: pending"),
        )]);
    }
    let deployment = || lab.get("deployments", "linkerd", "linkerd-proxy-injector");
    let checksum = || deployment()["spec"]["template"]["metadata"]["annotations"]["checksum/config"].take();
    let old_checksum = checksum();
    restart(syncguard);

    lab.wait_for_event("linkerd", "CertificateRenewed", LINKERD);
    assert_ne!(lab.linkerd_certificates()[0], aged);
    assert_ne!(checksum(), old_checksum, "the pods must restart with the new certificate");
    wait_until("the new expiry", || days_left(syncguard, "linkerd") == Some(365));
    let renewed = lab.wait_synced("linkerd");
    let operation = &renewed["status"]["operationState"]["operation"];
    assert_eq!(items(&operation["sync"]["resources"]).len(), 9, "{operation}");
    assert!(lab.get("configmaps", "linkerd", "hook").is_null(), "no hook may run");
    assert!(!container_args(&deployment()).contains("pending"), "no pending commit may be deployed");
}

/// `syncguard renew`, where the expiry is an estimate (the VPA renders no CA bundle) and the ignore rules are
/// the user's own.
fn renewal_on_request(lab: &Lab, syncguard: &Syncguard) {
    lab.put(&lab.vpa("own").automated().sync_options(&[RESPECT]).ignore(vpa_rules_by_hand("own")));
    lab.wait_synced("own");
    let first = lab.vpa_secret("own");
    wait_until("the estimate", || days_left(syncguard, "own") == Some(365));
    let cached = lab.cli(&["renew", "own"]);
    assert!(
        cached.code == Some(1) && cached.stderr.contains("render cache"),
        "{}{}",
        cached.stdout,
        cached.stderr
    );

    // The estimate counts whole seconds, so a renewal in the same second would not move it.
    wait_for_next_second();
    lab.refresh("own");
    assert!(lab.cli(&["renew", "argocd/own"]).checked().contains("expire about"));
    assert_ne!(lab.vpa_secret("own"), first);
    lab.assert_stays_synced("own");

    let scanned = lab.cli(&["scan"]).stdout;
    let next_year = (Timestamp::now() + SignedDuration::from_hours(365 * 24)).strftime("%Y").to_string();
    let row = scanned.lines().find(|line| line.contains("argocd/own")).unwrap();
    assert!(row.contains(&format!("about {next_year}")), "{scanned}");
    assert!(record(&lab.get_app("own"))["rules"].is_null());
}
