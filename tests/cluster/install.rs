//! The chart and the plain manifests.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::lab::pki::Authority;
use crate::lab::*;

fn try_render(values: &Value) -> Outcome {
    Sandbox::new().try_render(&project_path("deploy/chart"), SYNCGUARD, SYNCGUARD, values)
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("no {kind}"))
}

fn every_option() -> Value {
    json!({
        "tls": {"mode": "certManager", "clientCA": Authority::new().pem()},
        "image": {"digest": format!("sha256:{}", "0".repeat(64))},
        "rbac": {"patchApplications": false},
        "render": {
            "enabled": true, "repositorySecrets": ["git", "charts"], "networkPolicy": {"enabled": true},
            "tls": {"ca": Authority::new().pem(), "clientSecret": "repo-server-client"},
        },
        "networkPolicy": {"enabled": true, "webhookFrom": [{"ipBlock": {"cidr": "127.0.0.0/8"}}]},
        "serviceMonitor": {"enabled": true, "labels": {"release": "prometheus"}},
        "prometheusRule": {"enabled": true, "labels": {"release": "prometheus"}},
        "dashboard": {"enabled": true},
        "podLabels": {"team": "platform"}, "podAnnotations": {"note": "a: b"}, "webhookAnnotations": {"note": "c"},
        "imagePullSecrets": [{"name": "pull"}], "priorityClassName": "high", "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}], "extraEnv": [{"name": "NO_COLOR", "value": "1"}],
    })
}

#[test]
fn two_renders_are_identical_and_hold_no_secret_or_bundle() {
    for values in [json!({}), every_option()] {
        let first = try_render(&values).checked();
        assert_eq!(first, try_render(&values).checked());
        assert!(!first.contains("caBundle:") && !first.contains("kind: Secret"), "{first}");
    }
}

#[test]
fn the_plain_manifests_and_the_version_are_in_step() {
    let sandbox = Sandbox::new();
    let rendered = run(&mut sandbox.command(project_path("scripts/render-install.sh")), "").checked();
    let committed = fs::read_to_string(project_path("deploy/install.yaml")).unwrap();
    assert!(rendered == committed, "deploy/install.yaml is out of date; run `make manifests`");
    let objects = parse_yaml(&committed);
    let labels = &of_kind(&objects, "Deployment")["metadata"]["labels"];
    assert_eq!(labels["app.kubernetes.io/version"], env!("CARGO_PKG_VERSION"));
}

/// Where no policy selects the repo server yet, ours would shut Argo CD out. A Role with no names would be for all.
#[test]
fn rendering_alone_adds_no_network_policy_and_no_right_to_argo_cds_secrets() {
    let objects = parse_yaml(&try_render(&json!({"render": {"enabled": true}})).checked());
    assert!(
        of_kind(&objects, "Deployment")
            .to_string()
            .contains("--repo-server=argocd-repo-server.argocd.svc:8081")
    );
    for object in objects.iter().filter(|object| object["metadata"]["namespace"] == ARGOCD) {
        assert!(object["kind"] != "NetworkPolicy" && !object.to_string().contains("secrets"), "{object}");
    }
}

#[test]
fn a_mistake_in_the_values_is_named() {
    for (values, named) in [
        (json!({"failurePolicy": "fail"}), "failurePolicy"),
        // As a number, 2.10 would be 2.1.
        (json!({"config": {"argocd": {"version": 2.10}}}), "version"),
        (json!({"config": {"mode": "enforced"}}), "mode"),
        (json!({"config": {"mutaton": "off"}}), "mutaton"),
        (json!({"config": {"renewal": {"before": "30"}}}), "before"),
        (json!({"config": {"rules": {"allow-emtpy": "deny"}}}), "allow-emtpy"),
        (json!({"config": {"overrides": [{"match": {"names": ["a"]}, "mode": "warn"}]}}), "loosens"),
        (
            json!({"config": {"overrides": [{"match": {"projects": ["*"]}, "rules": {"allow-empty": false}}]}}),
            "loosens",
        ),
        (json!({"config": {"customRules": [{"id": "a", "kinds": ["Pod"]}]}}), "kinds"),
        (json!({"namespaceSelector": {"team": "a"}}), "namespaceSelector"),
        (json!({"replicaCount": 3}), "replicaCount"),
        (json!({"tls": {"mode": "secret"}}), "tls.secret.name"),
        (json!({"tls": {"clientCA": "ca.crt"}}), "clientCA"),
        (json!({"render": {"repoServer": "https://repo-server"}}), "repoServer"),
        (
            json!({"render": {"enabled": true, "tls": {"plaintext": true, "clientSecret": "a"}}}),
            "render.tls.plaintext",
        ),
        (json!({"selfApplication": {"name": "a\" || true"}}), "selfApplication"),
    ] {
        let outcome = try_render(&values);
        assert!(!outcome.success && outcome.stderr.contains(named), "{values}: {}", outcome.stderr);
    }
}

#[test]
fn only_a_policy_that_enforces_denials_of_its_own_fails_closed_by_default() {
    let custom = json!([{"id": "a", "kinds": ["Application"], "expression": "true", "message": "No.", "severity": "deny"}]);
    let gold = |mut entry: Value| {
        entry["match"] = json!({"projects": ["gold"]});
        json!([entry])
    };
    for (values, expected) in [
        (json!({}), "Ignore"),
        (json!({"failurePolicy": "Fail"}), "Fail"),
        (json!({"config": {"customRules": custom}}), "Fail"),
        (json!({"config": {"customRules": custom}, "failurePolicy": "Ignore"}), "Ignore"),
        (json!({"config": {"customRules": custom, "mode": "warn"}}), "Ignore"),
        (json!({"config": {"customRules": custom, "rules": {"a": "warn"}}}), "Ignore"),
        (json!({"config": {"customRules": custom, "rules": {"a": false}}}), "Ignore"),
        (
            json!({"config": {"customRules": custom, "mode": "audit", "overrides": gold(json!({"mode": "enforce"}))}}),
            "Fail",
        ),
        (json!({"config": {"overrides": gold(json!({"rules": {"allow-empty": "deny"}}))}}), "Fail"),
        (json!({"config": {"rules": {"allow-empty": "warn", "house-confirm-data-loss": "deny"}}}), "Ignore"),
    ] {
        let objects = parse_yaml(&try_render(&values).checked());
        let validator = &of_kind(&objects, "ValidatingWebhookConfiguration")["webhooks"][0];
        assert_eq!(validator["failurePolicy"], expected, "{values}");
    }
}

#[test]
fn the_chart_takes_the_policies_that_syncguard_takes() {
    let read = |file| fs::read_to_string(project_path(file)).unwrap();
    let page = read("docs/configuration.md") + &read("docs/custom-rules.md");
    let examples = page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut policies: Vec<_> =
        examples.filter(|example| !example.starts_with("metadata:")).map(str::to_owned).collect();
    policies.extend(["examples/company-policy.yaml", "fuzz/seeds/policy_file/full.yaml"].map(read));
    policies.push("{rules: null, mode: null, mutation: off, argocd: {version: null}}".to_owned());
    policies
        .push("{mode: warn, overrides: [{match: {labels: {a: b}}, mode: enforce, mutation: on}]}".to_owned());
    let patterns = fs::read_dir(project_path("patterns")).unwrap().map(|file| file.unwrap().path());
    let patterns = patterns.filter(|file| file.extension().is_some_and(|extension| extension == "yaml"));
    let patterns: Vec<_> = patterns.flat_map(|file| parse_yaml(&fs::read_to_string(file).unwrap())).collect();
    assert!(policies.len() > 8 && patterns.len() > 10);
    try_render(&json!({"config": {"patterns": patterns}})).checked();
    for policy in policies {
        let config = syncguard::yaml::parse_value(&policy).unwrap();
        let objects = parse_yaml(&try_render(&json!({"config": config})).checked());
        let mounted = of_kind(&objects, "ConfigMap")["data"]["policy.yaml"].as_str().unwrap();
        syncguard::policy::Policy::parse(mounted.as_bytes()).unwrap();
    }
}

#[test]
fn the_api_server_keeps_the_bookkeeping_that_the_webhook_would_ignore() {
    let objects = parse_yaml(&try_render(&json!({})).checked());
    let entries = items(&of_kind(&objects, "ValidatingWebhookConfiguration")["webhooks"]);
    let conditions =
        entries.iter().find(|entry| entry["name"] == UPDATE_VALIDATOR).unwrap()["matchConditions"]
            .to_string();
    let (_, list) = conditions.split_once("!(key in [").unwrap();
    let listed: Vec<_> = list.split(']').next().unwrap().split('\'').skip(1).step_by(2).collect();
    assert_eq!(listed, syncguard::review::BOOKKEEPING_ANNOTATIONS);
}

#[test]
fn the_api_server_takes_the_manifests_and_they_do_no_more_than_documented() {
    let lab = Lab::start();

    // The namespace enforces the restricted Pod Security level, so a pod template that breaks it would warn.
    let outcome = lab.try_kubectl(&["apply", "-f", project_path("deploy/install.yaml").to_str().unwrap()]);
    assert!(outcome.success && outcome.stderr.is_empty(), "{}", outcome.stderr);
    lab.put(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "other", "namespace": SYNCGUARD}}));
    scenarios!(lab, assert_rights(&lab, &[READING, CHANGING]));

    // The next values leave these out or change their ports, which an apply would not undo.
    for kind in ["rolebindings", "services", "deployments"] {
        lab.delete(kind, SYNCGUARD, SYNCGUARD);
    }
    scenarios!(
        lab,
        every_option_applies(&lab),
        assert_rights(&lab, &[READING, RENDERING]),
        an_outage_blocks_only_spec_changes(&lab)
    );
}

#[test]
fn argo_cd_installs_the_chart_and_syncs_through_an_outage() {
    let lab = Lab::with_argocd();
    lab.put(&lab.syncguard_app(json!({"failurePolicy": "Fail"})).automated());
    let syncguard = lab.run_syncguard();
    lab.wait_synced(SYNCGUARD);

    // Argo CD drops the empty list when it starts the first sync, so that write changes the spec.
    lab.put(&lab.app("shop").automated().ignore(json!([])));
    lab.put(&lab.app("child"));
    lab.put(&lab.app("parent"));
    syncguard.kill_all();
    lab.commit_object(
        "shop/a.json",
        &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}),
    );
    assert_eq!(lab.get_app("shop")["spec"]["ignoreDifferences"], json!([]));
    lab.refresh("shop");
    assert_eq!(lab.wait_synced("shop")["spec"]["ignoreDifferences"], Value::Null);

    // An `operation` in Git does not take a new spec past the validator.
    let child = lab.app("child").path("elsewhere").merge(json!({"operation": {"sync": {}}}));
    lab.commit_object("parent/child.json", &child);
    lab.refresh("parent");
    for option in ["ServerSideApply=false", "ServerSideApply=true"] {
        let state = lab.sync_with("parent", json!({"syncOptions": [option]}));
        assert!(state["syncResult"].to_string().contains(VALIDATOR), "{option}: {state}");
    }
}

/// Namespace, resource, name and verbs.
type Rights = &'static [[&'static str; 4]];

const READING: Rights = &[
    ["*", "applications", "*", "get list watch"],
    ["*", "applicationsets", "*", "get list watch"],
    ["*", "appprojects", "*", "get list watch"],
    ["*", "events", "*", "create"],
    ["*", "mutatingwebhookconfigurations", "*", "get"],
    ["*", "validatingwebhookconfigurations", "*", "get"],
    ["*", "apiservices", "*", "get"],
    ["argocd", "configmaps", "argocd-cm", "get list watch"],
    ["argocd", "statefulsets", "argocd-application-controller", "get list watch"],
    ["argocd", "deployments", "argocd-application-controller", "get list watch"],
];

const CHANGING: Rights = &[
    ["*", "applications", "*", "patch"],
    ["*", "mutatingwebhookconfigurations", "syncguard", "get list watch patch"],
    ["*", "validatingwebhookconfigurations", "syncguard", "get list watch patch"],
    ["syncguard", "secrets", "syncguard-ca", "get list watch create patch"],
];

const RENDERING: Rights = &[
    ["argocd", "secrets", "git", "get"],
    ["argocd", "secrets", "charts", "get"],
    ["syncguard", "secrets", "syncguard-digest-key", "get create patch"],
];

const NAMESPACES: [&str; 3] = ["default", SYNCGUARD, ARGOCD];

#[track_caller]
fn assert_rights(lab: &Lab, documented: &[Rights]) {
    // Every account has a few rights of its own.
    let mut expected = rights(lab, "other");
    for [scope, resource, name, verbs] in documented.concat() {
        for namespace in NAMESPACES.into_iter().filter(|namespace| [*namespace, "*"].contains(&scope)) {
            expected.extend(verbs.split(' ').map(|verb| format!("{namespace}: {verb} {resource} {name}")));
        }
    }
    wait_until("RBAC to take in the roles", || rights(lab, SYNCGUARD).len() == expected.len());
    assert_eq!(rights(lab, SYNCGUARD), expected);
}

/// What the API server says that a ServiceAccount of syncguard's namespace may do.
fn rights(lab: &Lab, account: &str) -> BTreeSet<String> {
    let api = lab.api().with_token(&lab.service_account_token(SYNCGUARD, account));
    let mut rights = BTreeSet::new();
    for namespace in NAMESPACES {
        let question = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview", "spec": {"namespace": namespace},
        });
        for rule in items(&api.create(&question).checked()["status"]["resourceRules"]) {
            let words = |key: &str| serde_json::from_value(rule[key].clone()).unwrap_or(vec!["*".to_owned()]);
            for resource in words("resources") {
                for name in words("resourceNames") {
                    rights.extend(
                        words("verbs").iter().map(|verb| format!("{namespace}: {verb} {resource} {name}")),
                    );
                }
            }
        }
    }
    rights
}

fn every_option_applies(lab: &Lab) {
    let objects = lab.render_chart(&every_option());
    let (builtin, custom): (Vec<_>, Vec<_>) = objects.iter().cloned().partition(|object| {
        !["cert-manager.io/v1", "monitoring.coreos.com/v1"].contains(&object["apiVersion"].as_str().unwrap())
    });
    for object in &builtin {
        let response = lab.api().apply(object);
        assert!(response.is_success() && response.warnings.is_empty(), "{response:?}");
    }
    assert_eq!(
        of_kind(&builtin, "NetworkPolicy")["spec"]["ingress"][1]["from"][0]["ipBlock"]["cidr"],
        "127.0.0.0/8"
    );
    assert_eq!(of_kind(&custom, "ServiceMonitor")["metadata"]["labels"]["release"], "prometheus");

    let pod = &of_kind(&builtin, "Deployment")["spec"]["template"]["spec"];
    assert!(items(&pod["containers"][0]["args"]).contains(&json!("--no-patch-applications")));
    let certificate = of_kind(&custom, "Certificate");
    assert_eq!(certificate["spec"]["secretName"], pod["volumes"][1]["secret"]["secretName"]);
    assert_eq!(certificate["spec"]["dnsNames"], json!(["syncguard.syncguard.svc"]));
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let annotations = &of_kind(&builtin, kind)["metadata"]["annotations"];
        assert_eq!(annotations["cert-manager.io/inject-ca-from"], "syncguard/syncguard");
    }
}

/// No replica runs here, so under `Fail` a write is refused exactly when the conditions send it to the validator.
fn an_outage_blocks_only_spec_changes(lab: &Lab) {
    let api = lab.api();
    let project = |name| json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": name}, "spec": {}});
    lab.put(&project("old"));
    lab.put(&lab.app("shop").cascading());
    lab.apply_chart(&json!({"failurePolicy": "Fail"}));
    let blocked = |response: http::Response| {
        assert!(response.is_success() || response.text().contains("failed calling webhook"), "{response:?}");
        !response.is_success()
    };
    wait_until("the validator to fail closed", || blocked(api.dry_run().create(&lab.app("new"))));
    let patch = |api: &Api, patch: Value| api.dry_run().patch("applications", ARGOCD, "shop", &patch);
    let new_spec = json!({"spec": {"project": "other"}});
    let sync_and_new_spec = json!({"spec": {"project": "other"}, "operation": {"sync": {}}});

    assert!(blocked(patch(api, new_spec.clone())));
    assert!(blocked(patch(&api.as_user(CONTROLLER), new_spec.clone())));
    assert!(blocked(patch(&api.as_user("system:serviceaccount:argocd:ci"), sync_and_new_spec.clone())));
    let as_from_git = api.path("applications", ARGOCD, "shop") + "?fieldManager=argocd-controller";
    let merge = "application/merge-patch+json";
    assert!(blocked(
        api.as_user(CONTROLLER).try_send("PATCH", &as_from_git, merge, &sync_and_new_spec).unwrap()
    ));
    assert!(blocked(api.create(&project("new"))));
    assert!(blocked(api.create(&project(SYNCGUARD))));
    assert!(blocked(api.create(&lab.app("default"))));
    assert!(blocked(api.create(&lab.app(SYNCGUARD))));
    assert!(blocked(api.create(&lab.app(SYNCGUARD).merge(json!({"metadata": {"namespace": "default"}})))));

    let mutator_calls = lab.webhook_calls(MUTATOR);
    assert!(!blocked(patch(api, json!({"status": {"sync": {"status": "Synced"}}}))));
    assert!(!blocked(patch(api, json!({"operation": {"sync": {}}}))));
    assert!(!blocked(patch(api, json!({"metadata": {"finalizers": null, "annotations": {"a": "b"}}}))));
    assert_eq!(lab.webhook_calls(MUTATOR), mutator_calls);
    assert!(!blocked(patch(api, json!({"metadata": {"annotations": {"syncguard.dev/patterns": "none"}}}))));
    assert_eq!(lab.webhook_calls(MUTATOR), mutator_calls + 1);

    for user in [CONTROLLER, APPSET_CONTROLLER, ARGOCD_SERVER] {
        assert!(!blocked(patch(&api.as_user(user), sync_and_new_spec.clone())), "{user}");
    }
    let without_manager = api.path("applications", ARGOCD, "shop") + "?dryRun=All";
    assert!(!blocked(
        api.as_user(CONTROLLER).try_send("PATCH", &without_manager, merge, &sync_and_new_spec).unwrap()
    ));
    assert!(!blocked(api.create(&project("default"))));
    let example = parse_yaml(&fs::read_to_string(project_path("deploy/application.yaml")).unwrap());
    assert!(!blocked(api.create(&example[0])));
    assert!(!blocked(api.delete("appprojects", ARGOCD, "old")));
    assert_eq!(lab.webhook_calls(DELETE_VALIDATOR), 1);
    assert!(!blocked(api.delete("applications", ARGOCD, "shop")));
    assert!(blocked(patch(api, new_spec.clone())));
    assert!(!blocked(patch(&api.as_user(CONTROLLER), new_spec)));
    assert!(!blocked(patch(api, json!({"metadata": {"finalizers": null}, "spec": {"project": "other"}}))));
}
