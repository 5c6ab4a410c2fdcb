//! Edge cases of the rules about `syncPolicy`.

use serde_json::Value;
use syncguard::rules::Severity;

use crate::scene::{Certain, Doubtful, Scene, Silent, app, expect, patched, set};

fn policy(fields: &str) -> Value {
    app(&format!("syncPolicy: {{{fields}}}"))
}

fn options(items: &str) -> Value {
    policy(&format!("syncOptions: [{items}]"))
}

#[test]
fn each_bad_option_is_reported_once_with_its_own_fix() {
    for (option, rule, fix) in [
        ("CreateNamespace=True", "sync-option-malformed", "`CreateNamespace=true`"),
        ("CreateNamespace = true", "sync-option-malformed", "`CreateNamespace=true`"),
        ("CreateNamespaces=true", "sync-option-malformed", "`CreateNamespace=true`"),
        ("PruneLast", "sync-option-malformed", "`PruneLast=true` or `PruneLast=false`"),
        ("PrunePropagationPolicy=Orphan", "sync-option-malformed", "=orphan`"),
        ("Validate=false,PruneLast=true", "sync-option-malformed", "item of its own"),
        ("Force=true", "sync-option-misplaced", "sync-options"),
        ("ServerSideDiff=true", "sync-option-misplaced", "compare-options"),
        ("SelfHeal=true", "sync-option-misplaced", "automated.selfHeal"),
        ("preserveResourcesOnDeletion=false", "sync-option-misplaced", "ApplicationSet"),
        ("Prune=flase", "protection-inert", "`Prune=false`"),
        ("Validate=false,Delete=confirm", "protection-inert", "`Delete=confirm`"),
        ("", "sync-option-unknown", "remove"),
    ] {
        let judged = Scene::from(options(&format!("'{option}'"))).judged();
        let [only] = &judged[..] else { panic!("{option}: {judged:?}") };
        assert_eq!(only.finding.rule.id, rule, "{option}");
        assert!(only.finding.fix.contains(fix), "{option}: {}", only.finding.fix);
    }
}

#[test]
fn defaults_repeats_and_templates_are_harmless() {
    let harmless = "Validate=true, Validate=true, Replace=false, Force=false, Prune=confirm, Delete=false";
    for document in [options(harmless), set("", "syncPolicy: {syncOptions: ['Validate={{validate}}']}")] {
        assert_eq!(Scene::from(document).reported(Severity::Audit), [""; 0]);
    }
}

#[test]
fn an_inert_protection_is_certain_only_if_something_would_delete() {
    expect(
        "protection-inert",
        policy,
        &[
            (Certain, "automated: {prune: true}, syncOptions: [prune=false]"),
            (Doubtful, "automated: {prune: true}, syncOptions: [prune=false, Prune=false]"),
            (Doubtful, "automated: {prune: true, enabled: false}, syncOptions: [prune=false]"),
            (Doubtful, "automated: {prune: true}, syncOptions: [Delete=False]"),
            (Silent, "automated: {prune: true}, syncOptions: [prune=true]"),
        ],
    );
    let cascading = |items: &str| {
        patched(options(items), "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}")
    };
    expect("protection-inert", cascading, &[(Certain, "Delete=False"), (Silent, "Delete=false")]);
    expect(
        "protection-inert",
        |spec| set(spec, "syncPolicy: {syncOptions: [preserveResourcesOnDeletion=true]}"),
        &[
            (Certain, ""),
            (Doubtful, "syncPolicy: {preserveResourcesOnDeletion: true}"),
            (Doubtful, "templatePatch: 'spec: {}'"),
        ],
    );
}

#[test]
fn new_options_need_a_known_old_version() {
    assert_eq!(Scene::from(options("Prune=false")).outcome("sync-option-too-new"), Silent);
    let on = |version: &str| Scene::from(options("SkipDryRunOnMissingResource=true")).version(version);
    expect("sync-option-too-new", on, &[(Certain, "3.0"), (Silent, "3.1")]);
}

#[test]
fn what_another_layer_may_supply_is_not_missed() {
    for (id, fields) in [
        ("sync-option-misplaced", "syncOptions: [Prune=true]"),
        ("namespace-metadata-unused", "managedNamespaceMetadata: {labels: {a: b}}"),
        ("retry-no-limit", "retry: {backoff: {duration: 5s}}"),
        ("allow-empty-unused", "automated: {allowEmpty: true}"),
    ] {
        assert_eq!(Scene::from(policy(fields)).into_fragment().outcome(id), Silent, "{id}");
        let template = format!("syncPolicy: {{{fields}}}");
        expect(id, |spec| set(spec, &template), &[(Certain, ""), (Silent, "templatePatch: 'spec: {}'")]);
    }
}

#[test]
fn retries_and_pruning() {
    expect(
        "retry-duration",
        policy,
        &[
            (Silent, "retry: {limit: -1, backoff: {duration: '30', maxDuration: 1h30m}}"),
            (Silent, "retry: {limit: 0, backoff: {duration: soon}}"),
            (Certain, "retry: {limit: 1, backoff: {duration: '1.5'}}"),
        ],
    );
    expect("retry-no-limit", policy, &[(Silent, "retry: {}"), (Silent, "retry: {limit: 0, backoff: {}}")]);
    expect("allow-empty", policy, &[(Silent, "automated: {enabled: false, prune: true, allowEmpty: true}")]);
}

#[test]
fn compare_options_are_trimmed() {
    let annotated = |text: &str| {
        patched(
            app(""),
            &format!("metadata: {{annotations: {{argocd.argoproj.io/compare-options: '{text}'}}}}"),
        )
    };
    expect(
        "compare-option-unknown",
        annotated,
        &[
            (Silent, "ServerSideDiff=true, IncludeMutationWebhook=true,"),
            (Certain, "ServerSideDiff = true"),
            (Certain, "IgnoreExtraneous=true"),
        ],
    );
}
