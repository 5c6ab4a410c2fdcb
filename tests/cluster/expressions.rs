//! Custom rules give the verdicts that the same expressions give in a ValidatingAdmissionPolicy.

#[path = "../review/answers.rs"]
mod answers;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::company::{self, compliant, policy};
use crate::lab::http::Response;
use crate::lab::{APPSET_CONTROLLER, ARGOCD, ARGOCD_SERVER, App, Lab, items, scenarios, wait_until};

/// Expressions whose answer depends on the write.
const DIALECT: &[&str] = &[
    "object.spec.?syncPolicy.automated.prune.orValue(false) == true",
    "has(object.spec.?syncPolicy.automated)",
    "object.metadata.?labels[?'owner'] == optional.of('shop')",
    "object.spec.?syncPolicy != oldObject.?spec.?syncPolicy",
    "object.spec.?source.?path.or(optional.of('')) != optional.none() && sources.map(source, source.repoURL)[0] != ''",
    "oldObject.?spec.?project.orValue('') == ''",
    "oldObject.spec.project == project",
    "!object.spec.project.missing",
    "object.spec.syncPolicy.automated.prune || true",
    "sources.exists(source, source.chart == 'shop')",
    "!sources.all(source, source.chart == 'other')",
    "sources.filter(source, has(source.chart)).map(source, source.chart) == ['shop']",
    "sources.exists_one(source, has(source.path))",
    "object.spec.?revisionHistoryLimit.orValue(10) + 1 > 5",
    "'owner' in object.metadata.labels && size(object.metadata.labels) == 1",
    "object.metadata.labels.all(key, object.metadata.labels[key].matches('^\\\\w+$'))",
    "sources.all(source, url(source.repoURL).getHostname() == 'git.example.com')",
    "sets.contains(['a', 'SHOP'], [object.metadata.name.upperAscii()])",
    "project.split('-')[1] == 'shop'",
    "request.operation == 'UPDATE' && request.dryRun && request.kind.kind == 'Application'",
    "object.metadata.namespace == request.namespace && object.kind == 'Application'",
];

/// syncguard's two own variables, as a policy has to spell them.
fn as_admission_policy(rule: &Value) -> [Value; 2] {
    let own_variable = regex_lite::Regex::new(r"(^|[^.?\w])(sources|project)\b").unwrap();
    let expression = own_variable.replace_all(rule["expression"].as_str().unwrap(), "${1}variables.$2");
    let resources: Vec<_> =
        items(&rule["kinds"]).iter().map(|kind| kind.as_str().unwrap().to_lowercase() + "s").collect();
    let rules = [
        json!({"apiGroups": ["argoproj.io"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": resources}),
    ];
    let object = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": rule["id"]}, "spec": spec});
    let policy = json!({
        "matchConstraints": {"resourceRules": rules},
        "variables": [
            {"name": "sources", "expression": "has(object.spec.sources) ? object.spec.sources : dyn([object.spec.source])"},
            {"name": "project", "expression": "object.spec.?template.?spec.orValue(object.spec).project"},
        ],
        "validations": [{"expression": expression, "message": "no"}],
    });
    let binding = json!({"policyName": rule["id"], "validationActions": ["Warn"]});
    [object("ValidatingAdmissionPolicy", policy), object("ValidatingAdmissionPolicyBinding", binding)]
}

fn ids_after(text: &str, opening: &str, closing: char) -> BTreeSet<String> {
    text.split(opening).skip(1).filter_map(|rest| Some(rest.split_once(closing)?.0.to_owned())).collect()
}

#[test]
fn the_api_server_gives_the_same_verdicts() {
    let lab = Lab::start();
    lab.create_project();
    scenarios!(lab, the_recorded_answers_are_its_own(&lab), both_judge_the_same_writes_alike(&lab));
}

/// `cargo test` holds syncguard to the same answers.
fn the_recorded_answers_are_its_own(lab: &Lab) {
    let policy = |name: &str, expression: &str| {
        let rule = json!({"id": name, "kinds": ["Application"], "expression": "true"});
        let [mut policy, mut binding] = as_admission_policy(&rule);
        policy["spec"]["validations"][0]["expression"] = expression.into();
        policy["spec"]["matchConstraints"]["objectSelector"] = json!({"matchLabels": {"case": name}});
        binding["spec"]["validationActions"] = json!(["Deny"]);
        [policy, binding]
    };
    let submit = |name: &str| {
        let app = App(answers::application()).merge(json!({"metadata": {"labels": {"case": name}}}));
        lab.api().dry_run().create(&app)
    };
    let cases = answers::all().enumerate().map(|(index, (answer, expression))| {
        let name = format!("case-{index}");
        let is_accepted =
            policy(&name, &expression).iter().all(|object| lab.api().create(object).is_success());
        (name, answer, expression, is_accepted)
    });
    let cases: Vec<_> = cases.collect();
    policy("fence", "false").iter().for_each(|object| _ = lab.put(object));
    wait_until("the policies", || !submit("fence").is_success());

    // Earlier releases lack some libraries.
    let is_older = lab.api().get_path("/version").checked()["minor"].as_str() < Some("34");
    let wrong = cases.iter().filter_map(|(name, recorded, expression, is_accepted)| {
        let answer = match is_accepted.then(|| submit(name)) {
            None if is_older || recorded.ends_with('*') => return None,
            None => "refused",
            Some(_) if *recorded == "lacking" || (is_older && recorded.ends_with('+')) => return None,
            Some(response) if response.is_success() => "true",
            Some(response) if response.text().contains("denied request: no\"") => "false",
            Some(_) => "error",
        };
        (answer != recorded.trim_end_matches(['*', '+']))
            .then(|| format!("{answer}, not {recorded}: {expression}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    for kind in ["validatingadmissionpolicybindings", "validatingadmissionpolicies"] {
        lab.delete(kind, "", "");
    }
}

fn both_judge_the_same_writes_alike(lab: &Lab) {
    let good = || compliant(lab, "shop");
    let owner =
        json!([{"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "set", "uid": "1"}]);
    lab.put(&compliant(lab, "generated").merge(json!({"metadata": {"ownerReferences": owner}})));
    lab.put(&compliant(lab, "plain"));

    let mut rules = items(&policy()["customRules"]).to_vec();
    rules.extend(DIALECT.iter().enumerate().map(|(index, expression)| {
        json!({"id": format!("dialect-{index}"), "kinds": ["Application"], "expression": expression, "message": "no", "severity": "deny"})
    }));
    for object in rules.iter().flat_map(as_admission_policy) {
        lab.put(&object);
    }
    let syncguard = lab.install(json!({"config": {"mode": "audit", "customRules": rules}}));

    let ids: BTreeSet<_> = rules.iter().map(|rule| rule["id"].as_str().unwrap().to_owned()).collect();
    let refused_by_them =
        |response: &Response| ids_after(&response.warnings.concat(), "ValidatingAdmissionPolicy '", '\'');
    // Policies come into force in the order of their creation.
    let last =
        json!({"id": "last", "kinds": ["Application"], "expression": "object.metadata.name != 'last'"});
    as_admission_policy(&last).iter().for_each(|object| _ = lab.put(object));
    wait_until("the policies", || {
        refused_by_them(&lab.api().dry_run().create(&lab.app("last"))).contains("last")
    });
    syncguard.wait_for_record("the probe", |record| record["name"] == "last");

    let (mut refusals, mut writes) = (BTreeSet::new(), 0);
    let mut compare = |user: &str, write: &dyn Fn(&crate::lab::Api) -> Response| {
        writes += 1;
        let mark = format!("write-{writes}");
        let (user, group) = user.split_once(" in ").unwrap_or((user, "others"));
        let response = write(&lab.api().as_user(user).in_group(group).in_group(&mark).dry_run());
        assert!(response.is_success(), "{response:?}");
        let record =
            syncguard.wait_for_record(&mark, |record| items(&record["groups"]).contains(&json!(mark)));
        let ours = ids_after(&record["findings"].to_string(), "\"rule\":\"", '"');
        // A write that leaves the spec alone hears of no old finding, and the stored objects pass only the company's rules.
        let changes_spec = record["changed"][0].as_str().unwrap().starts_with("spec");
        let compared = ids.iter().filter(|id| changes_spec || !id.starts_with("dialect")).cloned().collect();
        assert_eq!(
            &ours & &compared,
            &refused_by_them(&response) & &compared,
            "{mark}: {record}\n{:#?}",
            response.warnings
        );
        refusals.extend(ours);
    };

    let from = |url: &str| good().spec(json!({"source": {"repoURL": url}}));
    let chart = json!({"repoURL": "https://charts.example.com", "chart": "shop", "targetRevision": "1"});
    let automated =
        |automated| good().spec(json!({"project": "production", "syncPolicy": {"automated": automated}}));
    let apps: [App; 11] = [
        good(),
        lab.app("bare"),
        good().merge(json!({"metadata": {"labels": {"owner": "", "a": "b-c"}}})),
        from("https://git.example.com/acme-shop-evil/a"),
        from("https://git.example.com/acme-shop/../evil"),
        good().spec(json!({"source": null, "sources": [good()["spec"]["source"], chart]})),
        good().spec(json!({"revisionHistoryLimit": 2})),
        automated(json!({})),
        automated(json!({"prune": true})),
        automated(json!({"prune": false, "selfHeal": true})),
        good().automated(),
    ];
    for app in &apps {
        compare("robin", &|api| api.create(app));
    }
    // Not the application controller: syncguard passes over its dry runs, which are only diffs.
    for user in ["robin", "kim in platform-admins", ARGOCD_SERVER, APPSET_CONTROLLER] {
        compare(user, &|api| api.patch("appprojects", ARGOCD, "lab", &json!({"spec": {"description": "a"}})));
        for patch in [
            json!({"spec": {"source": {"path": "b"}}}),
            json!({"metadata": {"ownerReferences": null}}),
            json!({"metadata": {"labels": {"owner": null}}}),
        ] {
            compare(user, &|api| api.patch("applications", ARGOCD, "generated", &patch));
        }
    }
    compare("robin", &|api| {
        api.patch("applications", ARGOCD, "plain", &json!({"spec": {"source": {"path": "b"}}}))
    });
    let pruning = automated(json!({})).merge(json!({"operation": {"sync": {"prune": true}}}));
    for user in ["robin", APPSET_CONTROLLER] {
        compare(user, &|api| api.create(&pruning));
    }
    let mut set = company::set(lab, &[]);
    set["spec"]["template"]["spec"] = automated(json!({"prune": true}))["spec"].clone();
    compare("robin", &|api| api.create(&set));
    let rules = policy();
    assert!(
        items(&rules["customRules"]).iter().all(|rule| refusals.contains(rule["id"].as_str().unwrap())),
        "{refusals:?}"
    );
}
