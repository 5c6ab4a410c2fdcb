//! Specs that Argo CD cannot use at all, and their near neighbours that it can.

use serde_json::{Value, json};

use super::{Trial, conditions};
use crate::lab::{ARGOCD, fixture_chart, wait_until};

pub fn sources_and_destinations(trial: &Trial) {
    let lab = &trial.lab;
    const CHART: &str = "vertical-pod-autoscaler";
    lab.publish_chart(&fixture_chart(CHART), "1.0.0");
    let source = |fields: Value| json!({"source": fields});
    let sources = |entries: &[Value]| {
        let mut entries = entries.to_vec();
        for entry in &mut entries {
            entry["repoURL"] =
                json!(if entry["chart"].is_null() { lab.repo_url() } else { lab.chart_repo_url() });
        }
        json!({"source": null, "sources": entries})
    };
    let reading = |file: &str| json!({"path": "chart", "helm": {"valueFiles": [file], "ignoreMissingValueFiles": true}});
    let release = |name: &str| source(json!({"helm": {"releaseName": name}}));
    let chart_ref = json!({"chart": CHART, "targetRevision": "1.0.0", "ref": "v"});
    let from_repository = source(
        json!({"repoURL": lab.chart_repo_url(), "path": null, "chart": CHART, "targetRevision": "1.0.0"}),
    );
    let plain = json!({"releaseName": "a"});

    let unusable = [
        ("source-incomplete", source(Value::Null), "are required"),
        ("source-incomplete", source(json!({"path": null})), "are required"),
        ("source-incomplete", sources(&[json!({"path": "chart"}), json!({})]), "are required"),
        (
            "source-incomplete",
            source(json!({"chart": CHART, "targetRevision": null})),
            "targetRevision is required",
        ),
        (
            "source-tools-clash",
            source(json!({"helm": plain, "directory": {"recurse": true}})),
            "multiple application sources",
        ),
        ("source-tools-clash", source(json!({"helm": plain, "plugin": {}})), "multiple application sources"),
        (
            "source-tools-clash",
            sources(&[json!({"path": "chart", "helm": plain, "directory": {}})]),
            "multiple application sources",
        ),
        ("source-path-invalid", source(json!({"path": "/chart"})), "path is absolute"),
        ("source-path-invalid", source(json!({"path": "chart/../../chart"})), "outside root"),
        ("ref-invalid", sources(&[reading("$w/a"), json!({"ref": "v"})]), "source referenced \"$w\""),
        ("ref-invalid", sources(&[reading("$ARGOCD_APP_NAME.yaml")]), "source referenced"),
        ("ref-invalid", sources(&[reading("a"), json!({"ref": "v.1"})]), "special characters"),
        ("ref-invalid", sources(&[json!({"ref": "v"}), json!({"ref": "v"})]), "same `ref`"),
        ("ref-invalid", sources(&[reading("$v/a"), chart_ref]), "'chart' field"),
        ("helm-release-name", release("Shop"), "invalid release name"),
        ("helm-release-name", release(&"a".repeat(54)), "invalid release name"),
        ("destination-invalid", json!({"destination": {"name": "in-cluster"}}), "both name and server"),
        ("destination-invalid", json!({"destination": {"server": null}}), "server missing"),
    ];
    let usable = [
        source(json!({"helm": plain, "directory": {"recurse": false}, "kustomize": {}})),
        source(json!({"path": "./other/../chart/"})),
        sources(&[reading("$v/chart/values.yaml"), json!({"ref": "v", "helm": plain, "plugin": {}})]),
        release(&format!("a.{}", "b".repeat(51))),
    ];

    let long_name = "n".repeat(54);
    trial.put_denied("helm-release-name", &trial.app(&long_name).spec(from_repository));
    for (index, (rule, spec, _)) in unusable.iter().enumerate() {
        trial.put_denied(rule, &trial.app(&format!("unusable-{index}")).spec(spec.clone()));
    }
    for (index, spec) in usable.iter().enumerate() {
        trial.put_admitted(&trial.app(&format!("usable-{index}")).spec(spec.clone()));
    }
    lab.wait_for_app(&long_name, "Helm's refusal", |app| conditions(app).contains("invalid release name"));
    for (index, (_, _, error)) in unusable.iter().enumerate() {
        // The second look shows that the error does not heal by itself.
        let name = format!("unusable-{index}");
        lab.wait_for_app(&name, "a first comparison", |app| !app["status"]["sync"]["status"].is_null());
        let app = json!({"status": lab.refresh(&name)});
        assert!(conditions(&app).contains(error), "{name}: {}", conditions(&app));
        assert_eq!(app["status"]["sync"]["status"], "Unknown", "{name}");
    }
    for index in 0..usable.len() {
        lab.wait_for_app(&format!("usable-{index}"), "a render", |app| {
            app["status"]["sync"]["status"] == "OutOfSync"
        });
    }
}

pub fn long_names(trial: &Trial) {
    let app = |length: usize| {
        let helm = json!({"releaseName": format!("length-{length}")});
        trial.app(&"l".repeat(length)).spec(json!({"source": {"helm": helm}}))
    };
    trial.put_admitted(&app(63));
    trial.put_denied("app-name-long", &app(64));
    assert_eq!(trial.lab.sync(&"l".repeat(63))["phase"], "Succeeded");
    let failure = trial.lab.sync(&"l".repeat(64));
    assert!(failure["message"].as_str().unwrap().contains("no more than 63"), "{failure}");
    assert!(trial.config_map("length-64").is_null());
}

pub fn generators(trial: &Trial) {
    let list = |key: &str, value: &str| json!({"list": {"elements": [{key: value}]}});
    let matrix = |children: &[Value]| json!({"matrix": {"generators": children}});
    let [app, a, b, c] =
        [("app", "never-made"), ("a", "1"), ("b", "1"), ("c", "1")].map(|(key, value)| list(key, value));
    let pair = matrix(&[a.clone(), b.clone()]);
    let shapes = [
        (matrix(std::slice::from_ref(&app)), "less than two"),
        (matrix(&[app.clone(), a.clone(), b]), "more than two"),
        (matrix(&[app.clone(), json!({"list": a["list"], "clusters": {}})]), "more than one generator"),
        (matrix(&[app.clone(), json!({})]), "generated no parameters"),
        (matrix(&[app.clone(), matrix(&[c, pair.clone()])]), "generated no parameters"),
        (json!({"merge": {"generators": [app], "mergeKeys": ["app"]}}), "less than two"),
        (json!({"merge": {"generators": [app, app], "mergeKeys": []}}), "no merge keys"),
    ];
    // A faulty generator stops its healthy neighbour too.
    let set = |name: &str, generators: Value| trial.set(name, json!({"generators": generators}));
    for (index, (shape, _)) in shapes.iter().enumerate() {
        trial.put_denied(
            "appset-generator-shape",
            &set(&format!("shape-{index}"), json!([shape, list("app", "neighbour")])),
        );
    }
    trial.put_admitted(&set("nested", json!([matrix(&[list("app", "nested"), pair])])));
    for (index, (_, error)) in shapes.iter().enumerate() {
        let set = || trial.lab.get("applicationsets", ARGOCD, &format!("shape-{index}"));
        wait_until("the set's conditions", || !conditions(&set()).is_empty());
        assert!(conditions(&set()).contains(error), "shape-{index}: {}", conditions(&set()));
    }
    trial.lab.wait_for_app("nested", "to be generated", |_| true);
    assert!(trial.lab.get_app("never-made").is_null() && trial.lab.get_app("neighbour").is_null());
}
