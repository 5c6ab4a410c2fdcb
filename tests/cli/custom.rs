//! Custom rules, `--mode`, destinations and the chart's values file, from the command line.

use serde_json::json;

use crate::workspace::*;

const COMPANY: &str = include_str!("../../examples/company-policy.yaml");

fn with_policy(policy: &str) -> Workspace {
    Workspace::new().with("app.yaml", CLEAN).with("policy.yaml", policy)
}

fn rule(expression: &str) -> String {
    format!(
        "customRules:\n- id: ours\n  kinds: [Application]\n  message: Not so\n  severity: deny\n  expression: {}\n",
        json!(expression)
    )
}

#[test]
fn check_runs_the_rules_that_need_no_request_and_counts_the_others() {
    let workspace = with_policy(COMPANY);
    let run = workspace.check("--config policy.yaml app.yaml");
    assert_eq!(
        (run.code, run.verdicts()),
        (1, vec!["deny owner-label".to_owned(), "deny failure-notification".to_owned()])
    );
    assert_eq!(run.findings()[0]["line"], 3);
    assert_eq!(
        run.json()["skippedRules"],
        json!(["production-prune-is-manual", "project-admins", "no-hand-edits"])
    );
    assert!(
        workspace.run("check --config policy.yaml app.yaml").stdout.ends_with("Skipped 3 custom rules.\n")
    );

    let explained = workspace.run("explain --config policy.yaml project-admins").stdout;
    assert!(
        explained.contains("'platform-admins' in") && explained.contains("only the webhook"),
        "{explained}"
    );
    assert!(workspace.run("explain --config policy.yaml").stdout.contains("no-production-prune"));
}

#[test]
fn the_mode_flag_replaces_every_mode_in_the_policy() {
    let workspace =
        with_policy(&(rule("false") + "mode: audit\noverrides: [{match: {projects: [retail]}, mode: warn}]"));
    for (flag, code, verdict) in
        [("", 0, "warn"), ("--mode enforce", 1, "deny"), ("--mode audit", 0, "audit")]
    {
        let run = workspace.check(&format!("--config policy.yaml {flag} app.yaml"));
        assert_eq!((run.code, run.verdicts()), (code, vec![format!("{verdict} ours")]));
        assert_eq!(run.json()["objects"][0]["wouldBe"], "deny");
    }
}

#[test]
fn a_bad_rule_refuses_the_file_with_its_line() {
    for (policy, words) in [
        (rule("object.spec.project =="), "policy.yaml:6: customRules[0].expression: not valid CEL"),
        (
            rule("obj.spec.project == 'a'"),
            "policy.yaml:6: customRules[0].expression: there is no variable `obj`",
        ),
        (rule("authorizer.allowed()"), "no function `allowed`"),
        (rule("project.startswith('a')"), "no function `startswith`"),
        (rule("project.matches('(')"), "in `(`"),
        (rule("project"), "not true or false"),
        (rule("Object{a: 1} == 1"), "cannot be built"),
        (rule(""), "not valid CEL"),
        (rule(&"(".repeat(5000)), "nested more than 32 levels deep"),
        (rule(&format!("1{} > 0", "+1".repeat(8000))), "customRules[0].expression"),
        (rule(&format!("object{}", ".a".repeat(40))), "more than 32 levels"),
        (
            rule("true").replace("ours", "allow-empty"),
            "policy.yaml:2: customRules[0].id: a built-in rule has this id",
        ),
        (rule("true").replace("ours", "Our Rule"), "policy.yaml:2: customRules[0].id: expected at most 63"),
        (
            rule("true").replace("Application", "Aplication"),
            "policy.yaml:3: customRules[0].kinds[0]: unknown value",
        ),
        (
            rule("true") + &rule("true").replace("customRules:\n", ""),
            "policy.yaml:7: customRules[1].id: an earlier rule",
        ),
        (rule("true") + "rules: {our: warn}", "did you mean `ours`?"),
        (
            rule("true") + "overrides: [{match: {destinations: [{name: dev}]}, rules: {ours: off}}]",
            "loosens `ours`",
        ),
        ("overrides: [{match: {destinations: [{}]}}]".to_owned(), "needs a `server`"),
    ] {
        let run = with_policy(&policy).run("explain --config policy.yaml");
        assert!(
            run.code == 2 && run.stderr.contains(words) && run.stderr.lines().count() == 1,
            "{words}: {run:?}"
        );
    }
}

#[test]
fn kinds_and_destinations_select() {
    for (selector, is_selected) in [
        ("kinds: [Application]", true),
        ("kinds: [AppProject]", false),
        ("destinations: [{namespace: 'sh*'}]", true),
        ("destinations: [{server: 'https://kubernetes.default.svc'}]", true),
        ("destinations: [{name: in-cluster, namespace: other}]", false),
        ("destinations: [{name: east}, {server: 'https://west'}]", false),
    ] {
        let policy = rule("false")
            + &format!("rules: {{ours: off}}\noverrides: [{{match: {{{selector}}}, rules: {{ours: deny}}}}]");
        let run = with_policy(&policy).check("--config policy.yaml app.yaml");
        assert_eq!(run.code, i32::from(is_selected), "{selector}: {run:?}");
    }
}

#[test]
fn a_lapsed_exemption_is_a_note() {
    let policy =
        "exemptions: [{match: {projects: [a]}, rules: [allow-empty], reason: r, expires: 2020-01-31}]";
    let notes = with_policy(policy).check("--config policy.yaml app.yaml").json()["notes"].take();
    assert_eq!(notes, json!(["exemptions[0], from `allow-empty` for projects `a`, lapsed on 2020-01-31"]));
}

#[test]
fn the_charts_values_file_serves_as_the_policy() {
    let indented: String = rule("false").lines().map(|line| format!("  {line}\n")).collect();
    let check = |values: &str| with_policy(values).check("--config policy.yaml app.yaml");
    assert_eq!(check(&format!("replicas: 3\nconfig:\n{indented}")).verdicts(), ["deny ours"]);
    assert_eq!(check(include_str!("../../deploy/chart/values.yaml")).code, 0);
    assert_eq!(check("image: {repository: a}").code, 0);
    assert!(
        check("image: {}\nconfigs: {}").stderr.contains("policy.yaml:2: configs: the chart's values have")
    );
    assert!(
        check("replicas: 3\nconfig:\n  mode: enforced")
            .stderr
            .contains("policy.yaml:3: config.mode: unknown value")
    );
    assert!(
        check("config: {}\nmode: audit")
            .stderr
            .contains("policy.yaml:2: mode: in the chart's values, this belongs under `config`")
    );
}

#[test]
fn check_counts_the_objects_whose_project_it_does_not_know() {
    let project = |tier: &str| {
        let spec = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
        let metadata = json!({"name": "retail", "namespace": "argocd", "labels": {"tier": tier}});
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": metadata, "spec": spec}).to_string()
    };
    let workspace = with_policy(&rule("appProject.metadata.labels.tier != 'gold'"))
        .with("gold.json", project("gold"))
        .with("tin.json", project("tin"));
    for (projects, is_known) in [("", false), ("gold.json", true), ("tin.json gold.json", false)] {
        let run = workspace.check(&format!("--config policy.yaml app.yaml {projects}"));
        assert_eq!(run.verdicts().contains(&"deny ours".to_owned()), is_known, "{run:?}");
        assert_eq!(run.json()["skippedRules"] == json!(["ours"]), !is_known, "{run:?}");
        assert_eq!(
            run.json()["notes"].to_string().contains("skipped `ours` for 1 object"),
            !is_known,
            "{run:?}"
        );
    }
}
