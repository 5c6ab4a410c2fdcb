//! The four reports.

use serde_json::json;

use crate::workspace::{CLEAN, Workspace, as_json, denied};

const FORMATS: [&str; 4] = ["text", "json", "sarif", "github"];

#[test]
fn text_shows_the_line_and_the_fix() {
    let run = Workspace::new()
        .with("app.yaml", format!("{CLEAN}  syncpolicy:\n    automated: {{}}\n"))
        .run("check");
    let expected = "\
deny[field-misspelt]: there is no field `syncpolicy` here, so the API server drops it
  --> app.yaml:15:3
   |
15 |   syncpolicy:
   |   ^^^^^^^^^^
   = in: Application argocd/shop, spec.syncpolicy
   = fix: rename it to `syncPolicy`

Checked 1 object: 1 denial, 0 warnings.
";
    assert_eq!(run.stdout, expected);
    let run = Workspace::new().pipe("check -", &denied());
    assert!(run.stdout.contains("--> <stdin>:22:11\n   |\n22 |         - .spec.rules[].weight\n"), "{run:?}");
}

#[test]
fn sarif_has_the_rule_the_place_and_the_errors() {
    let sarif =
        Workspace::new().with("my apps/é.yaml", denied()).run("check . gone.yaml --format sarif").json();
    let run = &sarif["runs"][0];
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], run["results"][0]["ruleId"]);
    assert_eq!(run["results"][0]["level"], "error");
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "my%20apps/%C3%A9.yaml"}, "region": {"startLine": 22, "startColumn": 11}})
    );
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn users_text_starts_no_workflow_command_and_moves_no_cursor() {
    let hostile = denied().replace("name: shop", r#"name: "a\n::error::b\e[2J%0A""#);
    let files = Workspace::new().with("a,b.yaml", hostile);
    let annotations = files.run("check --format github").stdout;
    assert!(annotations.contains("::error file=a%2Cb.yaml,line=22,col=11,title=respect-freezes-list::"));
    assert!(annotations.contains("%250A"));
    for format in FORMATS {
        let report = files.run(&format!("check --format {format}")).stdout;
        assert!(!report.contains("\n::error::b") && !report.contains('\x1b'), "{report}");
    }
}

#[test]
fn no_report_repeats_a_secret() {
    let app = format!(
        "{}    chart: shop # hunter2
    password: hunter2
    helm:
      values: 'password: hunter2'
      valuesObject: {{db.password: hunter2}}
      parameters: [{{name: a, value: hunter2$x}}, {{name: b, value: 24682468}}, hunter2]
",
        CLEAN.replace("https://", "https://bot:hunter2@")
    );
    let sound = app.replace(", hunter2]", "]");
    let files = Workspace::new()
        .with("a.yaml", &app)
        .with("b.yaml", &sound)
        .with("one-line.json", as_json(&sound).to_string())
        .with("broken.yaml", app.replace("'password: hunter2'", "password: hunter2"))
        .with(
            "project.yaml",
            "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: retail}, spec: {}}",
        );
    assert!(files.check("").findings().len() >= 15);
    for format in FORMATS {
        let run = files.run(&format!("check --format {format}"));
        assert!(
            !["hunter2", "24682468"].iter().any(|secret| format!("{run:?}").contains(secret)),
            "{}",
            run.stdout
        );
    }
}
