//! Edge cases of the rules about AppProjects.

use serde_json::{Value, json};

use crate::scene::{Certain, Doubtful, Scene, Silent, expect, patched, project};

fn list(field: &'static str) -> impl Fn(&str) -> Value {
    move |entries| project(&format!("{field}: [{entries}]"))
}

fn window(patch: &str) -> Value {
    let faultless =
        json!({"kind": "deny", "schedule": "0 22 * * *", "duration": "1h", "applications": ["*"]});
    list("syncWindows")(&patched(faultless, patch).to_string())
}

#[test]
fn a_role_is_unloadable_or_invalid_but_not_both() {
    for (role, unloadable, invalid) in [
        ("name: dev, groups: ['cn=a,dc=b']", Certain, Silent),
        ("name: dev, groups: ['\"cn=a,dc=b\"', 'org:team a']", Silent, Silent),
        ("name: dev, groups: [' a']", Silent, Certain),
        ("name: dev, groups: [a, a]", Silent, Certain),
        ("name: dev-", Silent, Certain),
        ("name: dev, policies: ['g, a, role:admin']", Silent, Certain),
        ("name: dev, policies: ['p, proj:shop:dev, applications, get, shop/{a,b}, allow']", Certain, Silent),
        ("name: dev, policies: [\"p, proj:shop:dev, logs, get, shop/*, allow\\n\"]", Silent, Certain),
    ] {
        let scene = Scene::from(list("roles")(&format!("{{{role}}}")));
        let found = (scene.outcome("project-policy-unloadable"), scene.outcome("project-api-invalid"));
        assert_eq!(found, (unloadable, invalid), "{role}");
    }
}

#[test]
fn service_accounts() {
    expect(
        "project-api-invalid",
        list("destinationServiceAccounts"),
        &[
            (Silent, "{server: '*', namespace: a, defaultServiceAccount: 'a:deployer'}"),
            (Certain, "{server: '!a', defaultServiceAccount: deployer}"),
            (Certain, "{server: '*', defaultServiceAccount: '*'}"),
        ],
    );
}

#[test]
fn windows() {
    expect(
        "project-window-unparseable",
        window,
        &[
            (Certain, "duration: '60'"),
            (Certain, "schedule: null"),
            (Doubtful, "duration: 1d, applications: null"),
            (Doubtful, "schedule: 'CRON_TZ=Mars/Olympus 0 0 * * *'"),
        ],
    );
    expect(
        "project-window-kind",
        window,
        &[(Certain, "kind: null"), (Doubtful, "kind: Deny, applications: []")],
    );
    expect(
        "project-window-inert",
        window,
        &[
            (Certain, "timeZone: europe/paris"),
            (Certain, "duration: 0s"),
            (Certain, "schedule: 0 0 31 4 *"),
            (Silent, "timeZone: Europe/Paris, schedule: 0 0 29 2 *"),
        ],
    );
    expect(
        "project-window-selectors",
        window,
        &[(Silent, "clusters: ['*']"), (Silent, "clusters: [a], andOperator: true")],
    );
    let fragment = Scene::from(list("syncWindows")("{manualSync: true}")).into_fragment();
    assert!(fragment.judged().is_empty());
}

#[test]
fn a_deny_widens_only_beside_something_narrower() {
    expect(
        "project-deny-widens",
        list("sourceRepos"),
        &[(Certain, "a, '!b'"), (Silent, "'!a', '!b'"), (Silent, "'*', a, '!b'")],
    );
    expect(
        "project-deny-widens",
        |others| list("destinations")(&format!("{{server: a, namespace: '!x'}}, {others}")),
        &[
            (Certain, "{server: a, namespace: shop}"),
            (Silent, ""),
            (Silent, "{server: b, namespace: shop}"),
            (Silent, "{server: a, namespace: shop}, {server: '*', namespace: '*'}"),
        ],
    );
}

#[test]
fn inert_denies() {
    const BY_NAME: &str = "{name: a, namespace: '!x'}, {server: '*', namespace: '*'}";
    expect(
        "project-deny-inert",
        list("destinations"),
        &[
            (Certain, BY_NAME),
            (Certain, "{server: '!a', name: '*'}"),
            (Silent, "{name: a, namespace: '!x'}"),
            (Silent, "{server: a, namespace: '!x'}, {server: '*', namespace: '*'}"),
        ],
    );
    assert_eq!(
        Scene::from(list("destinations")(BY_NAME)).version("2.13").outcome("project-deny-inert"),
        Silent
    );
    expect("project-deny-inert", list("sourceRepos"), &[(Certain, "'!*'")]);
    expect(
        "project-name-or-server",
        list("destinations"),
        &[(Silent, "{server: '*', name: '*'}, {server: a, name: b}")],
    );
}

#[test]
fn inert_patterns() {
    expect(
        "project-pattern-inert",
        list("sourceRepos"),
        &[
            (Certain, "'https://github.com/*'"),
            (Certain, "'git@github.com:*'"),
            (Certain, "'!*://example.com/a'"),
            (Certain, "'https://example.com/[a'"),
            (
                Silent,
                "'*', 'https://github.com/**', 'https://github.com/org/*', 'https://charts.example.com/*'",
            ),
        ],
    );
    expect(
        "project-pattern-inert",
        list("destinations"),
        &[
            (Certain, "{server: 'https://a/'}"),
            (Certain, "{namespace: 'team-[a-z0-9]'}"),
            (Silent, "{server: 'https://[::1]:6443', namespace: '{a,b}'}"),
        ],
    );
    expect(
        "project-list-entry-inert",
        list("clusterResourceBlacklist"),
        &[
            (Certain, "{group: apps/v1, kind: '*'}"),
            (Certain, "{group: '', kind: '{Node,Namespace}'}"),
            (Silent, "{group: '*.k8s.io', kind: 'Cluster*'}"),
        ],
    );
}
