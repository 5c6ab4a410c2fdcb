//! Edge cases of the rules about sources, Helm, destinations, names and finalizers.

use serde_json::Value;

use crate::scene::{Certain, Doubtful, Scene, Silent, app, expect, patched, project, set};

fn source(fields: &str) -> Value {
    app(&format!("source: {{{fields}}}"))
}

fn sources(entries: &str) -> Value {
    app(&format!("source: null, sources: [{entries}]"))
}

fn helm(fields: &str) -> Value {
    source(&format!("helm: {{{fields}}}"))
}

#[test]
fn incomplete_sources() {
    expect(
        "source-incomplete",
        app,
        &[
            (Certain, "source: null, sources: []"),
            (Certain, "source: {repoURL: ''}"),
            (Certain, "source: {path: null, ref: values}"),
            (Silent, "source: null, sourceHydrator: {}"),
            (Silent, "source: {path: null}, sources: [{repoURL: r, ref: values}]"),
        ],
    );
    expect(
        "source-incomplete",
        |spec| set(spec, "source: {path: null}"),
        &[
            (Certain, "generators: [{git: {template: {metadata: {}, spec: {project: ''}}}}]"),
            (Silent, "generators: [{git: {template: {spec: {source: {path: a}}}}}]"),
            (Silent, "templatePatch: 'spec: {}'"),
        ],
    );
    assert_eq!(Scene::from(app("source: null")).into_fragment().outcome("source-incomplete"), Silent);
}

#[test]
fn shadowed_sources() {
    expect(
        "source-shadowed",
        app,
        &[
            (Silent, "sources: []"),
            (Silent, "source: {repoURL: '', path: null}, sources: [{repoURL: r, path: a}]"),
            (Doubtful, "source: {repoURL: r}, sources: [{repoURL: r, path: deploy}]"),
            (Doubtful, "sourceHydrator: {}"),
        ],
    );
}

#[test]
fn only_blocks_that_survive_clash() {
    expect(
        "source-tools-clash",
        |fields| source(&format!("helm: {{releaseName: shop}}, {fields}")),
        &[
            (Silent, "directory: {recurse: false, jsonnet: {}}"),
            (Silent, "kustomize: {forceCommonLabels: true}"),
            (Certain, "directory: {exclude: a}"),
            (Certain, "plugin: {}"),
        ],
    );
    let listed = || Scene::from(sources("{repoURL: r, path: a, helm: {}, directory: {}}"));
    assert_eq!(listed().outcome("source-tools-clash"), Doubtful);
    expect("source-tools-clash", |version| listed().version(version), &[(Certain, "3.5"), (Silent, "3.6")]);
    expect(
        "source-tools-clash",
        sources,
        &[(Silent, "{repoURL: r, ref: a, helm: {releaseName: a}, plugin: {}}")],
    );
}

#[test]
fn paths_and_charts() {
    expect(
        "source-path-invalid",
        source,
        &[
            (Silent, "path: ./a/../b/"),
            (Silent, "path: ..a"),
            (Silent, "path: /a, chart: c"),
            (Certain, "path: a/../../b"),
        ],
    );
    expect("source-path-invalid", |spec| set("", spec), &[(Silent, "source: {path: '{{path}}/../..'}")]);
    expect("chart-and-path", source, &[(Silent, "repoURL: 'oci://h/c', chart: c")]);
    expect(
        "oci-chart-mismatch",
        source,
        &[
            (Silent, "repoURL: 'oci://h/charts/c', chart: c"),
            (Silent, "repoURL: 'oci://h/charts'"),
            (Certain, "repoURL: 'oci://h/abc', chart: c"),
        ],
    );
}

#[test]
fn references() {
    const USER: &str = "{repoURL: r, path: a, helm: {fileParameters: [{name: p, path: $v/f}]}}";
    expect(
        "ref-invalid",
        |others| sources(&format!("{USER}, {others}")),
        &[
            (Silent, "{repoURL: r, ref: v}"),
            (Certain, ""),
            (Certain, "{repoURL: r, ref: $v}"),
            (Certain, "{repoURL: r, ref: v, chart: c}"),
            (Certain, "{repoURL: r, ref: v}, {repoURL: s, ref: v}"),
        ],
    );
    expect(
        "ref-invalid",
        sources,
        &[
            (Doubtful, "{repoURL: r, path: a, ref: v, helm: {valueFiles: [$v/f]}}"),
            (Silent, "{repoURL: r, path: a, helm: {valueFiles: ['env/$ARGOCD_APP_NAME.yaml']}}"),
            (Silent, "{repoURL: r, ref: a, helm: {valueFiles: [$v/f]}}, {repoURL: r, path: a}"),
        ],
    );
    expect(
        "ref-invalid",
        |spec| set("", spec),
        &[(Silent, &format!("sources: [{USER}, {{repoURL: r, ref: '{{{{ref}}}}'}}]"))],
    );
    expect(
        "ref-in-single-source",
        helm,
        &[(Silent, "valueFiles: ['$ARGOCD_APP_NAME/a', '${ARGOCD_APP_NAME}/a']")],
    );
}

#[test]
fn values_are_shadowed_only_if_something_is_lost() {
    expect(
        "helm-values-shadowed",
        helm,
        &[
            (Certain, "values: 'a: 1', valuesObject: {}"),
            (Certain, "values: 'a: {b: 1}', valuesObject: {a: {b: 2}}"),
            (Doubtful, "values: 'a: {b: 1}', valuesObject: {a: {b: 1, c: 2}}"),
            (Silent, "values: '# none', valuesObject: {a: 1}"),
            (Silent, "values: '{}', valuesObject: {a: 1}"),
        ],
    );
}

#[test]
fn dotted_keys_and_dollars() {
    expect(
        "helm-values-dotted",
        helm,
        &[
            (Certain, r##"values: "# note\n  a: 1\n  'b.c': 2""##),
            (Silent, r#"values: "a:\n  b.c: 2\ngrafana.ini:\nexample.com/a: 1\n# d.e: 1""#),
            (Silent, "values: 'a.b: 1', valuesObject: {a: {b.c: 1}}"),
        ],
    );
    expect(
        "helm-param-dollar",
        |value| helm(&format!("parameters: [{{name: p, value: '{value}'}}]")),
        &[(Silent, "$$a ${ARGOCD_APP_NAME} $(POD) ^a$"), (Certain, "$2y$10$abc"), (Certain, "$$${HOME}")],
    );
}

#[test]
fn release_names() {
    let named = |length: usize, fields: &str| {
        patched(source(fields), &format!("metadata: {{name: {}}}", "a".repeat(length)))
    };
    expect("helm-release-name", |fields| named(53, fields), &[(Silent, "chart: c")]);
    expect(
        "helm-release-name",
        |fields| named(54, fields),
        &[
            (Certain, "chart: c"),
            (Doubtful, "helm: {valueFiles: [a]}"),
            (Silent, "helm: {}"),
            (Silent, "chart: c, plugin: {}"),
            (Silent, "chart: c, helm: {releaseName: a.b-c}"),
        ],
    );
    expect("helm-release-name", helm, &[(Certain, "releaseName: a-"), (Certain, "releaseName: '{{a}}'")]);
    expect("helm-release-name", |spec| set("", spec), &[(Silent, "source: {helm: {releaseName: '{{a}}'}}")]);
}

#[test]
fn long_names_are_certain_only_under_label_tracking() {
    let scene = |metadata: &str, method: &str| {
        let mut scene = Scene::from(patched(app(""), &format!("metadata: {{{metadata}}}")));
        scene.facts.settings.tracking_method = Some(method.to_owned()).filter(|method| !method.is_empty());
        scene
    };
    let [fits, long] = [63, 64].map(|length| format!("name: {}", "a".repeat(length)));
    expect(
        "app-name-long",
        |method| scene(&long, method),
        &[(Certain, "label"), (Doubtful, ""), (Silent, "annotation+label")],
    );
    expect(
        "app-name-long",
        |version| scene(&long, "").version(version),
        &[(Doubtful, "2.14"), (Silent, "3.0")],
    );
    expect(
        "app-name-long",
        |metadata| scene(metadata, "label"),
        &[(Silent, &fits), (Doubtful, &format!("{fits}, namespace: team"))],
    );
}

#[test]
fn destinations() {
    expect(
        "destination-invalid",
        app,
        &[(Certain, "destination: {server: ''}"), (Silent, "destination: {name: ''}")],
    );
    expect(
        "destination-invalid",
        |spec| set("", spec),
        &[(Silent, "destination: {name: '{{name}}', server: '{{url}}'}")],
    );
    assert_eq!(Scene::from(app("destination: null")).into_fragment().outcome("destination-invalid"), Silent);
}

#[test]
fn finalizers() {
    let with = |document: Value, finalizer: &str| {
        patched(document, &format!("metadata: {{finalizers: [{finalizer}]}}"))
    };
    expect(
        "finalizer-typo",
        |finalizer| with(app(""), finalizer),
        &[
            (Certain, "resources-finalizer.argocd.argoproj.io/Background"),
            (Doubtful, "resource-finalizer.argocd.argoproj.io"),
            (Doubtful, "resources-finalizer.argoproj.io"),
            (Silent, "post-delete-finalizer.argocd.argoproj.io/cleanup"),
            (Silent, "pre-delete-finalizer.argocd.argoproj.io"),
            (Silent, "example.com/resources-finalizer"),
            (Silent, "foregroundDeletion"),
        ],
    );
    for document in [project(""), set("", "")] {
        expect(
            "finalizer-typo",
            |finalizer| with(document.clone(), finalizer),
            &[
                (Silent, "resources-finalizer.argocd.argoproj.io"),
                (Doubtful, "resources-finalizer.argocd.argoproj.io/background"),
            ],
        );
    }
}
