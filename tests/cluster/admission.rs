//! What is denied and what is always allowed.

use serde_json::{Value, json};

use crate::charts::{RECORD, RESPECT, record, rule_count};
use crate::lab::tools::argocd_is_at_least;
use crate::lab::{
    ARGOCD, ARGOCD_VALIDATOR, App, Lab, MUTATOR, RECORDER, Syncguard, UPDATE_VALIDATOR, VALIDATOR, items,
    scenarios, wait_for, wait_until,
};

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop}\n";

fn freezing(app: App, path: &str) -> App {
    app.sync_options(&[RESPECT])
        .ignore(json!([{"group": "example.com", "kind": "Widget", "jqPathExpressions": [path]}]))
}

/// An Application with a fault: it freezes the list that `path` goes through.
fn shop(lab: &Lab, path: &str) -> App {
    // A foreground deletion would wait for a garbage collector, which the lab lacks.
    let cascade = json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io/background"]}});
    freezing(lab.app("shop").merge(cascade), path)
}

/// serde_json has its own use for this. The lab reads it back only if its value is JSON text.
pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

#[test]
fn only_new_faults_are_denied_and_only_spec_changes_are_seen() {
    let lab = Lab::with_argocd();
    lab.publish_looping_charts();
    lab.commit(&[("shop/map.yaml", CONFIG_MAP)]);
    lab.apply(&shop(&lab, ".spec.parts[].colour"));
    // One object that cannot be read must not keep the caches from filling.
    assert!(lab.api().create(&too_deep(&lab, "deep")).is_success());
    lab.put(&lab.app("reserved").spec(json!({"source": {"helm": {"valuesObject": {RESERVED_KEY: "{}"}}}})));
    let mut values = lab.knowing_mirrors();
    values["failurePolicy"] = json!("Fail");
    let syncguard = lab.install(values);
    lab.wait_for_event("shop", "Finding", "respect-freezes-list");
    scenarios!(
        lab,
        a_sync_calls_no_webhook(&lab),
        an_old_fault_does_not_block_a_release(&lab),
        a_forced_sync_is_admitted_and_its_fault_recorded(&lab, &syncguard),
        a_new_fault_is_denied_even_with_force(&lab),
        a_faulty_app_can_be_deleted(&lab),
        sync_requests_of_patched_apps_reach_only_the_mutator(&lab),
        the_record_cannot_be_forged(&lab),
        audit_records_hold_no_values(&lab, &syncguard),
        too_deep_an_object_is_denied(&lab)
    );
}

fn a_sync_calls_no_webhook(lab: &Lab) {
    let calls = || {
        [MUTATOR, VALIDATOR, UPDATE_VALIDATOR, ARGOCD_VALIDATOR, RECORDER]
            .map(|webhook| lab.webhook_calls(webhook))
    };
    let before = calls();
    lab.sync_well("shop");
    lab.refresh("shop");
    assert_eq!(calls(), before, "status writes and sync requests must not reach the webhooks");
}

fn an_old_fault_does_not_block_a_release(lab: &Lab) {
    let release = lab.commit(&[("shop/map.yaml", &format!("{CONFIG_MAP}data: {{release: two}}\n"))]);
    let released = || shop(lab, ".spec.parts[].colour").spec(json!({"source": {"targetRevision": release}}));
    assert!(lab.apply(&released()).contains("respect-freezes-list"), "an old fault warns");
    lab.sync_well("shop");
    assert_eq!(lab.get("configmaps", "default", "shop")["data"]["release"], "two");
}

fn a_forced_sync_is_admitted_and_its_fault_recorded(lab: &Lab, syncguard: &Syncguard) {
    lab.put(&lab.app("forced").path("shop").namespace("forced"));
    let before = lab.webhook_calls(UPDATE_VALIDATOR);
    lab.sync_with(
        "forced",
        json!({"syncOptions": ["ServerSideApply=true"], "syncStrategy": {"hook": {"force": true}}}),
    );
    assert!(lab.webhook_calls(UPDATE_VALIDATOR) > before);
    if argocd_is_at_least("3.1.0") {
        syncguard.wait_for_record("the warning", |record| record["findings"][0]["rule"] == "force-with-ssa");
    }
}

fn a_new_fault_is_denied_even_with_force(lab: &Lab) {
    let uid = lab.get_app("shop")["metadata"]["uid"].take();
    let denied = lab.try_apply(&shop(lab, ".spec.bolts[].size"), &["--force"]).stderr;
    for words in [
        "Forbidden",
        "respect-freezes-list",
        "spec.ignoreDifferences[0].jqPathExpressions[0]",
        "dropped",
        "Fix:",
    ] {
        assert!(denied.contains(words), "{words}: {denied}");
    }
    let after = lab.get_app("shop")["metadata"].take();
    assert_eq!(
        (&after["uid"], &after["deletionTimestamp"]),
        (&uid, &Value::Null),
        "--force must not delete it"
    );
    assert_eq!(lab.event_messages("shop", "Finding").len(), 1, "a finding is reported once");
}

fn a_faulty_app_can_be_deleted(lab: &Lab) {
    lab.delete("applications", ARGOCD, "shop");
    wait_until("the deletion", || lab.get_app("shop").is_null());
    assert!(lab.get("configmaps", "default", "shop").is_null());
}

fn too_deep_an_object_is_denied(lab: &Lab) {
    let refused = lab.api().create(&too_deep(lab, "deeper"));
    assert!(refused.status == 403 && refused.text().contains("levels deep"), "{}", refused.text());
}

#[test]
fn verdicts_reach_the_api_servers_own_audit_log() {
    let lab = Lab::with_audit_log();
    let _syncguard = lab.install(json!({"replicas": 1}));
    lab.create_project();
    assert_eq!(lab.api().create(&freezing(lab.linkerd(), ".spec.parts[].colour")).status, 403);

    let annotations = wait_for("the audit event", || {
        let mut events = lab.audit_events().into_iter();
        Some(events.find(|event| event["responseStatus"]["code"] == 403)?["annotations"].take())
    });
    assert_eq!(annotations["validate.syncguard.dev/verdict"], "deny");
    assert_eq!(annotations["validate.syncguard.dev/findings"], "respect-freezes-list");
    assert_eq!(annotations["mutate.syncguard.dev/patterns"], "linkerd-control-plane");
}

fn too_deep(lab: &Lab, name: &str) -> Value {
    lab.app(name).values((0..130).fold(json!(1), |inner, _| json!({"a": inner}))).0
}

fn sync_requests_of_patched_apps_reach_only_the_mutator(lab: &Lab) {
    lab.put(&lab.vpa("patched"));
    // The first sync lifts the rules to write the certificates, which is a change of the spec.
    lab.sync_well("patched");
    lab.refresh("patched");
    let (mutator, validator) = (lab.webhook_calls(MUTATOR), lab.webhook_calls(VALIDATOR));
    let state = lab.sync_with("patched", json!({"syncOptions": []}));
    assert_eq!(state["operation"]["sync"]["syncOptions"], json!([RESPECT]));
    assert!(lab.webhook_calls(MUTATOR) > mutator);
    assert_eq!(lab.webhook_calls(VALIDATOR), validator);
}

fn the_record_cannot_be_forged(lab: &Lab) {
    let own = json!({"kind": "ConfigMap", "jsonPointers": ["/data/stamp"]});
    let forged =
        json!({"version": 1, "rules": [own], "respect": "syncs", "issuedAt": "2099-01-01T00:00:00Z"})
            .to_string();
    let created = lab.put(&lab.app("forger").ignore(json!([own])).annotation(RECORD, &forged));
    assert_eq!((record(&created), rule_count(&created)), (Value::Null, 1));

    let genuine = record(
        &lab.wait_for_app("patched", "the certificate's date", |app| record(app)["issuedAt"].is_string()),
    );
    for attempt in [json!(forged), Value::Null] {
        let patched = lab.patch(
            "applications",
            ARGOCD,
            "patched",
            &json!({"metadata": {"annotations": {RECORD: attempt}}}),
        );
        assert_eq!((record(&patched), rule_count(&patched)), (genuine.clone(), 2));
    }
}

fn audit_records_hold_no_values(lab: &Lab, syncguard: &Syncguard) {
    const SECRET: &str = "correct-horse";
    let helm = json!({"values": format!("a: {SECRET}"), "parameters": [{"name": "b", "value": format!("{SECRET}$x")}]});
    let source =
        json!({"source": {"repoURL": format!("https://me:{SECRET}@git.example.com/shop"), "helm": helm}});
    let app = freezing(lab.app("audited"), ".spec.parts[].colour").spec(source).values(json!({"c": SECRET}));
    let denied = lab.api().as_user("robin").create(&app);
    assert_eq!(denied.status, 403);

    let record = syncguard.wait_for_record("the denial", |record| record["name"] == "audited");
    let fields = ["user", "operation", "kind", "namespace", "project", "dryRun", "verdict"]
        .map(|field| &record[field]);
    assert_eq!(json!(fields), json!(["robin", "CREATE", "Application", ARGOCD, "lab", false, "deny"]));
    assert!(items(&record["findings"]).iter().any(|finding| finding["rule"] == "respect-freezes-list"));
    assert!(
        record["time"].is_string()
            && record["groups"].is_array()
            && record["sources"][0]["targetRevision"] == "main"
    );
    let event = lab.wait_for_event("audited", "Denied", "respect-freezes-list");
    for text in [
        denied.text(),
        denied.warnings.concat(),
        event,
        json!(syncguard.audit()).to_string(),
        syncguard.logs(),
    ] {
        assert!(!text.contains(SECRET), "{text}");
    }
}
