//! Histories that once went wrong.

use crate::chart::{PASSWORD, URL};
use crate::invariants::Trial;
use crate::steps::Edit::{self, Hour, UnseenValue};
use crate::steps::Feature::*;
use crate::steps::Step::*;
use crate::steps::{
    Automation, Feature, Knowledge, Manager, Method, Mode, Part, Renders, Rule, Sequence, Setup, Step,
};
use crate::trace;

/// A child with self-heal, of a chart that no pattern knows.
fn child(features: &[Feature]) -> Setup {
    let manager = Manager::Parent { method: Method::ClientSide, self_heal: true };
    let features = [features, &[CreateNamespace, ValueFile]].concat();
    Setup { features, knowledge: Knowledge::Renders, manager, automation: Automation::SelfHeal }
}

#[track_caller]
fn run(setup: Setup, steps: &[Step]) -> Trial {
    let sequence = Sequence { setup, steps: [&[Apply], steps].concat() };
    trace::during(|| Trial::run(&sequence)).unwrap_or_else(|violation| panic!("{violation}\n{sequence}"))
}

#[test]
fn a_random_pod_annotation_goes_on_restarting_pods() {
    run(child(&[Rollme]), &[HardRefresh, Commit(UnseenValue), HardRefresh]);
}

#[test]
fn a_resource_that_waits_to_be_pruned_holds_up_no_restart() {
    run(child(&[Password, User, Checksum, Leftover]), &[HardRefresh, Commit(Edit::User), HardRefresh]);
}

#[test]
fn a_change_that_only_a_checksum_shows_restarts_pods() {
    run(child(&[Password, Checksum]), &[HardRefresh, Commit(UnseenValue), HardRefresh]);
}

#[test]
fn a_new_value_inside_a_random_field_lands() {
    run(child(&[Schedule]), &[HardRefresh, Commit(Hour), HardRefresh]);
}

#[test]
fn deleting_one_copy_of_a_password_replaces_all_of_them() {
    run(
        child(&[Password, CopyOfPassword, Checksum]),
        &[HardRefresh, DeleteLive(Part::PasswordSecret), HardRefresh],
    );
}

#[test]
fn a_supplied_password_lands_beside_a_generated_one_under_string_data() {
    run(
        child(&[Password, StringData]),
        &[Commit(Edit::SecondKey(true)), CommitAndSync(Edit::Password(true))],
    );
}

#[test]
fn a_password_that_is_healed_before_its_hold_restarts_pods() {
    run(child(&[Password, Checksum, Namesake]), &[CommitAndSync(Edit::MoveNamespace)]);
}

#[test]
fn a_token_is_not_hidden_under_a_checksum_that_loops() {
    let rule = GlobalRule(Some(Rule::Replicas));
    run(child(&[Password, TokenFile, Checksum]), &[rule, Recreate, HardRefresh, Sync]);
}

#[test]
fn an_application_that_is_created_again_gets_the_text_around_its_token() {
    let setup = Setup { automation: Automation::Manual, ..child(&[TokenFile]) };
    run(setup, &[Sync, Commit(Edit::Host), Recreate, Sync]);
}

#[test]
fn certificates_that_are_let_go_restart_pods() {
    let steps = [Commit(Edit::MoveNamespace), DeleteLive(Part::Workload), Policy(Mode::MutationOff)];
    run(child(&[Password, Certificates, Checksum]), &steps);
}

#[test]
fn a_certificate_that_is_added_before_its_render_gets_the_same_ca() {
    let steps = [
        RepoServer(Renders::Late),
        Commit(Edit::SecondCertificate(true)),
        Commit(Edit::Upgrade),
        RepoServer(Renders::Prompt),
    ];
    run(child(&[Certificates, TokenFile, Rollme]), &steps);
}

#[test]
fn what_a_move_leaves_behind_renews_no_certificate() {
    let features =
        [Password, Certificates, CertificateChecksum, Leftover, SlowController, ServerSideApply, Namesake];
    run(child(&features), &[RepoServer(Renders::Late), CommitAndSync(Edit::MoveNamespace)]);
}

#[test]
fn another_webhooks_rule_does_not_make_ours_the_writers() {
    let setup = Setup { manager: Manager::Person(Method::ServerSide), ..child(&[Password, Checksum]) };
    let rule = CommitAndSync(Edit::IgnoreRule(Some(Rule::Replicas)));
    run(setup, &[OtherWebhook(true), Rotate, rule, Commit(Edit::SecondKey(true))]);
}

#[test]
fn a_new_key_lands_in_a_secret_that_a_sync_has_skipped() {
    let steps =
        [RepoServer(Renders::Failing), CommitAndSync(Edit::SecondKey(true)), RepoServer(Renders::Prompt)];
    run(child(&[Password, StringData, OutOfSyncOnly]), &steps);
}

#[test]
fn pods_that_are_created_again_still_restart_for_the_next_certificate() {
    let setup = Setup { manager: Manager::Set, ..child(&[Certificates, Checksum]) };
    run(setup, &[Commit(Hour), DeleteLive(Part::Workload), SyncguardDown, SyncguardUp]);
}

#[test]
fn a_password_that_a_sync_by_hand_begins_to_generate_is_held() {
    let steps =
        [Commit(Edit::Password(true)), CommitAndSync(Edit::Password(false)), DestinationUp, HardRefresh];
    run(child(&[Password]), &steps);
}

/// An Application that a person applies, with the inline values of a chart that a pattern knows.
fn known(features: &[Feature], knowledge: Knowledge, automation: Automation) -> Setup {
    Setup { features: features.to_vec(), knowledge, manager: Manager::Person(Method::ClientSide), automation }
}

#[test]
fn certificates_are_not_held_while_an_upgrade_may_add_a_webhook() {
    let opt_out = Edit::PatternsNone;
    let steps =
        [CommitAndSync(opt_out(true)), Commit(Edit::Upgrade), Commit(opt_out(false)), Sync, Sync, Sync];
    run(known(&[Certificates, Remote], Knowledge::Catalogue, Automation::Manual), &steps);
}

#[test]
fn a_rotation_under_mutation_off_ends_no_hold() {
    let setup =
        known(&[Password, OwnRespect, Checksum], Knowledge::CatalogueAndRenders, Automation::SelfHeal);
    run(setup, &[Policy(Mode::MutationOff), Rotate, HardRefresh]);
}

#[test]
fn a_new_certificate_that_a_full_sync_has_written_is_not_renewed() {
    let setup = known(&[Certificates], Knowledge::CatalogueAndRenders, Automation::Automated);
    let rule = Commit(Edit::IgnoreRule(Some(Rule::Replicas)));
    run(setup, &[rule, Sync, Commit(Edit::SecondCertificate(true)), HardRefresh]);
}

#[test]
fn an_application_that_is_created_again_keeps_the_copy_that_only_a_render_shows() {
    let setup = known(&[Password], Knowledge::CatalogueAndRenders, Automation::SelfHeal);
    let trial = run(setup, &[Commit(Edit::Url(true)), Rotate, HardRefresh, Recreate]);
    let login = trial.treated.destination.resources.iter().find(|(id, _)| id.name == "login").unwrap().1;
    assert!(login[URL].text.contains(&login[PASSWORD].text));
}

#[test]
fn an_unreachable_destination_holds_no_certificate_under_a_checksum_that_loops() {
    let setup =
        known(&[Password, Certificates, Checksum], Knowledge::CatalogueAndRenders, Automation::SelfHeal);
    let opt_out = |on| Commit(Edit::PatternsNone(on));
    let rule = GlobalRule(Some(Rule::Replicas));
    run(setup, &[rule, opt_out(true), opt_out(false), DestinationDown, HardRefresh, DestinationUp]);
}

#[test]
fn mending_a_split_password_restarts_pods_whose_checksum_is_not_held() {
    let chart = child(&[Password, CopyOfPassword, Checksum]);
    let steps =
        [Sync, Commit(UnseenValue), DeleteLive(Part::PasswordSecret), RollingSync(true), Sync, Sync, Sync];
    run(Setup { manager: Manager::Set, automation: Automation::Manual, ..chart }, &steps);
}

#[test]
fn a_self_heal_spends_no_checksum_that_the_next_certificate_needs() {
    let setup =
        known(&[Certificates, CertificateChecksum, QuietPattern], Knowledge::Catalogue, Automation::SelfHeal);
    let edit = EditLive(Part::Workload);
    run(setup, &[HardRefresh, edit, Restore(Method::Replace), edit]);
}

#[test]
fn a_renewal_spends_no_checksum_that_a_password_which_is_not_held_needs() {
    let setup =
        known(&[Password, Certificates, Checksum, Namesake], Knowledge::Renders, Automation::Automated);
    run(
        setup,
        &[Policy(Mode::MutationAdvise), Commit(Edit::MoveNamespace), Sync, Sync, WaitElevenMonths, Sync],
    );
}

#[test]
fn respect_stays_out_of_the_spec_while_the_resources_are_unknown() {
    let manager = Manager::Parent { method: Method::Replace, self_heal: true };
    let setup = Setup {
        manager,
        ..known(&[Password, ServerSideApply], Knowledge::CatalogueAndRenders, Automation::SelfHeal)
    };
    let steps = vec![DestinationDown, Apply, ServerSideDiff(true), Commit(Edit::Upgrade)];
    Trial::run(&Sequence { setup, steps }).unwrap();
}

#[test]
fn another_webhooks_rule_does_not_hand_a_password_to_the_parent() {
    let manager = Manager::Parent { method: Method::ServerSide, self_heal: true };
    let setup = Setup { manager, ..known(&[Password, OwnRespect], Knowledge::Renders, Automation::SelfHeal) };
    run(
        setup,
        &[CommitAndSync(Edit::IgnoreRule(Some(Rule::Replicas))), OtherWebhook(true), Commit(Edit::Host)],
    );
}

#[test]
fn respect_stays_ours_when_the_record_is_lost_while_every_rule_is_lifted() {
    let steps = [Sync, CommitAndSync(Edit::Upgrade), Put, GlobalRule(Some(Rule::Replicas)), Sync];
    run(known(&[Certificates], Knowledge::Renders, Automation::Manual), &steps);
}

#[test]
fn the_manifest_that_a_restore_leaves_behind_is_not_the_parents() {
    let manager = Manager::Parent { method: Method::ServerSide, self_heal: true };
    let [add, remove] = [Some(Rule::OtherKind), None].map(|rule| Commit(Edit::IgnoreRule(rule)));
    run(Setup { manager, ..child(&[InstallId]) }, &[add, Restore(Method::ClientSide), remove, HardRefresh]);
}

#[test]
fn a_password_with_a_namesake_stays_held_in_a_move_that_cannot_be_rendered() {
    let setup = known(&[Password, Checksum, Namesake], Knowledge::Renders, Automation::SelfHeal);
    let blind =
        [RepoServer(Renders::Failing), Commit(Edit::MoveNamespace), HardRefresh, DeleteLive(Part::ConfigMap)];
    run(setup, &[&blind[..], &[RepoServer(Renders::Prompt)]].concat());
}

#[test]
fn a_rotation_spends_no_checksum_that_unwritten_certificates_need() {
    let features = [Password, Certificates, CertificateChecksum, Remote];
    let [out, back] = [true, false].map(|on| Commit(Edit::PatternsNone(on)));
    let steps = [Sync, out, Commit(Edit::Host), back, Rotate, Sync, Sync, Sync];
    run(known(&features, Knowledge::Catalogue, Automation::Manual), &steps);
}

#[test]
fn a_password_that_is_supplied_and_withdrawn_before_any_sync_stays() {
    let [supply, withdraw] = [true, false].map(|on| Commit(Edit::Password(on)));
    let setup = known(&[Password, ValueFile], Knowledge::CatalogueAndRenders, Automation::Manual);
    run(setup, &[Sync, supply, withdraw, HardRefresh, Sync]);
}

#[test]
fn a_ca_bundle_follows_certificates_that_move_to_another_namespace() {
    let setup = child(&[Password, Certificates, CertificateBesidePassword, Namesake]);
    run(
        Setup { manager: Manager::Person(Method::ClientSide), ..setup },
        &[CommitAndSync(Edit::MoveNamespace)],
    );
}

#[test]
fn the_manifest_that_a_restore_leaves_behind_is_not_a_helm_releases() {
    let setup = Setup { manager: Manager::Helm, ..child(&[Certificates]) };
    let [add, remove] = [Some(Rule::OtherKind), None].map(|rule| Commit(Edit::IgnoreRule(rule)));
    Trial::run(&Sequence {
        setup,
        steps: vec![add, Apply, Restore(Method::ClientSide), remove, HardRefresh],
    })
    .unwrap();
}

#[test]
fn a_new_application_restarts_pods_for_a_change_that_its_predecessor_missed() {
    let setup = known(&[Password, Checksum], Knowledge::CatalogueAndRenders, Automation::SelfHeal);
    run(setup, &[DestinationDown, Commit(UnseenValue), Recreate, DestinationUp]);
}

#[test]
fn a_rotation_in_which_the_hold_ends_spends_no_checksum() {
    let manager = Manager::Parent { method: Method::ServerSide, self_heal: true };
    let setup = Setup {
        manager,
        ..known(&[Certificates, TokenFile, Checksum], Knowledge::Renders, Automation::SelfHeal)
    };
    run(setup, &[Restore(Method::ServerSide), Sync, OtherWebhook(true), Rotate]);
}

#[test]
fn a_sync_to_the_old_namespace_has_not_written_certificates_in_the_new_one() {
    let features = [Certificates, CertificateChecksum, ServerSideApply, ValueFile];
    let manager = Manager::Parent { method: Method::ServerSide, self_heal: true };
    let setup = Setup { manager, ..known(&features, Knowledge::Renders, Automation::SelfHeal) };
    let [values, unrelated] = [Edit::Values, Edit::Unrelated].map(CommitAndSync);
    run(
        setup,
        &[Restore(Method::Replace), OtherWebhook(true), values, unrelated, Commit(Edit::MoveNamespace)],
    );
}
