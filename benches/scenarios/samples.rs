//! Made-up objects with the size and shape of real ones.

use bytes::Bytes;
use serde_json::{Map, Value, json};

use crate::lab::{ARGOCD, App};

const RESOURCES: usize = 39;
const TIME: &str = "2026-01-01T00:00:00Z";

/// An Application as it is in Git. Its ignore rules are safe, and must be parsed to know that.
pub fn manifest(index: u32) -> App {
    let name = format!("service-{index}");
    let source = json!({
        "repoURL": format!("https://git.example.com/team-{}/deploy.git", index % 50),
        "path": format!("apps/{name}"),
        "targetRevision": "main",
    });
    App::new(&name, source)
        .namespace(&name)
        .values(json!({"image": {"tag": format!("1.{index}.0")}, "ingress": {"enabled": true}}))
        .sync_options(&["CreateNamespace=true", "RespectIgnoreDifferences=true"])
        .ignore(json!([
            {"group": "apps", "kind": "Deployment", "name": name, "jsonPointers": ["/spec/replicas"]},
            {
                "group": "admissionregistration.k8s.io", "kind": "ValidatingWebhookConfiguration",
                "jqPathExpressions": [".webhooks[]?.clientConfig.caBundle"],
            },
        ]))
}

/// One that the company's rules admit, each only after reading all that it can.
pub fn of_a_team() -> App {
    let source = json!({"repoURL": "https://git.example.com/acme-production/deploy.git"});
    manifest(0)
        .spec(json!({"project": "team-production", "source": source, "syncPolicy": {"automated": {"selfHeal": true}}}))
        .merge(json!({"metadata": {"labels": {"owner": "payments"}}}))
        .annotation("notifications.argoproj.io/subscribe.on-sync-failed.slack", "payments")
}

/// An Application that the mutator patches with nine rules.
pub fn known_chart() -> App {
    let source = json!({"repoURL": "https://helm.linkerd.io/edge", "chart": "linkerd-control-plane", "targetRevision": "2026.8.3"});
    App::new("linkerd", source).namespace("linkerd")
}

/// A parent's child as public repositories have them: a chart that no pattern knows, with inline values and a value file.
pub fn child() -> App {
    let component = |index| {
        format!(
            "component{index}:\n  replicaCount: 2\n  image:\n    tag: \"1.{index}.0\"\n  resources:\n    requests: {{cpu: 100m, \
             memory: 128Mi}}\n  ingress:\n    hosts:\n      - component{index}.example.com\n"
        )
    };
    let helm = json!({
        "releaseName": "metrics", "valueFiles": ["$values/clusters/production/metrics.yaml"],
        "values": (0..12).map(component).collect::<String>(),
        "parameters": [{"name": "global.clusterName", "value": "production"}],
    });
    let sources = json!([
        {"repoURL": "https://charts.example.com", "chart": "metrics-stack", "targetRevision": "4.12.1", "helm": helm},
        {"repoURL": "https://git.example.com/platform/deploy.git", "targetRevision": "main", "ref": "values"},
    ]);
    let retry = json!({"limit": 5, "backoff": {"duration": "5s", "factor": 2, "maxDuration": "3m"}});
    App::new("metrics", Value::Null)
        .namespace("metrics")
        .spec(json!({"source": null, "sources": sources, "syncPolicy": {"retry": retry}}))
        .automated()
        .cascading()
        .sync_options(&["CreateNamespace=true", "ServerSideApply=true"])
        .annotation("argocd.argoproj.io/tracking-id", "root:argoproj.io/Application:argocd/metrics")
        .annotation("argocd.argoproj.io/sync-wave", "2")
        .annotation("notifications.argoproj.io/subscribe.on-sync-failed.slack", "platform")
        .merge(json!({"metadata": {"labels": {"team": "platform", "environment": "production"}}}))
}

/// An ApplicationSet with a list of this many elements.
pub fn set(elements: u32) -> App {
    let element = |n| json!({"name": format!("service-{n}"), "team": format!("team-{}", n % 20), "tag": format!("1.{n}.0")});
    let source = json!({
        "repoURL": "https://git.example.com/{{.team}}/deploy.git", "path": "apps/{{.name}}", "targetRevision": "main",
        "helm": {"parameters": [{"name": "image.tag", "value": "{{.tag}}"}]},
    });
    let template = App::new("{{.name}}", source).namespace("{{.name}}").automated();
    let spec = json!({
        "goTemplate": true, "goTemplateOptions": ["missingkey=error"],
        "generators": [{"list": {"elements": (0..elements).map(element).collect::<Value>()}}],
        "template": {"metadata": {"name": "{{.name}}"}, "spec": template["spec"]},
    });
    of_kind("ApplicationSet", "services", spec)
}

/// An AppProject with this many repositories, destinations and roles.
pub fn project(entries: u32) -> App {
    let list = |entry: fn(u32) -> Value| (0..entries).map(entry).collect::<Value>();
    let spec = json!({
        "sourceRepos": list(|n| json!(format!("https://git.example.com/team-{n}/*"))),
        "destinations": list(|n| json!({"server": "https://kubernetes.default.svc", "namespace": format!("service-{n}")})),
        "roles": list(|n| json!({"name": format!("r{n}"), "policies": [format!("p, proj:lab:r{n}, applications, sync, lab/*, allow")]})),
    });
    of_kind("AppProject", "lab", spec)
}

fn of_kind(kind: &str, name: &str, spec: Value) -> App {
    let metadata = json!({"name": name, "namespace": ARGOCD});
    App(json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}))
}

/// The Application after a few syncs: about 20 KB.
pub fn synced(app: App) -> App {
    let spec = &app["spec"];
    let kinds = [
        ("", "ConfigMap"),
        ("", "Service"),
        ("apps", "Deployment"),
        ("", "Secret"),
        ("rbac.authorization.k8s.io", "RoleBinding"),
    ];
    let (mut resources, mut results) = (Vec::new(), Vec::new());
    for (part, (group, kind)) in kinds.into_iter().cycle().take(RESOURCES).enumerate() {
        let name = format!("{}-component-{part}", app["metadata"]["name"].as_str().unwrap());
        let mut resource = json!({
            "kind": kind, "version": "v1", "namespace": spec["destination"]["namespace"], "name": name, "status": "Synced",
        });
        if !group.is_empty() {
            resource["group"] = group.into();
        }
        resources.push(resource.clone());
        let message = format!("{}/{name} configured", kind.to_lowercase());
        json_patch::merge(
            &mut resource,
            &json!({"group": group, "hookPhase": "Running", "syncPhase": "Sync", "message": message}),
        );
        results.push(resource);
    }
    let at = |id, more: Value| match spec.get("sources") {
        Some(all) => {
            App(json!({"sources": all, "revisions": [all[0]["targetRevision"], revision(id)]})).merge(more).0
        }
        None => App(json!({"source": spec["source"], "revision": revision(id)})).merge(more).0,
    };
    let history = (0..10).map(|id| {
        at(id, json!({"id": id, "deployStartedAt": TIME, "deployedAt": TIME, "initiatedBy": {"automated": true}}))
    });
    let compared = json!({"destination": spec["destination"], "ignoreDifferences": spec["ignoreDifferences"], "revision": null, "revisions": null});
    let revisions = at(9, json!({"source": null, "sources": null}));
    let status = json!({
        "controllerNamespace": ARGOCD, "sourceType": "Helm", "reconciledAt": TIME,
        "health": {"status": "Healthy", "lastTransitionTime": TIME},
        "sync": App(revisions.clone()).merge(json!({"status": "Synced", "comparedTo": at(9, compared)})).0,
        "resources": resources,
        "history": history.collect::<Vec<_>>(),
        "operationState": {
            "phase": "Succeeded", "message": "successfully synced (all tasks run)", "startedAt": TIME, "finishedAt": TIME,
            "operation": {"initiatedBy": {"automated": true}, "sync": revisions},
            "syncResult": at(9, json!({"resources": results})),
        },
    });
    app.merge(json!({"status": status}))
}

pub fn revision(number: u32) -> String {
    format!("{number:040x}")
}

/// What the controller writes when it has compared an Application again.
pub fn status_write(number: u32) -> Value {
    let time = jiff::Timestamp::from_second(1_800_000_000 + i64::from(number)).unwrap();
    json!({"status": {"reconciledAt": time.to_string(), "sync": {"revision": revision(number)}}})
}

pub fn spec_write(number: u32) -> Value {
    json!({"spec": {"source": {"targetRevision": revision(number)}}})
}

/// Adds what `kubectl apply` and the API server add.
pub fn stored(app: &App) -> Value {
    let owner = |manager, part: &str| {
        json!({
            "manager": manager, "operation": "Update", "apiVersion": app["apiVersion"], "time": TIME,
            "fieldsType": "FieldsV1", "fieldsV1": {format!("f:{part}"): field_set(&app[part])},
        })
    };
    let mut owners = vec![owner("kubectl-client-side-apply", "spec")];
    owners.extend(app.get("status").map(|_| owner("argocd-application-controller", "status")));
    let applied = app.clone().merge(json!({"status": null})).to_string();
    let app = app.clone().annotation("kubectl.kubernetes.io/last-applied-configuration", &applied);
    app.merge(json!({"metadata": {"managedFields": owners}})).0
}

fn field_set(value: &Value) -> Value {
    let fields = value.as_object().into_iter().flatten();
    fields.map(|(key, value)| (format!("f:{key}"), field_set(value))).collect::<Map<_, _>>().into()
}

pub fn create_review(app: &App) -> Bytes {
    review(&stored(app), &Value::Null)
}

/// The review of a change to the Application's revision.
pub fn update_review(old: &App) -> Bytes {
    let mut new = old.clone();
    let revision = ["/spec/source/targetRevision", "/spec/sources/1/targetRevision"];
    *new.0.pointer_mut(revision[usize::from(old["spec"]["sources"].is_array())]).unwrap() =
        self::revision(1).into();
    review(&stored(&new), &stored(old))
}

pub fn review(object: &Value, old: &Value) -> Bytes {
    let kind = json!({"group": "argoproj.io", "version": "v1alpha1", "kind": object["kind"]});
    let plural = format!("{}s", object["kind"].as_str().unwrap().to_lowercase());
    let resource = json!({"group": "argoproj.io", "version": "v1alpha1", "resource": plural});
    let (operation, options) =
        if old.is_null() { ("CREATE", "CreateOptions") } else { ("UPDATE", "UpdateOptions") };
    let request = json!({
        "uid": "00000000-0000-4000-8000-000000000000",
        "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
        "name": object["metadata"]["name"], "namespace": ARGOCD, "operation": operation,
        "userInfo": {"username": "admin", "groups": ["system:masters", "system:authenticated"]},
        "object": object, "oldObject": old, "dryRun": false,
        "options": {"apiVersion": "meta.k8s.io/v1", "kind": options, "fieldManager": "kubectl-client-side-apply"},
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
        .to_string()
        .into()
}
