//! The roll-out guide, from audit to enforce, with the rules of examples/company-policy.yaml.

use std::fs;

use serde_json::{Value, json};

use crate::lab::*;

const NOTIFY: &str = "notifications.argoproj.io/subscribe.on-sync-failed.slack";

pub fn policy() -> Value {
    parse_yaml(&fs::read_to_string(project_path("examples/company-policy.yaml")).unwrap()).remove(0)
}

pub fn with_metadata(app: App) -> App {
    app.merge(json!({"metadata": {"labels": {"owner": "shop"}}})).annotation(NOTIFY, "shop")
}

/// An Application that every rule admits. Nothing serves its repository, so no Argo CD may be running.
pub fn compliant(lab: &Lab, name: &str) -> App {
    let source = json!({"repoURL": "https://git.example.com/acme-shop/deploy.git"});
    with_metadata(lab.app(name)).spec(json!({"project": "team-shop", "source": source}))
}

/// Sets the chart's values as `helm upgrade` would, and returns the path of the values file.
fn upgrade(lab: &Lab, mode: &str) -> (Value, String) {
    let mut values = lab.knowing_mirrors();
    json_patch::merge(&mut values, &json!({"config": policy()}));
    values["config"]["mode"] = mode.into();
    values["config"]["overrides"] =
        json!([{"match": {"labels": {"tier": "gold"}}, "rules": {"house-self-heal-required": "deny"}}]);
    lab.apply_chart(&values);
    let file = lab.sandbox().write("values.yaml", values.to_string());
    (values, file.display().to_string())
}

fn move_to(lab: &Lab, syncguard: &Syncguard, mode: &str) {
    syncguard.reload_policy(&upgrade(lab, mode).0["config"].to_string());
}

#[track_caller]
pub fn assert_denied(response: http::Response, words: &str) {
    assert!(response.status == 403 && response.text().contains(words), "{response:?}");
}

pub fn set(lab: &Lab, owners: &[&str]) -> Value {
    let elements: Vec<_> = owners
        .iter()
        .enumerate()
        .map(|(index, owner)| json!({"n": index.to_string(), "owner": owner}))
        .collect();
    let metadata =
        json!({"name": "generated-{{n}}", "labels": {"owner": "{{owner}}"}, "annotations": {NOTIFY: "a"}});
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
        "metadata": {"name": "set", "namespace": ARGOCD, "labels": {"owner": "shop"}},
        "spec": {"generators": [{"list": {"elements": elements}}], "template": {"metadata": metadata, "spec": lab.app("shop")["spec"]}},
    })
}

#[test]
fn the_roll_out_guide_leads_from_audit_to_enforce() {
    let lab = Lab::start();
    lab.start_argocd(ArgoCd { appsets: true, ..ArgoCd::default() });
    lab.publish_looping_charts();
    lab.create_open_project("production");
    lab.commit(&[("shop/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop}\n")]);
    lab.put(&lab.app("shop"));
    let (values, file) = upgrade(&lab, "audit");
    scenarios!(lab, scan_says_what_enforce_would_deny(&lab, &file));

    let syncguard = lab.install(values);
    scenarios!(lab, the_records_say_it_too(&lab, &syncguard));

    move_to(&lab, &syncguard, "warn");
    assert!(lab.apply(&lab.app("warned")).contains("[owner-label]"));
    scenarios!(lab, syncguard_may_mend_a_generated_app(&lab, &syncguard));

    move_to(&lab, &syncguard, "enforce");
    scenarios!(
        lab,
        each_rule_denies(&lab),
        old_findings_block_no_release_sync_or_refresh(&lab),
        a_move_or_a_label_is_no_way_around(&lab),
        a_sets_new_application_is_judged_like_any_other(&lab),
        every_spec_change_and_deletion_is_recorded(&lab, &syncguard)
    );
}

fn scan_says_what_enforce_would_deny(lab: &Lab, values: &str) {
    let audited = lab.cli(&["scan", "--config", values]).checked();
    assert!(audited.contains("Would be denied if created now: 0, and under enforce 1."), "{audited}");
    let enforced = lab.cli(&["scan", "--config", values, "--mode", "enforce"]);
    let row = enforced.stdout.lines().find(|line| line.contains("argocd/shop")).unwrap();
    assert!(
        !enforced.success && row.contains(" lab ") && row.contains("owner-label (deny)"),
        "{}",
        enforced.stdout
    );
    assert!(
        enforced
            .stdout
            .contains("Would be denied if created now: 1. With warnings: 0. Custom rules skipped: 3.")
    );
}

fn the_records_say_it_too(lab: &Lab, syncguard: &Syncguard) {
    let pruning = with_metadata(lab.app("pruning")).automated().spec(json!({"project": "production"}));
    let response = lab.api().as_user("robin").create(&pruning);
    assert!(response.is_success() && response.warnings.is_empty(), "{response:?}");
    lab.put(&set(lab, &["shop", ""]));
    for name in ["pruning", "generated-1"] {
        syncguard.wait_for_record(name, |record| record["name"] == name && record["wouldBe"] == "deny");
    }
    let replica = syncguard.replica();
    let log = lab
        .sandbox()
        .write("kubectl.log", replica.log() + &fs::read_to_string(replica.audit_file()).unwrap());
    let report = lab.cli(&["audit", "--since", "1h", "--format", "json", log.to_str().unwrap()]).checked();
    let report: Value = serde_json::from_str(&report).unwrap();
    for (table, name) in [("projects", "production"), ("rules", "no-production-prune"), ("users", "robin")] {
        let row = items(&report[table]).iter().find(|row| row["name"] == name).unwrap();
        assert_eq!(json!([row["denied"], row["wouldBeDenied"]]), json!([0, 1]), "{row}");
    }
    let labels = [("project", "production"), ("would_be", "deny")];
    assert_eq!(replica.metrics().count("syncguard_project_decisions_total", &labels), 1);
    wait_until("the gauge", || replica.metrics().count("syncguard_project_findings", &labels) == 1);
    lab.delete("applications", ARGOCD, "pruning");
}

/// Its repair is a write to the spec of a generated Application, which `no-hand-edits` denies to anyone else.
fn syncguard_may_mend_a_generated_app(lab: &Lab, syncguard: &Syncguard) {
    move_to(lab, syncguard, "audit");
    let mut charts = set(lab, &["shop"]);
    charts["metadata"]["name"] = "charts".into();
    charts["spec"]["template"]["metadata"]["name"] = "vpa-{{n}}".into();
    charts["spec"]["template"]["spec"] = lab.vpa("vpa")["spec"].clone();
    lab.put(&charts);
    lab.wait_for_app("vpa-0", "its creation", |_| true);
    move_to(lab, syncguard, "enforce");
    lab.wait_patched("vpa-0");
    let is_ours = |record: &Value| {
        record["user"] == "system:serviceaccount:syncguard:syncguard" && record["webhook"] == "validate"
    };
    assert_eq!(syncguard.wait_for_record("the repair", is_ours)["wouldBe"], "allow");
    move_to(lab, syncguard, "warn");
}

fn each_rule_denies(lab: &Lab) {
    let api = lab.api().as_user("robin").dry_run();
    let good = || with_metadata(lab.app("new"));
    api.create(&good()).checked();
    assert_denied(api.create(&lab.app("new").annotation(NOTIFY, "a")), "[owner-label]");
    assert_denied(api.create(&good().spec(json!({"project": "team-shop"}))), "[team-repositories]");
    assert_denied(
        api.create(&good().automated().spec(json!({"project": "production"}))),
        "[no-production-prune]",
    );
    assert_denied(
        api.create(&good().merge(json!({"metadata": {"annotations": null}}))),
        "[failure-notification]",
    );
    let edit = |api: &Api| api.patch("appprojects", ARGOCD, "lab", &json!({"spec": {"description": "mine"}}));
    assert_denied(edit(&api), "[project-admins]");
    edit(&api.in_group("platform-admins")).checked();
    for patch in
        [json!({"spec": {"source": {"path": "mine"}}}), json!({"metadata": {"ownerReferences": null}})]
    {
        for writer in [&api, &lab.api().as_user(CONTROLLER)] {
            assert_denied(writer.patch("applications", ARGOCD, "generated-0", &patch), "[no-hand-edits]");
        }
    }
}

fn old_findings_block_no_release_sync_or_refresh(lab: &Lab) {
    let release = json!({"spec": {"source": {"targetRevision": lab.commit(&[("shop/notes", "2")])}}});
    let response = lab.api().patch("applications", ARGOCD, "shop", &release);
    assert!(response.is_success() && response.warnings.concat().contains("[owner-label]"), "{response:?}");
    let calls = || [UPDATE_VALIDATOR, ARGOCD_VALIDATOR, RECORDER].map(|webhook| lab.webhook_calls(webhook));
    let before = calls();
    lab.refresh("shop");
    assert_eq!(calls(), before);
    lab.sync_well("shop");
    assert_eq!(calls().iter().sum::<u64>(), before.iter().sum::<u64>() + 1, "one rule reads the request");
}

fn a_move_or_a_label_is_no_way_around(lab: &Lab) {
    let automated = json!({"syncPolicy": {"automated": {"prune": true}}});
    lab.put(&with_metadata(lab.app("mover")).path("shop").spec(automated));
    let patch = |patch| lab.api().patch("applications", ARGOCD, "mover", &patch);
    assert_denied(patch(json!({"spec": {"project": "production"}})), "[no-production-prune]");
    assert_denied(
        patch(json!({"metadata": {"labels": {"tier": "gold"}}})),
        "overrides[0], for labels `tier=gold`",
    );
    assert_denied(patch(json!({"metadata": {"labels": {"owner": null}}})), "[owner-label]");
    assert_denied(patch(json!({"metadata": {"annotations": {NOTIFY: null}}})), "[failure-notification]");

    // A step of a RollingSync.
    lab.wait_for_app("mover", "no operation", |app| {
        app["status"]["operationState"]["finishedAt"].is_string() && app["operation"].is_null()
    });
    let step = json!({"spec": {"project": "production"}, "operation": {"sync": {}}});
    assert_denied(
        lab.api().as_user(APPSET_CONTROLLER).patch("applications", ARGOCD, "mover", &step),
        "[no-production-prune]",
    );
    lab.put(&with_metadata(lab.app("rolled")).path("shop").spec(json!({"project": "production"})));
    let pruning = |user| {
        let request = json!({"operation": {"sync": {"prune": true}}});
        lab.api().as_user(user).patch("applications", ARGOCD, "rolled", &request)
    };
    for controller in [APPSET_CONTROLLER, CONTROLLER] {
        assert_denied(pruning(controller), "[production-prune-is-manual]");
    }
    pruning(ARGOCD_SERVER).checked();
    let waiting = with_metadata(lab.app("retried")).annotation("argocd.argoproj.io/skip-reconcile", "true");
    lab.put(
        &waiting.merge(json!({"operation": {"initiatedBy": {"automated": true}, "sync": {"prune": true}}})),
    );
    let moved =
        lab.api().patch("applications", ARGOCD, "retried", &json!({"spec": {"project": "production"}}));
    assert_denied(moved, "[production-prune-is-manual]");

    // A parent's manifest makes the running sync prune. The controller would write a denied state for ever, and under
    // Replace=true a parent looks like it, so there the sync is removed.
    let pending = json!({"spec": {"project": "production"}, "operation": {"sync": {"prune": false}}});
    lab.api().patch("applications", ARGOCD, "retried", &pending).checked();
    let state = json!({"phase": "Running", "startedAt": "2030-01-01T00:00:00Z", "operation": {"sync": {"prune": true}}});
    let write_as = |manager: &str| {
        let path = lab.api().path("applications", ARGOCD, "retried") + "?fieldManager=" + manager;
        let patch = json!({"status": {"operationState": state}});
        lab.api()
            .as_user(CONTROLLER)
            .try_send("PATCH", &path, "application/merge-patch+json", &patch)
            .unwrap()
    };
    assert_denied(write_as("argocd-controller"), "[production-prune-is-manual]");
    let stored = write_as("argocd-application-controller").checked();
    assert!(stored["operation"].is_null() && stored["status"]["operationState"].is_null(), "{stored}");

    // A person's dry run does not vouch for the real thing.
    let request = |dry_run: bool| json!({"operation": {"sync": {"prune": true, "dryRun": dry_run}}});
    lab.api().patch("applications", ARGOCD, "retried", &request(true)).checked();
    let real = lab.api().as_user(CONTROLLER).patch("applications", ARGOCD, "retried", &request(false));
    assert_denied(real, "[production-prune-is-manual]");
    let stored = write_as("argocd-application-controller").checked();
    assert!(stored["operation"].is_null() && stored["status"]["operationState"].is_null(), "{stored}");

    // But the controller may record what a person has asked for, in Go's spelling.
    let resources = [json!({"group": "", "kind": "ConfigMap", "name": "gone"})];
    let sync = json!({"prune": true, "dryRun": false, "resources": resources, "syncOptions": []});
    assert_eq!(lab.sync_with("rolled", sync)["phase"], "Succeeded");
}

fn a_sets_new_application_is_judged_like_any_other(lab: &Lab) {
    lab.put(&set(lab, &["shop", "", "", "shop"]));
    lab.wait_for_event("generated-2", "Denied", "[owner-label]");
    lab.wait_for_app("generated-3", "its creation", |_| true);
    assert!(lab.get_app("generated-2").is_null());
}

fn every_spec_change_and_deletion_is_recorded(lab: &Lab, syncguard: &Syncguard) {
    let admin = lab.api().as_user("kim").in_group("platform-admins");
    admin
        .patch("appprojects", ARGOCD, "production", &json!({"spec": {"signatureKeys": [{"keyID": "A"}]}}))
        .checked();
    admin.create(&with_metadata(lab.app(SYNCGUARD)).namespace(SYNCGUARD)).checked();
    admin
        .patch(
            "applications",
            ARGOCD,
            SYNCGUARD,
            &json!({"spec": {"source": {"helm": {"passCredentials": true}}}}),
        )
        .checked();
    admin.delete("applications", ARGOCD, "warned").checked();
    admin.delete("applicationsets", ARGOCD, "set").checked();
    for expected in [
        ["UPDATE", "production", "spec.signatureKeys"],
        ["UPDATE", SYNCGUARD, "spec.source.helm.passCredentials"],
        ["DELETE", "warned", "spec"],
        ["DELETE", "set", "spec"],
    ] {
        syncguard.wait_for_record(&expected.join(" "), |record| {
            record["user"] == "kim"
                && json!([record["operation"], record["name"], record["changed"][0]]) == json!(expected)
        });
    }
}
