//! A tenant who may write Applications, against the company's policy and the chart's defaults.

use serde_json::{Value, json};

use crate::admission::RESERVED_KEY;
use crate::charts::{RECORD, record, rule_count};
use crate::company::{assert_denied, policy, with_metadata};
use crate::lab::tools::argocd_is_at_least;
use crate::lab::*;

const REPOSITORIES: &str = "[team-repositories]";

fn config_map(name: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}).to_string()
}

/// The lab's repository stands in for the team's. It is also the forbidden one, spelt with a last slash.
fn forbidden(lab: &Lab, path: &str) -> Value {
    json!({"repoURL": lab.repo_url() + "/", "path": path, "targetRevision": "main"})
}

fn values(lab: &Lab) -> Value {
    let rule = |id: &str, expression: &str| json!({"id": id, "kinds": ["Application"], "expression": expression, "message": "No.", "severity": "deny"});
    let mut values = lab.knowing_mirrors();
    json_patch::merge(&mut values, &json!({"config": policy()}));
    let rules = values["config"]["customRules"].as_array_mut().unwrap();
    // With it, every sync by hand would reach the webhook.
    rules.retain(|rule| rule["id"] != "production-prune-is-manual");
    let repositories = rules.iter_mut().find(|rule| rule["id"] == "team-repositories").unwrap();
    repositories["expression"] =
        format!("project != 'team-shop' || sources.all(source, source.repoURL == '{}')", lab.repo_url())
            .into();
    rules.extend([
        rule("from-main", "project != 'team-shop' || sources.all(source, source.targetRevision == 'main')"),
        rule("no-ignoring", "project != 'strict' || !has(object.spec.ignoreDifferences)"),
        rule(
            "gold",
            "!project.startsWith('gold') || appProject.metadata.?labels.?tier.orValue('') != 'lead'",
        ),
        rule("slow", "object.spec.?info.orValue([]).all(it, it.value.find('(a|b){200}c') == '')"),
    ]);
    values
}

fn team_app(lab: &Lab, name: &str) -> App {
    with_metadata(lab.app(name)).path("shop").namespace(name).spec(json!({"project": "team-shop"}))
}

/// Its set does not exist, so nothing undoes what is done to it.
fn generated(app: App) -> App {
    let set =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "none", "uid": "1"});
    app.merge(json!({"metadata": {"ownerReferences": [set]}}))
}

fn robin(lab: &Lab) -> Api {
    lab.api().as_user("robin")
}

fn patch(api: &Api, name: &str, patch: Value) -> http::Response {
    api.patch("applications", ARGOCD, name, &patch)
}

/// The writes that deploy a forbidden source while the spec names a permitted one.
fn detours(lab: &Lab) -> [(&'static str, Value); 5] {
    let running = |name| json!({"phase": "Running", "startedAt": "2030-01-01T00:00:00Z", "operation": {"sync": {"source": forbidden(lab, name)}}});
    let hydrator = json!({
        "drySource": {"repoURL": lab.repo_url(), "path": "shop", "targetRevision": "main"},
        "syncSource": {"path": "shop", "targetBranch": "main"},
    });
    [
        ("source", json!({"operation": {"sync": {"source": forbidden(lab, "source")}}})),
        (
            "sources",
            json!({"operation": {"sync": {"sources": [forbidden(lab, "sources")], "revisions": ["main"]}}}),
        ),
        ("manifests", json!({"operation": {"sync": {"manifests": [config_map("manifests")]}}})),
        ("state", json!({"operation": {"sync": {}}, "status": {"operationState": running("state")}})),
        (
            "beside",
            json!({"operation": {"sync": {}}, "spec": {"sourceHydrator": hydrator, "sources": [forbidden(lab, "beside")]}}),
        ),
    ]
}

#[test]
fn a_tenant_finds_no_way_around_a_deny_rule() {
    let lab = Lab::start();
    lab.start_argocd(ArgoCd { appsets: true, ..ArgoCd::default() });
    lab.publish_looping_charts();
    for project in ["team-shop", "strict"] {
        lab.create_open_project(project);
    }
    for name in ["shop", "source", "sources", "state", "beside"] {
        lab.commit(&[(&format!("{name}/map.json"), &config_map(name))]);
    }
    scenarios!(lab, without_syncguard_each_detour_deploys(&lab));

    let syncguard = lab.install(values(&lab));
    scenarios!(
        lab,
        each_detour_is_denied_and_recorded(&lab, &syncguard),
        a_name_exempts_nothing(&lab),
        argo_cds_own_syncs_and_rollbacks_pass(&lab),
        a_made_up_history_vouches_for_nothing(&lab, &syncguard),
        a_parent_that_replaces_its_child_makes_up_no_status(&lab),
        a_sync_whose_result_is_too_large_to_check_ends(&lab),
        values_that_argo_cd_records_inexactly_are_still_the_specs(&lab),
        argo_cd_normalises_and_syncs_a_restored_generated_app(&lab),
        a_move_leaves_forbidden_history_behind(&lab),
        an_app_that_is_being_deleted_is_judged_until_it_is_gone(&lab),
        a_made_up_deletion_exempts_nothing(&lab),
        a_null_in_the_metadata_hides_nothing(&lab),
        a_made_up_record_hides_nothing(&lab),
        a_project_cannot_be_created_afterwards(&lab),
        a_costly_write_is_denied_in_time(&lab, &syncguard),
        a_sets_unchanged_passes_leave_no_record(&lab, &syncguard)
    );
}

/// Older releases have no hydrator.
fn known_detours(lab: &Lab) -> impl Iterator<Item = (&'static str, Value)> {
    detours(lab).into_iter().filter(|(name, _)| *name != "beside" || argocd_is_at_least("3.4.0"))
}

fn without_syncguard_each_detour_deploys(lab: &Lab) {
    lab.create_namespace("control");
    for (name, detour) in known_detours(lab) {
        let app = format!("control-{name}");
        lab.put(&team_app(lab, &app).namespace("control"));
        lab.refresh(&app);
        patch(&robin(lab), &app, detour).checked();
        wait_until(name, || !lab.get("configmaps", "control", name).is_null());
    }
}

fn each_detour_is_denied_and_recorded(lab: &Lab, syncguard: &Syncguard) {
    lab.put(&team_app(lab, "shop"));
    for (_, detour) in known_detours(lab) {
        assert_denied(patch(&robin(lab), "shop", detour.clone()), REPOSITORIES);
        assert_denied(robin(lab).create(&team_app(lab, "new").merge(detour)), REPOSITORIES);
    }
    let [(_, source), _, (_, manifests), (_, state), _] = detours(lab);
    assert_denied(patch(&robin(lab), "shop", json!({"status": state["status"]})), REPOSITORIES);
    assert_denied(
        patch(&robin(lab), "shop", json!({"operation": {"sync": {"revision": "other"}}})),
        "[from-main]",
    );
    let helm = json!({"spec": {"source": {"helm": {"valuesObject": {RESERVED_KEY: "{}"}}}}});
    robin(lab).create(&team_app(lab, "reserved").merge(helm)).checked();
    assert_denied(
        patch(&robin(lab), "reserved", json!({"spec": {"source": forbidden(lab, "source")}})),
        REPOSITORIES,
    );
    // An empty list does not stand in for the source, and a finished state is merged into the next.
    lab.put(&team_app(lab, "empty").spec(json!({"sources": []})));
    let request = json!({"sync": {"sources": [], "source": forbidden(lab, "source")}});
    assert_denied(patch(&robin(lab), "empty", json!({"operation": request})), REPOSITORIES);
    let finished = App(state["status"].clone()).merge(json!({"operationState": {"phase": "Succeeded"}})).0;
    patch(&robin(lab), "empty", json!({"status": finished})).checked();
    for starter in [robin(lab), lab.api().as_user(APPSET_CONTROLLER)] {
        let started = patch(&starter.dry_run(), "empty", json!({"operation": {"sync": {}}})).checked();
        assert!(started["status"]["operationState"].is_null());
    }
    let touched = json!({"operation": {"sync": {}}, "status": {"operationState": {"message": "other"}}});
    assert!(patch(&robin(lab).dry_run(), "empty", touched).checked()["status"]["operationState"].is_null());
    // Nothing is removed from an Application that is being deleted, so there the state is judged.
    patch(&robin(lab), "empty", json!({"metadata": {"finalizers": ["example.com/keep"]}})).checked();
    lab.api()
        .try_send("DELETE", &lab.api().path("applications", ARGOCD, "empty"), "application/json", &json!({}))
        .unwrap()
        .checked();
    let made_up =
        json!({"metadata": {"annotations": {RECORD: r#"{"version":1,"rules":[{"kind":"Secret"}]}"#}}});
    assert!(record(&patch(&robin(lab), "empty", made_up).checked()).is_null());
    let by_set = lab.api().as_user(APPSET_CONTROLLER);
    assert_denied(patch(&by_set, "empty", json!({"operation": {"sync": {}}})), REPOSITORIES);
    // `argocd app sync --local`, and a parent that replaces its child with a manifest from Git.
    assert_denied(patch(&lab.api().as_user(ARGOCD_SERVER), "shop", manifests), REPOSITORIES);
    for replaced in [source, json!({"operation": {"sync": {}}, "spec": {"source": forbidden(lab, "source")}})]
    {
        assert_denied(patch(&lab.api().as_user(CONTROLLER), "shop", replaced), REPOSITORIES);
    }

    let record =
        syncguard.wait_for_record("the sync", |record| record["changed"] == json!(["operation.sync"]));
    assert_eq!(json!([record["user"], record["verdict"]]), json!(["robin", "deny"]));
    assert_eq!(record["sources"], json!([forbidden(lab, "source")]));
}

fn a_name_exempts_nothing(lab: &Lab) {
    for namespace in ["default", SYNCGUARD] {
        let app = team_app(lab, SYNCGUARD).namespace(namespace);
        assert_denied(robin(lab).create(&app.spec(json!({"source": forbidden(lab, "shop")}))), REPOSITORIES);
    }
    robin(lab).create(&team_app(lab, SYNCGUARD)).checked();
    let [(_, detour), ..] = detours(lab);
    assert_denied(patch(&robin(lab), SYNCGUARD, detour), REPOSITORIES);
    assert_denied(patch(&robin(lab), SYNCGUARD, json!({"metadata": {"labels": null}})), "[owner-label]");

    let project = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "default"}, "spec": {}});
    assert_denied(robin(lab).dry_run().create(&project), "[project-admins]");
    lab.api()
        .as_user("system:serviceaccount:argocd:gitops-argocd-server")
        .dry_run()
        .create(&project)
        .checked();
}

fn argo_cds_own_syncs_and_rollbacks_pass(lab: &Lab) {
    // It was deployed from the forbidden repository before there was a policy.
    let name = "control-source";
    let deployed =
        lab.wait_for_app(name, "its history", |app| app["operation"].is_null())["status"]["history"][0]
            .take();
    let rollback = json!({"source": deployed["source"], "revision": deployed["revision"]});
    assert_eq!(lab.sync_with(name, rollback.clone())["phase"], "Succeeded");
    patch(&robin(lab).dry_run(), name, json!({"operation": {"sync": rollback}})).checked();
    let further = json!({"source": deployed["source"], "revision": lab.commit(&[("shop/notes", "1")])});
    assert_denied(
        patch(&lab.api().as_user(ARGOCD_SERVER), name, json!({"operation": {"sync": further}})),
        REPOSITORIES,
    );

    // Argo CD asks for the commit that `main` is at, and drops the empty list as it does.
    lab.create_namespace("automated");
    let calls = || [UPDATE_VALIDATOR, ARGOCD_VALIDATOR].map(|webhook| lab.webhook_calls(webhook));
    lab.put(&team_app(lab, "automated").automated().ignore(json!([])));
    assert!(lab.wait_synced("automated")["spec"]["ignoreDifferences"].is_null());
    let before = calls();
    let commit = lab.commit(&[("shop/more.json", &config_map("more"))]);
    let in_the_ui = json!({"source": lab.get_app("automated")["spec"]["source"], "revision": commit});
    assert_eq!(lab.sync_with("automated", in_the_ui)["phase"], "Succeeded");
    lab.commit(&[("shop/most.json", &config_map("most"))]);
    lab.refresh("automated");
    wait_until("the automated sync", || !lab.get("configmaps", "automated", "most").is_null());
    let revision = lab.wait_synced("automated")["status"]["sync"]["revision"].take();
    let status = json!({"status": {"health": {"status": "Healthy"}, "reconciledAt": "2999-01-01T00:00:00Z"}});
    patch(&robin(lab), "automated", status).checked();
    assert_eq!(calls(), before, "syncs and status writes must stay inside the API server");
    patch(&robin(lab), "automated", json!({"operation": {"sync": {"revision": revision}}})).checked();
}

fn a_made_up_history_vouches_for_nothing(lab: &Lab, syncguard: &Syncguard) {
    let commit = lab.commit(&[("shop/notes", "2")]);
    let entry =
        |time| json!({"id": 0, "deployedAt": time, "source": forbidden(lab, "source"), "revision": commit});
    let history = |time| json!({"status": {"history": [entry(time)]}});
    for time in ["2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"] {
        assert_eq!(patch(&robin(lab), "shop", history(time)).checked()["status"]["history"], json!([]));
    }
    let record = syncguard
        .wait_for_record("the removal", |record| record["name"] == "shop" && record["removed"].is_array());
    assert_eq!(json!([record["user"], record["removed"]]), json!(["robin", ["status.history"]]));
    assert!(record["removedBecause"].as_str().unwrap().contains("team-repositories"));
    // The CRD requires `sync.status`, which Argo CD may not have written yet.
    let compared = |revision| json!({"status": {"sync": {"status": "Synced", "revision": revision}}});
    assert!(patch(&robin(lab), "shop", compared("other")).checked()["status"]["sync"].is_null());
    let created = robin(lab).dry_run().create(&team_app(lab, "new").merge(compared("other"))).checked();
    assert!(created["status"]["sync"].is_null());

    // An import over the Application brings back an entry that has left its history.
    let mut permitted = entry("2999-01-01T00:00:00Z");
    (permitted["source"], permitted["revision"]) =
        (team_app(lab, "shop")["spec"]["source"].clone(), json!("main"));
    let imported = json!({"status": {"history": [entry("2020-01-01T00:00:00Z"), permitted]}});
    assert_eq!(
        patch(&robin(lab).dry_run(), "shop", imported).checked()["status"]["history"],
        json!([permitted])
    );

    // An entry behind the last 30 is judged when it moves up.
    let padded = [vec![entry("2999-01-01T00:00:00Z")], vec![permitted; 30]].concat();
    robin(lab).create(&team_app(lab, "long").merge(json!({"status": {"history": padded}}))).checked();
    let moved_up = patch(&lab.api().as_user(CONTROLLER), "long", history("2999-01-01T00:00:00Z")).checked();
    assert_eq!(moved_up["status"]["history"], json!([]));

    // A restore is admitted, but its history vouches for no more than another's.
    robin(lab).create(&team_app(lab, "restored").merge(history("2020-01-01T00:00:00Z"))).checked();
    let rollback = json!({"operation": {"sync": {"source": forbidden(lab, "source"), "revision": commit}}});
    assert_denied(patch(&lab.api().as_user(ARGOCD_SERVER), "restored", rollback), REPOSITORIES);
}

fn a_parent_that_replaces_its_child_makes_up_no_status(lab: &Lab) {
    let child = team_app(lab, "child").namespace("shop");
    lab.put(&child);
    lab.put(&team_app(lab, "parent").path("parent").namespace(ARGOCD));
    let replace = |with: Value| {
        lab.commit(&[("parent/child.json", &child.clone().merge(with).to_string())]);
        lab.refresh("parent");
        let revision = lab.get_app("parent")["status"]["sync"]["revision"].take();
        lab.sync_with("parent", json!({"revision": revision, "syncOptions": ["Replace=true"]}))
    };
    let entry = json!({"id": 0, "deployedAt": "2999-01-01T00:00:00Z", "source": forbidden(lab, "source")});
    let history = json!({"status": {"history": [entry]}});
    assert_eq!(replace(history.clone())["phase"], "Succeeded");
    assert!(!lab.get_app("child")["status"].to_string().contains("2999"));
    // `argocd app patch-resource` on the parent.
    assert_eq!(
        patch(&lab.api().as_user(ARGOCD_SERVER), "child", history).checked()["status"]["history"],
        json!([])
    );

    // Argo CD would write a denied state again for ever, so that is removed.
    lab.put(&child.clone().annotation("argocd.argoproj.io/skip-reconcile", "true"));
    patch(&robin(lab), "child", json!({"operation": {"sync": {}}})).checked();
    let [.., (_, state), _] = detours(lab);
    let is_removed = |state: &Value| {
        let stored = patch(&lab.api().as_user(CONTROLLER), "child", state.clone()).checked();
        assert!(stored["operation"].is_null() && stored["status"]["operationState"].is_null());
    };
    is_removed(&state);
    // So it is where a rule is costly, and during a deletion.
    let info: Vec<_> =
        (0..200).map(|index| json!({"name": index.to_string(), "value": "ab".repeat(50)})).collect();
    let mut costly = state.clone();
    (costly["spec"], costly["metadata"]) =
        (json!({"info": info}), json!({"finalizers": ["example.com/keep"]}));
    is_removed(&costly);
    robin(lab).delete("applications", ARGOCD, "child").checked();
    is_removed(&state);
}

/// The request is just within the limit, and the result has it and the resources.
fn a_sync_whose_result_is_too_large_to_check_ends(lab: &Lab) {
    lab.create_namespace("large");
    let chart = json!({"apiVersion": "v2", "name": "large", "version": "1.0.0"}).to_string();
    let waves = (0..8).map(|wave| {
        let annotations = json!({"argocd.argoproj.io/sync-wave": (wave / 7).to_string()});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("map-{wave}"), "annotations": annotations}})
            .to_string()
    });
    let maps = waves.collect::<Vec<_>>().join("\n---\n");
    lab.commit(&[("large/Chart.yaml", &chart), ("large/templates/maps.yaml", &maps)]);
    let app = team_app(lab, "large").path("large");
    lab.put(&app);
    lab.refresh("large");
    let mut source = app["spec"]["source"].clone();
    source["helm"] = json!({"valuesObject": {"zeros": vec![0; 99_950]}});
    patch(&robin(lab), "large", json!({"operation": {"sync": {"source": source}}})).checked();
    let ended = lab.wait_for_app("large", "the end of the sync", |app| app["operation"].is_null());
    assert!(ended["status"]["history"].is_null());
    lab.wait_for_event("large", "Denied", "too large");
    assert_eq!(lab.sync_with("large", json!({}))["phase"], "Succeeded");

    // The controller's own request is stored unseen. The null makes its record differ from the spec.
    let is_full = |count: &usize| {
        source["helm"] = json!({"valuesObject": {"unset": null, "zeros": vec![0; *count]}});
        robin(lab)
            .create(&team_app(lab, "full").namespace("large").spec(json!({"source": source})))
            .is_success()
    };
    (99_950..100_000).rev().find(is_full).unwrap();
    let mut request = json!({"source": lab.get_app("full")["spec"]["source"]});
    request["syncOptions"] = json!(vec!["Validate=true"; 50]);
    let (path, add) = (
        lab.api().path("applications", ARGOCD, "full"),
        json!([{"op": "add", "path": "/operation", "value": {"sync": request}}]),
    );
    lab.api()
        .as_user(CONTROLLER)
        .try_send("PATCH", &path, "application/json-patch+json", &add)
        .unwrap()
        .checked();
    lab.wait_for_app("full", "the end of the sync", |app| app["operation"].is_null());
}

/// Under `no-hand-edits` any other source in the status would end the sync.
fn values_that_argo_cd_records_inexactly_are_still_the_specs(lab: &Lab) {
    lab.create_namespace("inexact");
    let mut app = generated(team_app(lab, "inexact")).path("large");
    app.0["spec"]["source"]["helm"] =
        json!({"valuesObject": {"unset": null, "list": [{"unset": null}], "id": (1_u64 << 53) + 1}});
    lab.api().create(&app).checked();
    lab.refresh("inexact");
    patch(&robin(lab), "inexact", json!({"operation": {"sync": {}}})).checked();
    let ended = lab.wait_for_app("inexact", "the end of the sync", |app| app["operation"].is_null());
    assert_eq!(ended["status"]["operationState"]["phase"], "Succeeded");
    assert_eq!(items(&ended["status"]["history"]).len(), 1);
}

fn argo_cd_normalises_and_syncs_a_restored_generated_app(lab: &Lab) {
    for (name, block) in
        [("directory", json!({"recurse": false})), ("kustomize", json!({"forceCommonLabels": true}))]
    {
        lab.create_namespace(name);
        lab.put(&generated(team_app(lab, name)).automated().spec(json!({"source": {name: block}})));
        assert!(lab.wait_synced(name)["spec"]["source"][name].is_null());
    }
}

fn a_move_leaves_forbidden_history_behind(lab: &Lab) {
    lab.create_namespace("moved");
    let app = team_app(lab, "moved");
    let elsewhere = app.clone().spec(json!({"project": "strict"}));
    for app in [elsewhere.clone().spec(json!({"source": forbidden(lab, "shop")})), elsewhere] {
        lab.put(&app);
        assert_eq!(lab.sync_with("moved", json!({}))["phase"], "Succeeded");
    }
    let first = lab.get_app("moved")["status"]["history"][0].take();
    let moved = patch(&robin(lab), "moved", json!({"spec": {"project": "team-shop"}})).checked();
    let [kept] = &moved["status"]["history"].as_array().unwrap()[..] else { panic!("{moved}") };
    assert_eq!(kept["source"], app["spec"]["source"]);
    let rollback = json!({"operation": {"sync": {"source": first["source"], "revision": first["revision"]}}});
    assert_denied(patch(&lab.api().as_user(ARGOCD_SERVER), "moved", rollback), REPOSITORIES);

    let long = json!({"spec": {"project": "strict"}, "status": {"history": vec![first; 31]}});
    patch(&lab.api().as_user(CONTROLLER), "moved", long).checked();
    let moved = patch(&robin(lab), "moved", json!({"spec": {"project": "team-shop"}})).checked();
    assert_eq!(moved["status"]["history"], json!([]));
}

fn an_app_that_is_being_deleted_is_judged_until_it_is_gone(lab: &Lab) {
    let finalizers = |names: Value| json!({"metadata": {"finalizers": names}});
    lab.put(&team_app(lab, "going").merge(finalizers(json!(["example.com/a", "example.com/b"]))));
    robin(lab).delete("applications", ARGOCD, "going").checked();
    let [(_, detour), ..] = detours(lab);
    let new_source = json!({"spec": {"source": forbidden(lab, "source")}});
    for write in
        [detour, new_source.clone(), App(finalizers(json!(["example.com/b"]))).merge(new_source.clone()).0]
    {
        assert_denied(patch(&robin(lab), "going", write), REPOSITORIES);
    }
    patch(&robin(lab), "going", finalizers(json!(["example.com/b"]))).checked();
    patch(&robin(lab), "going", App(finalizers(Value::Null)).merge(new_source).0).checked();
    assert!(lab.get_app("going").is_null());
}

fn a_made_up_deletion_exempts_nothing(lab: &Lab) {
    let deleting =
        json!({"metadata": {"deletionTimestamp": "2999-01-01T00:00:00Z", "deletionGracePeriodSeconds": 600}});
    let (app, source) =
        (team_app(lab, "doomed").merge(deleting), json!({"source": forbidden(lab, "source")}));
    let path = lab.api().path("applications", ARGOCD, "doomed") + "?fieldManager=robin";
    let apply = |app: &App| robin(lab).try_send("PATCH", &path, "application/apply-patch+yaml", app).unwrap();
    assert_denied(apply(&app.clone().spec(source.clone())), REPOSITORIES);
    apply(&app).checked();
    assert_denied(patch(&robin(lab), "doomed", json!({"spec": source})), REPOSITORIES);
}

/// Only a server-side apply gets one as far as admission.
fn a_null_in_the_metadata_hides_nothing(lab: &Lab) {
    let path = lab.api().path("applications", ARGOCD, "nulls") + "?fieldManager=robin&force=true";
    let apply = |app: &App| robin(lab).try_send("PATCH", &path, "application/apply-patch+yaml", app).unwrap();
    let app = team_app(lab, "nulls");
    apply(&app).checked();
    let with_null = |field: &str, mut app: App| {
        app.0["metadata"][field] = Value::Null;
        app
    };
    assert_denied(apply(&with_null("labels", app.clone())), "[owner-label]");
    assert_denied(apply(&with_null("annotations", app.clone())), "[failure-notification]");
    for field in ["finalizers", "ownerReferences", "generateName", "deletionTimestamp"] {
        for (_, detour) in known_detours(lab) {
            assert_denied(apply(&with_null(field, app.clone().merge(detour))), REPOSITORIES);
        }
    }
}

fn a_made_up_record_hides_nothing(lab: &Lab) {
    let strict = json!({"project": "strict"});
    let genuine = robin(lab).create(&with_metadata(lab.vpa("patched")).spec(strict.clone())).checked();
    assert_eq!(rule_count(&genuine), 2);
    let exported = with_metadata(lab.vpa("patched"))
        .spec(genuine["spec"].clone())
        .annotation(RECORD, &record(&genuine).to_string());
    lab.delete("applications", ARGOCD, "patched");
    assert_eq!(rule_count(&robin(lab).create(&exported).checked()), 2);

    let mut extended = record(&genuine);
    let mut lifted = extended["groups"][0].clone();
    lifted["state"] = json!({"lifted": "changed"});
    let selected = lifted["fields"][0]["resource"].clone();
    lifted["fields"] = json!([
        {"resource": {"kind": "ConfigMap", "name": "smuggled"}, "path": "/data/a"},
        {"resource": selected, "path": "/smuggled", "entries": 0},
    ]);
    extended["groups"].as_array_mut().unwrap().push(lifted);
    let annotations = json!({"metadata": {"annotations": {RECORD: extended.to_string()}}});
    assert!(!record(&patch(&robin(lab), "patched", annotations).checked()).to_string().contains("smuggled"));

    let own =
        json!({"group": "apps", "kind": "Deployment", "name": "shop", "jsonPointers": ["/spec/replicas"]});
    // The mutator cannot read so bulky a write, and so leaves its record as it is.
    let unread = json!({
        "metadata": {"annotations": {RECORD: json!({"version": 1, "rules": [own]}).to_string()}},
        "operation": {"sync": {"dryRun": true, "syncOptions": vec![""; 100_001]}},
    });
    assert_denied(patch(&robin(lab), "shop", unread.clone()), "denied the request");
    assert_denied(patch(&robin(lab), "shop", json!({"operation": unread["operation"]})), "100000 entries");
    let target = json!({"group": "apps", "kind": "Deployment", "name": "shop", "holds": "password", "pointers": ["/spec/replicas"]});
    let made_up = json!({
        "version": 2, "rendered": {}, "rules": [own], "respect": "syncs",
        "patterns": [{"id": "rendered", "tier": "freeze", "evidence": "rendered"}],
        "kept": [{"pattern": "rendered", "tier": "freeze", "evidence": "rendered", "targets": [target]}],
    });
    let forger =
        with_metadata(lab.app("forger")).ignore(json!([own])).annotation(RECORD, &made_up.to_string());
    assert_denied(robin(lab).create(&forger.clone().spec(strict.clone())), "[no-ignoring]");
    robin(lab).create(&forger).checked();
    assert_denied(patch(&robin(lab), "forger", json!({"spec": strict})), "[no-ignoring]");
}

fn a_project_cannot_be_created_afterwards(lab: &Lab) {
    let app = |project: &str| with_metadata(lab.app(project)).spec(json!({"project": project}));
    assert_denied(robin(lab).create(&app("gold-1")), "its AppProject does not exist");
    let admin = lab.api().as_user("kim").in_group("platform-admins");
    let project = |name: &str, tier: &str| json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": name, "labels": {"tier": tier}}, "spec": {}});
    // With no wait in between, as in one `kubectl apply`.
    admin.create(&project("gold-1", "gold")).checked();
    robin(lab).create(&app("gold-1")).checked();
    admin.create(&project("gold-2", "lead")).checked();
    assert_denied(robin(lab).create(&app("gold-2")), "[gold] spec.project: No.");
}

fn a_costly_write_is_denied_in_time(lab: &Lab, syncguard: &Syncguard) {
    let info: Vec<_> =
        (0..9000).map(|index| json!({"name": index.to_string(), "value": "ab".repeat(50)})).collect();
    let padded = team_app(lab, "padded").spec(json!({"info": info, "source": forbidden(lab, "source")}));
    assert_denied(robin(lab).create(&padded), "denied the request");
    assert_eq!(
        syncguard.wait_for_record("the denial", |record| record["name"] == "padded")["verdict"],
        "deny"
    );
}

fn a_sets_unchanged_passes_leave_no_record(lab: &Lab, syncguard: &Syncguard) {
    let template = with_metadata(lab.vpa("{{name}}"));
    let metadata = App(template["metadata"].clone()).merge(json!({"namespace": null}));
    lab.put(&json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
        "metadata": {"name": "set", "labels": {"owner": "shop"}},
        "spec": {"generators": [{"list": {"elements": [{"name": "generated"}]}}], "template": {"metadata": metadata.0, "spec": template["spec"]}},
    }));
    lab.wait_patched("generated");
    const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";
    let calls = lab.webhook_calls(MUTATOR);
    for _ in 0..3 {
        lab.patch("applicationsets", ARGOCD, "set", &json!({"metadata": {"annotations": {REFRESH: "true"}}}));
        wait_until("a pass", || {
            lab.get("applicationsets", ARGOCD, "set")["metadata"]["annotations"][REFRESH].is_null()
        });
    }
    assert!(lab.webhook_calls(MUTATOR) >= calls + 3);
    robin(lab).dry_run().create(&team_app(lab, "last")).checked();
    syncguard.wait_for_record("the last write", |record| record["name"] == "last");
    let is_a_pass = |record: &Value| {
        json!([record["user"], record["operation"], record["name"]])
            == json!([APPSET_CONTROLLER, "UPDATE", "generated"])
    };
    assert_eq!(syncguard.audit().into_iter().find(is_a_pass), None);
}
