//! What holds for every patch.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use syncguard::review::Verdict;

use crate::world::*;

fn sources() -> impl Strategy<Value = Value> {
    let helm = select(vec![
        Value::Null,
        json!({"releaseName": "other"}),
        json!({"valueFiles": ["hidden.yaml"]}),
        json!({"values": "fullnameOverride: short\ndisableHeartBeat: true"}),
        json!({"valuesObject": {"admissionController": {"enabled": false}, "auth": {"username": "shop"}}}),
        json!({"parameters": [{"name": "proxyInjector.externalSecret", "value": "true"}]}),
    ]);
    let chart =
        select(vec![LINKERD, VPA, POSTGRESQL, BALANCER, ["https://charts.example.com", "stable", "1.0.0"]]);
    let one = (chart, helm).prop_map(|(chart, helm)| with(&source(chart), json!({"helm": helm})));
    prop_oneof![
        3 => one.clone().prop_map(|source| json!({"source": source})),
        1 => prop::collection::vec(one, 1..4).prop_map(|sources| json!({"source": null, "sources": sources})),
    ]
}

fn rules() -> impl Strategy<Value = Option<Vec<Value>>> {
    let pool = vec![
        json!({"kind": "Secret", "name": "linkerd-proxy-injector-k8s-tls", "jsonPointers": ["/data/tls.crt", "/data/tls.key"]}),
        json!({"group": "", "kind": "Secret", "name": "linkerd-sp-validator-k8s-tls", "jsonPointers": ["/data/tls.crt"]}),
        json!({"kind": "Secret", "jsonPointers": ["/data"]}),
        json!({"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"], "fromTheFuture": 1}),
        json!({"group": "*", "kind": "*", "managedFieldsManagers": ["someone"]}),
        json!({"group": "example.com", "kind": "Widget", "jqPathExpressions": [".spec.parts[].colour"]}),
    ];
    prop::option::of(subsequence(pool, 0..3).prop_shuffle())
}

fn application() -> impl Strategy<Value = Value> {
    let options =
        subsequence(vec![RESPECT, "ApplyOutOfSyncOnly=true", "CreateNamespace=true"], 0..3).prop_shuffle();
    let policy =
        prop::option::of(prop::option::of(options).prop_map(|options| json!({"syncOptions": options})));
    let annotations = select(vec![
        Value::Null,
        Value::Null,
        json!({}),
        json!({"syncguard.dev/patterns": "none"}),
        json!({"syncguard.dev/patterns": "vpa-cowboysysop"}),
        json!({RECORD: r#"{"version":1,"rules":[{"kind":"Secret","jsonPointers":["/data"]}],"respect":"spec"}"#}),
        json!({RECORD: "damaged"}),
    ]);
    let operation = select(vec![
        Value::Null,
        json!({"sync": {}}),
        json!({"sync": {"syncOptions": ["Validate=false"], "resources": [{"kind": "Secret", "name": "aws-load-balancer-tls"}]}}),
    ]);
    (sources(), rules(), policy, annotations, operation, 0..4).prop_map(
        |(sources, rules, policy, annotations, operation, owner)| {
            let spec = with(
                &json!({"ignoreDifferences": rules, "syncPolicy": policy, "fromTheFuture": true}),
                json!({}),
            );
            let app = with(
                &app(LINKERD, spec),
                json!({"spec": sources, "operation": operation, "metadata": {"annotations": annotations}}),
            );
            match owner {
                0 => from_git(&app),
                1 => generated(&app),
                _ => app,
            }
        },
    )
}

fn world(variant: u8) -> World {
    let world = match variant % 4 {
        0 => World::default().ignoring_globally("apps_Deployment", "jsonPointers: [/spec/replicas]"),
        1 => World::default().ignoring_globally("example.com_Widget", "jsonPointers: [/spec/parts/0/size]"),
        _ => World::default(),
    };
    let strategy = if variant >= 8 { "RollingSync" } else { "AllAtOnce" };
    world.with_set(json!({"strategy": {"type": strategy}}))
}

fn lists(app: &Value) -> [&[Value]; 2] {
    [list(&app["spec"]["ignoreDifferences"]), list(&app["spec"]["syncPolicy"]["syncOptions"])]
}

fn admissible(world: &World, new: &Value, old: Option<&Value>) -> bool {
    Verdict::of(&world.validate(new, old)) != Verdict::Deny
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_creation_is_patched_once_and_stays_admissible(app in application(), variant in 0..12_u8) {
        let world = world(variant);
        let stored = world.mutate(&app, None);
        prop_assert_eq!(&world.mutate(&stored, None), &stored, "the API server may call again");
        prop_assert_eq!(&world.mutate(&stored, Some(&stored)), &stored, "a later write changes nothing");
        prop_assert!(!admissible(&world, &app, None) || admissible(&world, &stored, None));
        for (own, all) in lists(&app).into_iter().zip(lists(&stored)) {
            prop_assert!(all.starts_with(own), "the user's entries stay first and as they were");
            prop_assert!(all.iter().enumerate().skip(own.len()).all(|(at, added)| !all[..at].contains(added)));
        }
        prop_assert_eq!(&stored["spec"]["fromTheFuture"], true);
    }

    #[test]
    fn an_overwrite_is_patched_once_and_stays_admissible(first in application(), second in application(), variant in 0..12_u8) {
        let world = world(variant);
        let old = world.mutate(&first, None);
        let stored = world.mutate(&second, Some(&old));
        prop_assert_eq!(&world.mutate(&stored, Some(&old)), &stored, "the API server may call again");
        prop_assert_eq!(&world.mutate(&stored, Some(&stored)), &stored, "a later write changes nothing");
        prop_assert!(!admissible(&world, &second, Some(&old)) || admissible(&world, &stored, Some(&old)));
    }

    #[test]
    fn a_writer_that_strips_our_changes_stores_nothing_new(app in application(), variant in 0..12_u8) {
        let (world, app) = (world(variant), with(&app, json!({"operation": null})));
        let stored = world.mutate(&app, None);
        prop_assert_eq!(world.mutate(&app, Some(&stored)), stored);
    }

    #[test]
    fn a_list_from_git_is_never_changed(app in application(), variant in 0..12_u8) {
        let app = from_git(&with(&app, json!({"metadata": {"ownerReferences": null}})));
        let stored = world(variant).mutate(&app, None);
        for pointer in ["/spec/ignoreDifferences", "/spec/syncPolicy/syncOptions"] {
            prop_assert!(app.pointer(pointer).is_none_or(|declared| stored.pointer(pointer) == Some(declared)));
        }
    }

    #[test]
    fn declining_takes_back_exactly_what_was_added(app in application(), variant in 0..12_u8) {
        let world = world(variant);
        let stored = world.mutate(&app, None);
        let declined = with(&stored, json!({"metadata": {"annotations": {"syncguard.dev/patterns": "none"}}}));
        let after = world.mutate(&declined, Some(&stored));
        prop_assert_eq!(lists(&after), lists(&app));
        prop_assert_eq!(record(&after), Value::Null);
    }
}
