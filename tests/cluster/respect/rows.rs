//! Resources, each with an ignore path and a change in Git that lies outside the ignored field.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::lab::pki::Authority;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect {
    /// The change is lost, and syncguard denies the rule.
    Lost,
    /// The change lands, and syncguard has nothing to say.
    Safe,
    /// The change lands, but without the schema it looks like a list, so syncguard warns.
    Doubted,
    /// The change lands only because the field is not there now, so syncguard denies.
    Latent,
}

pub struct Row {
    /// Builds the first version, or a second that holds the words `edited` and `added`.
    build: fn(&str, bool) -> Value,
    selector: Selector,
    pub path: &'static str,
    pub expect: Expect,
}

#[derive(PartialEq)]
enum Selector {
    Exact,
    Wildcard,
    /// The rule is in `argocd-cm`.
    Global,
}

use Expect::{Doubted, Latent, Lost, Safe};
use Selector::{Exact, Global, Wildcard};

const fn row(build: fn(&str, bool) -> Value, selector: Selector, path: &'static str, expect: Expect) -> Row {
    Row { build, selector, path, expect }
}

pub static ROWS: &[Row] = &[
    row(plain, Exact, ".spec.data[].strategy", Lost),
    row(plain, Exact, "/spec/data/0/strategy", Lost),
    row(plain, Exact, ".spec.data[].absent", Latent),
    row(plain, Exact, ".spec.mode", Safe),
    row(plain, Exact, "/spec/ports/8080", Doubted),
    row(plain, Exact, r#".spec.ports["8080"]"#, Safe),
    row(plain, Exact, "/spec/data/0", Lost),
    row(plain, Exact, r#".spec.data[] | select(.key == "fixed")"#, Lost),
    row(plain, Wildcard, ".spec.data[].strategy", Lost),
    row(keyed, Exact, ".spec.data[].strategy", Lost),
    row(global, Global, ".spec.data[].strategy", Lost),
    row(containers, Exact, ".spec.template.spec.containers[].imagePullPolicy", Safe),
    row(containers, Exact, "/spec/template/spec/containers/0/imagePullPolicy", Safe),
    row(containers, Exact, r#".spec.template.spec.containers[] | select(.name == "fixed")"#, Safe),
    row(containers, Wildcard, ".spec.template.spec.containers[].imagePullPolicy", Safe),
    row(env, Exact, r#".spec.template.spec.containers[].env[] | select(.name == "fixed").value"#, Safe),
    row(args, Exact, "/spec/template/spec/containers/0/args/0", Lost),
    row(tolerations, Exact, ".spec.template.spec.tolerations[].operator", Lost),
    row(stateful_set, Exact, ".spec.volumeClaimTemplates[].status", Safe),
    row(service, Exact, ".spec.ports[].protocol", Safe),
    row(config_map, Exact, "/data/0", Safe),
    row(webhooks, Exact, ".webhooks[]?.clientConfig.caBundle", Safe),
    row(webhooks, Exact, "/webhooks/0/clientConfig/caBundle", Safe),
    row(webhooks, Wildcard, ".webhooks[]?.clientConfig.caBundle", Safe),
    row(webhook_rules, Exact, ".webhooks[].rules[].scope", Lost),
    row(|name, new| finalized(config_map(name, false), new), Exact, "/metadata/finalizers/0", Safe),
    row(|name, new| finalized(plain(name, false), new), Exact, "/metadata/finalizers/0", Lost),
    row(|name, new| finalized(converted(name, false), new), Exact, "/metadata/finalizers/0", Lost),
    row(|name, new| finalized(api_service(name), new), Exact, "/metadata/finalizers/0", Lost),
    row(converted, Exact, "/spec/conversion/webhook/clientConfig/caBundle", Safe),
    row(converted, Exact, ".spec.versions[].additionalPrinterColumns[].type", Lost),
    row(|name, new| finalized(api_service(name), new), Exact, "/spec/caBundle", Safe),
];

impl Row {
    pub fn resource(&self, name: &str, changed: bool) -> Value {
        (self.build)(name, changed)
    }

    /// The Application's own rule for this resource.
    pub fn rule(&self, resource: &Value) -> Option<Value> {
        let group = resource["apiVersion"].as_str().unwrap().split_once('/').map_or("", |(group, _)| group);
        let (group, kind) = match self.selector {
            Exact => (group, resource["kind"].as_str().unwrap()),
            Wildcard => ("*", "*"),
            Global => return None,
        };
        let field = if self.path.starts_with('/') { "jsonPointers" } else { "jqPathExpressions" };
        Some(json!({"group": group, "kind": kind, "name": resource["metadata"]["name"], field: [self.path]}))
    }
}

static CA_BUNDLE: LazyLock<String> = LazyLock::new(|| BASE64_STANDARD.encode(Authority::new().pem()));

/// A list whose first element stays, whose second is edited, and which gains a third.
fn list(changed: bool, element: impl Fn(&str) -> Value) -> Value {
    let words: &[&str] = if changed { &["fixed", "edited", "added"] } else { &["fixed", "old"] };
    words.iter().copied().map(element).collect()
}

fn object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    json_patch::merge(
        &mut fields,
        &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}),
    );
    fields
}

fn finalized(mut object: Value, changed: bool) -> Value {
    object["metadata"]["finalizers"] = list(changed, |word| json!(format!("example.com/{word}")));
    object
}

pub fn definition(kind: &str, keyed: bool) -> Value {
    let defaulted = json!({"type": "string", "default": "Default"});
    let mut data = json!({"type": "array", "items": {
        "type": "object", "required": ["key"], "properties": {"key": {"type": "string"}, "strategy": defaulted},
    }});
    if keyed {
        data["x-kubernetes-list-type"] = json!("map");
        data["x-kubernetes-list-map-keys"] = json!(["key"]);
    }
    let ports = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let spec = json!({"type": "object", "properties": {"data": data, "mode": defaulted, "ports": ports}});
    let plural = format!("{}s", kind.to_lowercase());
    let fields = json!({"spec": {
        "group": "example.com", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": true, "storage": true,
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}}],
    }});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.example.com"), fields)
}

fn custom(kind: &str, name: &str, changed: bool) -> Value {
    let spec = json!({"data": list(changed, |word| json!({"key": word})), "ports": {"8080": "web"}});
    object("example.com/v1", kind, name, json!({"spec": spec}))
}

fn plain(name: &str, changed: bool) -> Value {
    custom("Plain", name, changed)
}

fn keyed(name: &str, changed: bool) -> Value {
    custom("Keyed", name, changed)
}

fn global(name: &str, changed: bool) -> Value {
    custom("Global", name, changed)
}

fn deployment(name: &str, pod: Value) -> Value {
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": pod});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

fn containers(name: &str, changed: bool) -> Value {
    // The edited container keeps its name, which is the merge key.
    let container = |word: &str| json!({"name": word.replace("edited", "old"), "image": word});
    deployment(name, json!({"containers": list(changed, container)}))
}

fn env(name: &str, changed: bool) -> Value {
    let env = list(changed, |word| json!({"name": word.replace("edited", "old"), "value": word}));
    deployment(name, json!({"containers": [{"name": "a", "image": "a", "env": env}]}))
}

fn args(name: &str, changed: bool) -> Value {
    deployment(
        name,
        json!({"containers": [{"name": "a", "image": "a", "args": list(changed, |word| json!(word))}]}),
    )
}

fn tolerations(name: &str, changed: bool) -> Value {
    let tolerations = list(changed, |word| json!({"key": word, "operator": "Exists"}));
    deployment(name, json!({"containers": [{"name": "a", "image": "a"}], "tolerations": tolerations}))
}

fn stateful_set(name: &str, changed: bool) -> Value {
    let mut set = containers(name, changed);
    set["kind"] = json!("StatefulSet");
    set["spec"]["serviceName"] = json!("a");
    set["spec"]["volumeClaimTemplates"] = json!([{
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }]);
    set
}

fn service(name: &str, changed: bool) -> Value {
    let port = |word: &str| json!({"name": word, "port": match word { "fixed" => 1, "added" => 3, _ => 2 }});
    object("v1", "Service", name, json!({"spec": {"clusterIP": "None", "ports": list(changed, port)}}))
}

pub fn config_map(name: &str, changed: bool) -> Value {
    let data =
        if changed { json!({"0": "a", "1": "edited", "2": "added"}) } else { json!({"0": "a", "1": "old"}) };
    object("v1", "ConfigMap", name, json!({"data": data}))
}

/// No such Service exists, and nothing ever calls it.
fn client_config() -> Value {
    json!({"service": {"name": "absent", "namespace": "default"}, "caBundle": *CA_BUNDLE})
}

fn webhook(name: &str, rules: Value) -> Value {
    json!({
        "name": format!("{name}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "failurePolicy": "Ignore", "clientConfig": client_config(), "rules": rules,
    })
}

fn webhook_rule(resource: &str) -> Value {
    json!({"apiGroups": ["none.example.com"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]})
}

fn configuration(name: &str, webhooks: Value) -> Value {
    object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        name,
        json!({"webhooks": webhooks}),
    )
}

fn webhooks(name: &str, changed: bool) -> Value {
    configuration(
        name,
        list(changed, |word| webhook(&word.replace("edited", "old"), json!([webhook_rule(word)]))),
    )
}

fn webhook_rules(name: &str, changed: bool) -> Value {
    configuration(name, json!([webhook("a", list(changed, webhook_rule))]))
}

/// A definition with a conversion webhook. It serves nothing, so that Argo CD has no more kinds to watch.
fn converted(name: &str, changed: bool) -> Value {
    let mut crd = definition(&format!("K{}", name.replace('-', "")), false);
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client_config()});
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    crd["spec"]["versions"][0]["served"] = json!(false);
    crd["spec"]["versions"][0]["additionalPrinterColumns"] =
        list(changed, |word| json!({"name": word, "type": "string", "jsonPath": ".spec.mode"}));
    crd
}

fn api_service(name: &str) -> Value {
    let mut spec = client_config();
    let group = format!("{name}.example.com");
    json_patch::merge(
        &mut spec,
        &json!({"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}),
    );
    object("apiregistration.k8s.io/v1", "APIService", &format!("v1.{group}"), json!({"spec": spec}))
}
