//! What a writer is free to choose decides nothing. tests/cluster/tenant.rs has the same on a real Argo CD.

use serde_json::{Value, json};
use syncguard::argo::{Kind, Object};
use syncguard::input::Change;
use syncguard::review;

use crate::custom::{from, policy};
use crate::webhook::Webhook;
use crate::world::*;

const FROM_ACME_MAIN: &str =
    "sources.all(source, source.repoURL.startsWith('https://acme/') && source.targetRevision == 'main')";
const SERVER: &str = "system:serviceaccount:argocd:argocd-server";
const CONTROLLER: &str = "system:serviceaccount:argocd:argocd-application-controller";
const COMMIT: &str = "0123456789012345678901234567890123456789";

fn stored() -> Value {
    with(&from("https://acme/a", "main"), json!({"metadata": {"creationTimestamp": "2030-01-01T00:00:00Z"}}))
}

fn evil() -> Value {
    source(["https://evil/", "shop", "main"])
}

fn is_admitted(webhook: &Webhook, user: &str, old: &Value, patch: Value) -> bool {
    webhook.validate(&with(old, patch), Some(old), json!({"userInfo": {"username": user}}))["allowed"] == true
}

#[test]
fn a_revision_is_judged_unless_argo_cd_may_have_resolved_it() {
    let webhook = Webhook::new(&policy(FROM_ACME_MAIN));
    for (revision, admitted) in
        [("main", [true; 3]), (COMMIT, [false, true, true]), ("2.0.0", [false, false, true])]
    {
        let sync = json!({"operation": {"sync": {"revision": revision}}});
        let users = ["system:serviceaccount:argocd:ci", SERVER, CONTROLLER];
        assert_eq!(
            users.map(|user| is_admitted(&webhook, user, &stored(), sync.clone())),
            admitted,
            "{revision}"
        );
    }
    let two = with(&stored(), json!({"spec": {"sources": vec![&stored()["spec"]["source"]; 2]}}));
    assert!(!is_admitted(
        &webhook,
        "robin",
        &two,
        json!({"operation": {"sync": {"revisions": ["", "other"]}}})
    ));

    let from_git =
        json!({"userInfo": {"username": CONTROLLER}, "options": {"fieldManager": "argocd-controller"}});
    let new = with(&stored(), json!({"operation": {"sync": {"revision": COMMIT}}}));
    assert_eq!(webhook.validate(&new, Some(&stored()), from_git)["allowed"], false);
}

#[test]
fn a_comparison_vouches_for_nothing_under_another_spec() {
    let webhook = Webhook::new(&policy(&format!("project != 'p' || {FROM_ACME_MAIN}")));
    let status = json!({"reconciledAt": "2031-01-01T00:00:00Z", "sync": {"status": "Unknown"}});
    let old = with(&stored(), json!({"spec": {"project": "q", "source": evil()}, "status": status}));
    let moved = json!({"spec": stored()["spec"], "operation": {"sync": {"source": evil()}}});
    assert!(!is_admitted(&webhook, "robin", &old, moved));
}

#[test]
fn a_running_state_without_a_request_is_judged_when_one_comes() {
    let webhook = Webhook::new(&policy(FROM_ACME_MAIN));
    let state = json!({"phase": "Running", "operation": {"sync": {"source": evil()}}});
    let old = with(&stored(), json!({"status": {"operationState": state}}));
    assert!(is_admitted(&webhook, "robin", &old, json!({"spec": {"revisionHistoryLimit": 1}})));
    assert!(!is_admitted(&webhook, "robin", &old, json!({"operation": {"sync": {}}})));
}

#[test]
fn the_controller_may_record_only_what_was_asked_for() {
    let webhook = Webhook::new(&policy(FROM_ACME_MAIN));
    let at = |revision: &str| json!({"source": evil(), "revision": revision});
    let state =
        |result: Value| json!({"status": {"operationState": {"phase": "Running", "syncResult": result}}});
    let history =
        json!({"status": {"history": [with(&at(COMMIT), json!({"deployedAt": "2031-01-01T00:00:00Z"}))]}});
    let other = COMMIT.replace('0', "f");
    for (asked, written, admitted) in [
        (json!({}), state(at(COMMIT)), false),
        (json!({}), history.clone(), false),
        (at(COMMIT), state(at(COMMIT)), true),
        (at(COMMIT), history, true),
        (at("main"), state(at(COMMIT)), true),
        (at(COMMIT), state(at(&other)), false),
    ] {
        let old = with(&stored(), json!({"operation": {"sync": asked}}));
        assert_eq!(is_admitted(&webhook, CONTROLLER, &old, written.clone()), admitted, "{old} {written}");
    }
}

#[test]
fn the_controller_records_a_sync_that_only_its_asker_may_have() {
    let webhook = Webhook::new(&policy(&format!("request.userInfo.username == 'kim' || {FROM_ACME_MAIN}")));
    let request = json!({"operation": {"sync": {"source": evil()}}});
    assert_eq!(
        ["kim", "robin"].map(|user| is_admitted(&webhook, user, &stored(), request.clone())),
        [true, false]
    );
    let state = json!({"status": {"operationState": with(&request, json!({"phase": "Running"}))}});
    assert!(is_admitted(&webhook, CONTROLLER, &with(&stored(), request), state));
}

#[test]
fn the_history_says_what_may_be_deployed_and_not_who_may_ask_for_it() {
    let old = with(&stored(), json!({"status": {"history": [{"source": evil()}]}}));
    let rollback = json!({"operation": {"sync": {"source": evil()}}});
    for (expression, admitted) in
        [(FROM_ACME_MAIN, [true; 3]), ("object.spec == oldObject.spec", [false, true, false])]
    {
        let webhook = Webhook::new(&policy(expression));
        let users = ["robin", SERVER, CONTROLLER];
        assert_eq!(
            users.map(|user| is_admitted(&webhook, user, &old, rollback.clone())),
            admitted,
            "{expression}"
        );
    }
}

#[test]
fn a_past_that_the_mutator_has_not_removed_is_denied_whatever_its_date() {
    let webhook = Webhook::new(&policy(FROM_ACME_MAIN));
    for time in ["2020-01-01T00:00:00Z", "2031-01-01T00:00:00Z", "never"] {
        let history = json!({"history": [{"source": evil(), "deployedAt": time}]});
        for status in [history, json!({"sync": {"revision": "other"}, "reconciledAt": time})] {
            let new = with(&stored(), json!({"status": status}));
            assert!(
                [None, Some(&stored())].iter().all(|old| webhook.denial(&new, *old).is_some()),
                "{status}"
            );
        }
    }
    let bulky = json!({"status": {"sync": {"revision": "other", "revisions": vec![""; 100_001]}}});
    assert!(!is_admitted(&webhook, "robin", &stored(), bulky));
    let compared = with(&stored(), json!({"status": {"sync": {"revision": COMMIT, "status": "Synced"}}}));
    let stale = json!({"spec": {"revisionHistoryLimit": 1}, "status": {"sync": {"status": "OutOfSync"}}});
    assert!(is_admitted(&webhook, "robin", &compared, stale));
}

#[test]
fn history_does_not_move_to_where_it_is_forbidden() {
    let webhook = Webhook::new(&policy(&format!("project != 'p' || {FROM_ACME_MAIN}")));
    for (source, admitted) in [(evil(), false), (source(["https://acme/b", "shop", "main"]), true)] {
        let entry = json!({"source": source, "revision": COMMIT, "deployedAt": "2031-01-01T00:00:00Z"});
        let old = with(&stored(), json!({"spec": {"project": "q"}, "status": {"history": [entry]}}));
        assert_eq!(is_admitted(&webhook, "robin", &old, json!({"spec": {"project": "p"}})), admitted);
    }
}

#[test]
fn any_rule_of_the_policys_own_sees_a_syncs_sources_and_no_other_rule_does() {
    let sync = |sync| json!({"operation": {"sync": sync}});
    let pinned = with(&stored(), json!({"spec": {"source": {"targetRevision": "1.0.0"}}}));
    for (policy, request) in [
        (policy("object.spec.source.repoURL == 'https://acme/a'"), json!({"source": evil()})),
        (policy("!object.?operation.?sync.?manifests.hasValue()"), json!({"manifests": ["{}"]})),
        ("rules: {house-pinned-revision: deny}".to_owned(), json!({"revision": "main"})),
    ] {
        assert!(!is_admitted(&Webhook::new(&policy), "robin", &pinned, sync(request.clone())), "{policy}");
        assert!(is_admitted(&Webhook::new(""), "robin", &pinned, sync(request)));
    }
}

#[test]
fn an_old_finding_blocks_no_sync_and_a_pending_sync_does_not_move_with_the_app() {
    let webhook =
        Webhook::new(&policy("project != 'p' || sources.all(source, source.repoURL == 'https://acme/a')"));
    let old = from("https://old/", "main");
    assert!(is_admitted(&webhook, "robin", &old, json!({"operation": {"sync": {"revision": "other"}}})));

    let pending = with(&stored(), json!({"operation": {"sync": {"source": evil()}}}));
    assert!(is_admitted(&webhook, "robin", &pending, json!({"metadata": {"labels": {"a": "b"}}})));
    let elsewhere = with(&pending, json!({"spec": {"project": "q"}}));
    assert!(!is_admitted(&webhook, "robin", &elsewhere, json!({"spec": {"project": "p"}})));
    assert!(is_admitted(&webhook, "robin", &elsewhere, json!({"spec": {"project": "p"}, "operation": null})));
}

#[test]
fn a_rule_that_reads_the_request_judges_each_but_the_controllers_for_the_spec() {
    let pruning = json!({"operation": {"sync": {"prune": true}}});
    let automated = with(&stored(), json!({"spec": {"syncPolicy": {"automated": {"prune": true}}}}));
    let admitted = |expression, old: &Value| {
        let webhook = Webhook::new(&policy(expression));
        ["robin", SERVER, CONTROLLER].map(|user| is_admitted(&webhook, user, old, pruning.clone()))
    };
    assert_eq!(admitted("!has(object.operation)", &automated), [false, false, true]);
    assert_eq!(admitted("!has(object.operation)", &stored()), [false; 3]);
    assert_eq!(admitted("request.operation == 'CREATE'", &stored()), [true; 3]);

    let webhook = Webhook::new(&policy("!has(object.operation)"));
    assert!(!is_admitted(&webhook, "robin", &stored(), pruning));
    assert_eq!(webhook.last_record()["changed"], json!(["operation.sync"]));
}

#[test]
fn the_controllers_copy_of_a_request_that_prunes_is_judged_unless_it_is_true() {
    let webhook = Webhook::new(&policy("!has(object.operation) || request.userInfo.username == 'kim'"));
    let resources = [json!({"group": "", "kind": "ConfigMap", "name": "a"})];
    let request = json!({"sync": {"prune": true, "dryRun": true, "resources": resources, "syncOptions": []}});
    let old = with(&stored(), json!({"operation": request}));
    for (edit, admitted) in [
        (json!({"initiatedBy": {}, "retry": {}, "sync": {"syncOptions": null, "revision": COMMIT}}), true),
        (json!({"sync": {"dryRun": null}}), false),
        (json!({"sync": {"resources": null}}), false),
        (json!({"retry": {"refresh": true}}), false),
    ] {
        let state = json!({"phase": "Running", "operation": with(&request, edit.clone())});
        assert_eq!(
            is_admitted(&webhook, CONTROLLER, &old, json!({"status": {"operationState": state}})),
            admitted,
            "{edit}"
        );
    }
}

#[test]
fn a_hydrators_sync_source_is_a_source() {
    let hydrated = |sync_source: Value| {
        let dry = json!({"repoURL": "https://acme/a", "path": "a", "targetRevision": "main"});
        with(&stored(), json!({"spec": {"sourceHydrator": {"drySource": dry, "syncSource": sync_source}}}))
    };
    let webhook = Webhook::new(&policy(FROM_ACME_MAIN));
    let good = hydrated(json!({"path": "out", "targetBranch": "main"}));
    assert_eq!(webhook.denial(&good, None), None);
    assert!(webhook.denial(&hydrated(json!({"path": "out", "targetBranch": "other"})), None).is_some());
    let evil = hydrated(json!({"repoURL": "https://evil/", "path": "out", "targetBranch": "main"}));
    assert!(webhook.denial(&evil, Some(&good)).unwrap().contains("spec.sourceHydrator"));
    assert_eq!(webhook.last_record()["sources"][1]["repoURL"], "https://evil/");
    let denial = Webhook::new("rules: {house-pinned-revision: deny}").denial(&good, None).unwrap();
    assert!(denial.contains("spec.sourceHydrator.syncSource.targetBranch"), "{denial}");
}

#[test]
fn the_empty_fields_that_a_program_drops_are_no_change() {
    let webhook = Webhook::new(&policy("has(object.spec.info) || object.spec == oldObject.spec"));
    let spec = json!({"info": [], "syncPolicy": {"automated": {"enabled": false, "prune": false}, "retry": {"limit": 0}}});
    let old = with(&stored(), json!({"spec": spec}));
    let starting = |spec| json!({"operation": {"sync": {}}, "spec": spec});
    assert!(is_admitted(
        &webhook,
        SERVER,
        &old,
        starting(
            json!({"info": null, "syncPolicy": {"automated": {"prune": null}, "retry": {"limit": null}}})
        )
    ));
    assert!(!is_admitted(
        &webhook,
        SERVER,
        &old,
        starting(json!({"info": null, "syncPolicy": {"automated": {"enabled": null}}}))
    ));

    assert!(!is_admitted(
        &webhook,
        "robin",
        &old,
        starting(json!({"info": null, "source": {"directory": {}}}))
    ));

    let going = with(
        &old,
        json!({"metadata": {"deletionTimestamp": "2030-01-02T00:00:00Z", "finalizers": ["a", "b"]}}),
    );
    assert!(is_admitted(
        &webhook,
        "robin",
        &going,
        json!({"metadata": {"finalizers": ["a"]}, "spec": {"info": null}})
    ));
    assert!(!is_admitted(&webhook, "robin", &going, json!({"spec": {"info": null}})));

    let webhook = Webhook::new(&policy("object.spec == oldObject.spec"));
    let emptied = with(&stored(), json!({"spec": {"syncPolicy": {}}}));
    assert!(is_admitted(&webhook, CONTROLLER, &emptied, json!({"spec": {"syncPolicy": null}})));

    let in_list = |source| json!({"spec": {"sources": [with(&evil(), source)]}});
    for (block, admitted) in [(json!({"recurse": false}), true), (json!({"include": "*.yaml"}), false)] {
        let old = with(&stored(), in_list(json!({"directory": block})));
        assert_eq!(is_admitted(&webhook, CONTROLLER, &old, in_list(json!({}))), admitted, "{block}");
    }

    // But an empty block chooses the tool.
    let chosen = json!({"spec": {"source": {"directory": {"exclude": ""}}}});
    assert!(!is_admitted(&webhook, CONTROLLER, &old, with(&chosen, json!({"operation": {"sync": {}}}))));
    assert!(!is_admitted(
        &webhook,
        "robin",
        &going,
        with(&chosen, json!({"metadata": {"finalizers": ["a"]}}))
    ));
}

#[test]
fn an_entry_with_an_empty_value_in_a_map_of_the_users_is_a_change() {
    let webhook = Webhook::new(&policy("oldObject == null || object.spec == oldObject.spec"));
    let source = with(&stored()["spec"]["source"], json!({"kustomize": {"commonLabels": {"edited": ""}}}));
    let namespace = json!({"syncPolicy": {"managedNamespaceMetadata": {"labels": {"edited": ""}}}});
    for patch in [
        json!({"operation": {"sync": {"source": source}}}),
        json!({"operation": {"sync": {"source": with(&stored()["spec"]["source"], json!({"directory": {}}))}}}),
        json!({"operation": {"sync": {}}, "spec": {"source": source}}),
        json!({"operation": {"sync": {}}, "spec": namespace}),
    ] {
        assert!(!is_admitted(&webhook, "robin", &stored(), patch.clone()), "{patch}");
    }
}

#[test]
fn an_empty_block_is_a_change_unless_go_would_add_or_drop_it() {
    let webhook = Webhook::new(&policy("object.spec == oldObject.spec"));
    let patches = json!({"kustomize": {"patches": [{"patch": "a"}]}, "directory": {"recurse": true}});
    let old = with(&stored(), json!({"spec": {"source": patches}}));
    for (block, admitted) in [
        (json!({"kustomize": {"patches": [{"patch": "a", "target": {}}]}}), false),
        (json!({"kustomize": {"patches": [{"patch": "a", "target": {"kind": ""}}]}}), false),
        (json!({"fromANewerArgoCd": {}}), false),
        (json!({"kustomize": {"patches": [{"patch": "a", "options": {}}], "commonLabels": {}}}), true),
        (json!({"directory": {"jsonnet": {"libs": []}}}), true),
    ] {
        let source = json!({"source": with(&old["spec"]["source"], block)});
        for patch in
            [json!({"operation": {"sync": source}}), json!({"operation": {"sync": {}}, "spec": source})]
        {
            assert_eq!(is_admitted(&webhook, "robin", &old, patch.clone()), admitted, "{patch}");
        }
    }
}

#[test]
fn any_field_of_an_owner_reference_is_a_change() {
    let webhook = Webhook::new(&policy(
        "oldObject == null || object.metadata.ownerReferences == oldObject.metadata.ownerReferences",
    ));
    let owner =
        json!({"apiVersion": "v1", "kind": "ApplicationSet", "name": "set", "uid": "1", "controller": true});
    let owned = |owner| json!({"metadata": {"ownerReferences": [owner]}});
    let old = with(&stored(), owned(owner.clone()));
    for edit in [
        json!({"controller": false}),
        json!({"uid": "2"}),
        json!({"apiVersion": "v2"}),
        json!({"blockOwnerDeletion": true}),
    ] {
        assert!(!is_admitted(&webhook, "robin", &old, owned(with(&owner, edit.clone()))), "{edit}");
    }
}

#[test]
fn two_writes_that_are_not_judged_do_not_make_the_stored_object_unreadable() {
    let deep = (0..140).fold(json!({}), |inner, _| json!({"f:a": inner}));
    let metadata = json!({"managedFields": [{"manager": "x", "fieldsV1": {"f:status": deep}}]});
    let old =
        with(&stored(), json!({"metadata": metadata, "operation": {"sync": {"autoHealAttemptsCount": 1.5}}}));
    assert!(!is_admitted(
        &Webhook::new(&policy(FROM_ACME_MAIN)),
        "robin",
        &old,
        json!({"spec": {"source": evil()}})
    ));
}

#[test]
fn what_cannot_be_read_is_no_way_round() {
    let deep = json!({"helm": {"valuesObject": (0..200).fold(json!(1), |inner, _| json!({"a": inner}))}});
    let bulky = json!({"operation": {"sync": {"resources": vec![json!({}); 100_001]}}});
    let in_one_project = "mode: audit\noverrides: [{match: {projects: [p]}, mode: enforce}]";
    for more in ["", in_one_project] {
        let webhook = Webhook::new(&(policy(FROM_ACME_MAIN) + more));
        for (old, patch) in [
            (stored(), json!({"spec": {"source": with(&evil(), deep.clone())}})),
            (stored(), json!({"operation": {"sync": {"source": with(&evil(), deep.clone())}}})),
            (stored(), json!({"spec": {"source": evil(), "syncPolicy": {"retry": {"limit": "x"}}}})),
            (with(&stored(), bulky.clone()), json!({"spec": {"source": evil()}})),
        ] {
            assert!(!is_admitted(&webhook, "robin", &old, patch));
        }
    }
    let frozen = Webhook::new(&policy("oldObject == null"));
    assert!(!is_admitted(
        &frozen,
        "robin",
        &with(&stored(), bulky),
        json!({"operation": null, "spec": {"project": "q"}})
    ));
}

#[test]
fn a_record_hides_only_what_syncguard_would_add_or_has_added() {
    let (world, webhook) =
        (World::default(), Webhook::new(&policy("project != 'p' || !has(object.spec.ignoreDifferences)")));
    let held = world.mutate(&app(POSTGRESQL, json!({})), None);
    let restored = world.mutate(&held, None);
    assert_eq!((webhook.denial(&restored, None), &restored["spec"]), (None, &held["spec"]));

    let own = json!({"group": "example.com", "kind": "Route", "name": "a", "jsonPointers": ["/spec/rules/0/weight"]});
    let (mut forged, mut made_up) = (held.clone(), record(&held));
    forged["spec"]["ignoreDifferences"].as_array_mut().unwrap().push(own.clone());
    made_up["rules"].as_array_mut().unwrap().push(own);
    forged["metadata"]["annotations"][RECORD] = made_up.to_string().into();
    for old in [None, Some(&held)] {
        assert!(Webhook::new("").denial(&forged, old).unwrap().contains("[respect-freezes-list]"));
    }
    assert!(webhook.denial(&forged, None).unwrap().contains("[ours]"));

    let other = with(&held, json!({"spec": {"project": "q"}}));
    let own_only = Webhook::new(&policy("size(object.spec.?ignoreDifferences.orValue([])) == 0"));
    for operation in [Value::Null, json!({"sync": {}})] {
        // A parent that syncs with Replace=true writes under the controller's own name.
        let replaced = with(&forged, json!({"spec": {"project": "q"}, "operation": operation}));
        assert!(!is_admitted(&own_only, CONTROLLER, &other, replaced));
    }

    // Once it is stored it cannot be told from what a render has shown, and blocks no release. But it does not move.
    assert!(is_admitted(&webhook, "robin", &forged, json!({"spec": {"revisionHistoryLimit": 1}})));
    for (app, may_move) in [(&held, true), (&forged, false)] {
        let elsewhere = with(app, json!({"spec": {"project": "q"}}));
        assert_eq!(is_admitted(&webhook, "robin", &elsewhere, json!({"spec": {"project": "p"}})), may_move);
    }
}

#[test]
fn a_record_that_the_mutator_has_missed_takes_no_entry_from_its_owner() {
    let own =
        json!([{"group": "apps", "kind": "Deployment", "name": "a", "jsonPointers": ["/spec/replicas"]}]);
    let old = with(&stored(), json!({"spec": {"ignoreDifferences": own}}));
    let claim =
        json!({"metadata": {"annotations": {RECORD: json!({"version": 1, "rules": own}).to_string()}}});
    let webhook = Webhook::new(&policy("object.spec == oldObject.spec"));
    for app in and_too_deep(&old) {
        assert!(!is_admitted(&webhook, "robin", &app, claim.clone()));
    }
}

/// The Application, and the same with metadata or a status that is nested deeper than a parser goes.
fn and_too_deep(app: &Value) -> [Value; 3] {
    let deep = (0..140).fold(json!({}), |inner, _| json!({"f:a": inner}));
    let metadata = json!({"managedFields": [{"manager": "x", "fieldsV1": {"f:status": deep}}]});
    let status = json!({"sync": {"comparedTo": {"source": {"helm": {"valuesObject": deep}}}}});
    [json!({}), json!({"metadata": metadata}), json!({"status": status})].map(|part| with(app, part))
}

#[test]
fn depth_outside_the_spec_changes_no_verdict_on_a_record() {
    let webhook = Webhook::new(&policy("!has(object.spec.ignoreDifferences)"));
    let held = World::default().mutate(&app(POSTGRESQL, json!({})), None);
    let edit = json!({"spec": {"revisionHistoryLimit": 1}});
    for (old, held) in and_too_deep(&stored()).iter().zip(and_too_deep(&held)) {
        let forged = with_group(old, json!({"lifted": "changed"}));
        assert!(!is_admitted(&webhook, "robin", old, with(&forged, edit.clone())));
        let response = webhook.validate(&with(&held, edit.clone()), Some(&held), json!({}));
        assert!(!response.to_string().contains("[ours]"), "{response}");
    }
}

/// The Application with a group that only a render has shown, in this state.
fn with_group(app: &Value, state: Value) -> Value {
    let resource = json!({"group": "apps", "kind": "Deployment", "name": "web"});
    let path = "/spec/template/metadata/annotations/rollme";
    let group = json!({
        "kind": "other", "state": state, "treatment": "hidden", "pattern": "rendered", "tier": "quiet",
        "evidence": "rendered", "rendered": true, "fields": [{"resource": resource, "path": path}],
    });
    let rules = (state == "held").then(|| json!([with(&resource, json!({"jsonPointers": [path]}))]));
    let record = with(&json!({"version": 2, "rendered": {}, "groups": [group]}), json!({"rules": rules}));
    with(
        app,
        json!({"metadata": {"annotations": {RECORD: record.to_string()}}, "spec": {"ignoreDifferences": rules}}),
    )
}

#[test]
fn lifting_and_restoring_rules_is_denied_in_nobodys_write() {
    let world = World::default();
    let held =
        world.mutate(&with_group(&stored(), json!("held")), Some(&with_group(&stored(), json!("held"))));
    let syncing = world.mutate(&with(&held, json!({"operation": {"sync": {}}})), Some(&held));
    let ended = world.mutate(&with(&syncing, json!({"operation": null})), Some(&syncing));
    let has_rules = |app: &Value| !list(&app["spec"]["ignoreDifferences"]).is_empty();
    assert_eq!([&held, &syncing, &ended].map(has_rules), [true, false, true]);

    let no_rules = policy("!has(object.spec.ignoreDifferences)");
    for policy in [&no_rules, &policy("oldObject == null")] {
        for (old, new) in [(&held, &syncing), (&syncing, &ended)] {
            for user in ["robin", SERVER, CONTROLLER] {
                let response =
                    Webhook::new(policy).validate(new, Some(old), json!({"userInfo": {"username": user}}));
                assert_eq!(response["allowed"], true, "{user}: {response}");
            }
        }
    }

    // The end of the sync went unseen, so the next edit brings the rules back.
    let lifted = with(&syncing, json!({"operation": null}));
    let edited = world.mutate(&with(&lifted, json!({"spec": {"revisionHistoryLimit": 1}})), Some(&lifted));
    assert!(has_rules(&edited));
    assert_eq!(Webhook::new(&no_rules).denial(&edited, Some(&lifted)), None);
}

#[test]
fn the_end_of_a_sync_takes_no_spec_past_the_limit() {
    let world = World::default();
    let held = with_group(&stored(), json!("held"));
    let held = world.mutate(&held, Some(&held));
    let syncing = world.mutate(&with(&held, json!({"operation": {"sync": {}}})), Some(&held));
    let webhook = Webhook::new("");
    let padded = |count| {
        with(&syncing, json!({"spec": {"source": {"helm": {"valuesObject": {"zeros": vec![0; count]}}}}}))
    };
    let mut full = (99_950..100_000).rev().map(padded);
    let full = full.find(|app| webhook.denial(app, Some(&syncing)).is_none()).unwrap();
    let ended = world.mutate(&with(&full, json!({"operation": null})), Some(&full));
    assert!(ended["operation"].is_null() && webhook.denial(&ended, Some(&full)).is_none());
}

#[test]
fn a_stored_request_past_the_limit_blocks_no_status_and_excuses_no_edit() {
    let webhook = Webhook::new(&policy(FROM_ACME_MAIN));
    let source =
        with(&stored()["spec"]["source"], json!({"helm": {"valuesObject": {"zeros": vec![0; 100_000]}}}));
    let request = json!({"operation": {"sync": {"source": source}}});
    assert!(!is_admitted(&webhook, "robin", &stored(), request.clone()));
    let old = with(&stored(), request);
    assert!(is_admitted(
        &webhook,
        CONTROLLER,
        &old,
        json!({"status": {"operationState": {"phase": "Running"}}})
    ));
    let moved = json!({"spec": {"project": "q"}});
    assert!(!is_admitted(&webhook, "robin", &old, moved.clone()));
    let mut with_null = with(&old, moved);
    with_null["metadata"]["labels"] = Value::Null;
    assert!(webhook.denial(&with_null, Some(&old)).is_some());
}

#[test]
fn a_made_up_group_is_judged_while_it_is_lifted() {
    let webhook = Webhook::new(&policy("project != 'p' || !has(object.spec.ignoreDifferences)"));
    let forged = with_group(&stored(), json!({"lifted": "changed"}));
    assert!(webhook.denial(&forged, None).unwrap().contains("[ours]"));
    assert!(!is_admitted(
        &webhook,
        "robin",
        &stored(),
        with(&forged, json!({"spec": {"revisionHistoryLimit": 1}}))
    ));

    let elsewhere = with(&forged, json!({"spec": {"project": "q"}}));
    assert_eq!(webhook.denial(&elsewhere, None), None);
    assert!(webhook.denial(&forged, Some(&elsewhere)).is_some());
    assert_eq!(Webhook::new("").denial(&forged, None), None);
}

#[test]
fn the_mark_hides_only_an_entry_that_syncguard_would_add() {
    let hides = r#"jqPathExpressions: ['.spec.ignoreDifferences[]? | select(.jsonPointers // [] | index("/syncguard.dev"))']"#;
    let world = World::default().ignoring_globally("argoproj.io_Application", hides);
    let own = json!({"kind": "ConfigMap", "name": "none-*", "jsonPointers": ["/data/a"]});
    let child = world.mutate(&from_git(&app(POSTGRESQL, json!({"ignoreDifferences": [own]}))), None);
    assert!(child["spec"]["ignoreDifferences"][1].to_string().contains("/syncguard.dev"), "{child}");
    let webhook = Webhook::new(&policy("object.spec.ignoreDifferences.all(rule, rule.kind == 'ConfigMap')"));
    assert_eq!(webhook.denial(&child, None), None);

    let mut forged = child.clone();
    let marked = json!({"kind": "Service", "name": "a", "jsonPointers": ["/spec", "/syncguard.dev"]});
    forged["spec"]["ignoreDifferences"].as_array_mut().unwrap().push(marked);
    assert!(webhook.denial(&forged, None).unwrap().contains("[ours]"));
}

#[test]
fn an_unknown_project_skips_a_rule_offline_and_fails_it_at_admission() {
    let policy = policy("project == 'free' || appProject.?metadata.?labels.?tier.orValue('') != 'gold'");
    let in_project = |name| with(&stored(), json!({"spec": {"project": name}}));
    let webhook = Webhook::new(&policy);
    assert!(webhook.denial(&stored(), None).unwrap().contains("its AppProject does not exist"));
    assert!(!is_admitted(&webhook, "robin", &stored(), json!({"spec": {"revisionHistoryLimit": 1}})));
    assert_eq!(webhook.denial(&in_project("free"), None), None);

    let mut world = World::with_policy(&policy);
    for (name, tier) in [("gold", "gold"), ("also-gold", "gold"), ("tin", "tin")] {
        let project = json!({"metadata": {"name": name, "labels": {"tier": tier}}, "spec": {"sourceRepos": ["*"], "destinations": [{"name": "*", "namespace": "*"}]}});
        world.facts.insert(&Object::from_manifest(Kind::AppProject, project).unwrap());
    }
    for (project, findings, skipped) in [("gold", 1, 0), ("tin", 0, 0), ("free", 0, 0), ("unknown", 0, 1)] {
        let object = Object::from_manifest(Kind::Application, in_project(project)).unwrap();
        let review = review::review(Change::new(&object, None), world.context());
        assert_eq!((review.findings.len(), review.skipped.len()), (findings, skipped), "{project}");
    }
    let is_old = |from| world.validate(&in_project("gold"), Some(&in_project(from)))[0].preexisting;
    assert_eq!(["gold", "also-gold", "unknown"].map(is_old), [true, false, false]);
}
