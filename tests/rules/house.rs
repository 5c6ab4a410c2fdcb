//! Edge cases of the house rules.

use crate::scene::{Certain, Scene, Silent, app, expect, project, set};

#[test]
fn an_empty_project_is_the_default_one() {
    expect("house-no-default-project", app, &[(Certain, "project: ''")]);
    let moved = |spec: &str| Scene::new(vec![app("project: ''"), app(spec)]);
    expect("house-project-immutable", moved, &[(Silent, "project: default"), (Certain, "project: shop")]);
    assert_eq!(Scene::from(app("project: null")).into_fragment().outcome("house-no-default-project"), Silent);
}

#[test]
fn pinned_revisions() {
    let at = |revision: &str| app(&format!("source: {{targetRevision: '{revision}'}}"));
    let pinned = ["1.2.3", "v1.2.3-rc.1", "shop-1.2.3", "0a1b2c3", "refs/tags/live"];
    expect("house-pinned-revision", at, &pinned.map(|revision| (Silent, revision)));
    let moving = ["", "HEAD", "1.2", "1.2.x", "1.*", "^1.2.3", ">=1.2.3", "release-1.2", "refs/heads/1.2.3"];
    expect("house-pinned-revision", at, &moving.map(|revision| (Certain, revision)));
}

#[test]
fn what_a_set_does_by_itself_is_taken_into_account() {
    let with = |spec: &str| set(spec, "");
    expect(
        "house-finalizer-required",
        with,
        &[(Silent, ""), (Certain, "syncPolicy: {preserveResourcesOnDeletion: true}")],
    );
    expect("house-self-heal-required", with, &[(Certain, ""), (Silent, "strategy: {type: RollingSync}")]);
    let overriding = "generators: [{list: {template: {spec: {project: '{{team}}'}}}}]";
    for id in ["house-appset-project-fixed", "house-appset-name-is-project"] {
        expect(id, with, &[(Silent, ""), (Certain, overriding)]);
    }
}

#[test]
fn a_negation_is_a_wildcard_too() {
    expect(
        "house-no-wildcard-repos",
        project,
        &[(Certain, "sourceRepos: ['!a']"), (Certain, "sourceRepos: ['https://**']")],
    );
    expect(
        "house-no-wildcard-destinations",
        project,
        &[(Certain, "destinations: [{name: a, namespace: '!b'}]")],
    );
    expect(
        "house-deny-cluster-resources",
        project,
        &[
            (Certain, "clusterResourceBlacklist: [{group: '', kind: '*'}]"),
            (Certain, "clusterResourceBlacklist: [{group: '*', kind: '*', name: kube-system}]"),
        ],
    );
}
