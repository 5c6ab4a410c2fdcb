//! What may be expected of syncguard after each step. These are the limits in docs/invariants.md.
//!
//! It is worked out from the steps and from the control, and never from what syncguard did.

use crate::api_server::{PATTERNS, RULES, get, list};
use crate::git::ignore_rule;
use crate::steps::{Automation, Edit, Feature, Knowledge, Manager, Method, Mode, Part, Renders, Rule, Step};
use crate::world::World;

/// A fact that depends on a race, or on something that only syncguard knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Likely {
    #[default]
    No,
    Perhaps,
    Yes,
}

#[derive(Debug, Default)]
pub struct Expected {
    is_down: bool,
    renders: Renders,
    mode: Mode,
    /// Something has happened that syncguard answers by making the Application OutOfSync, and no sync has followed.
    pub awaits_sync: bool,
    /// Without self-heal, how many syncs by hand that takes. One shows a split, and the next repairs it.
    syncs_owed: u8,
    /// A backup's copy of the Application has been applied, so who owns its lists is unclear until the parent syncs.
    pub was_restored: bool,
    was_created_again: bool,
    /// Another webhook has been adding an ignore rule to each new spec.
    pub had_other_webhook: bool,
    pub password_is_held: Likely,
    /// The owner has asked for another password, and may not have it yet.
    pub is_asked: bool,
    /// Git has changed the URL that has a held password in it.
    pub has_conflict: Likely,
    has_url: bool,
    /// An ignore rule has come in an outage, when the Respect that it must not meet could not be taken back.
    pub may_have_swallowed: bool,
    /// Both have happened in this outage.
    has_moved_unseen: bool,
    has_lost_key: bool,
    /// A password was supplied and withdrawn unseen. If a sync wrote it meanwhile, it is the one that is held.
    pub may_keep_supplied: bool,
    /// A sync may have gone ahead before a render showed that its commit supplies the password. Or nothing shows what
    /// one has written: there is no record, no status after an outage, or only the result of a server-side apply.
    pub may_miss_restart: bool,
    /// The Deployment may have got a checksum without the value under it, in this outage.
    was_healed_in_outage: bool,
    /// New values have come since, whose sync restarts the pods anyway.
    awaits_restart: bool,
    /// The Application was created again, or opted out, while a change or a repair was pending.
    pub has_lost_record: bool,
    /// syncguard's rules count as the owner's, since the record was dropped in an outage or another webhook has come between.
    pub has_orphaned_rules: bool,
    /// The next sync of the Deployment may need a second attempt.
    may_retry: bool,
    /// What has been deleted, and may not be repaired yet.
    deleted: Vec<Part>,
    /// Server-side apply, the first attempt of a sync or one in an outage has created a Secret again, unnoticed.
    pub has_unseen_deletion: bool,
    /// For how many steps in a row nothing has stood in the way of holding every generated field.
    pub free_steps: u32,
}

impl Expected {
    /// `was_deployed` and `is_deployed` say whether the control had all that Git says, before the step and after.
    pub fn note(&mut self, step: Step, control: &World, was_deployed: bool, is_deployed: bool) {
        let (setup, was_working, was_awaiting_sync) =
            (&control.setup, self.is_working(control), self.awaits_sync);
        match step {
            Step::SyncguardDown | Step::SyncguardUp => self.is_down = step == Step::SyncguardDown,
            Step::RepoServer(renders) => self.renders = renders,
            Step::Policy(mode) => self.mode = mode,
            _ => {}
        }
        let is_working = self.is_working(control);
        let edit = if let Step::Commit(edit) | Step::CommitAndSync(edit) = step { Some(edit) } else { None };
        let is_hurried = matches!(step, Step::CommitAndSync(_));

        let asks = matches!(step, Step::Rotate | Step::DeleteLive(Part::PasswordSecret) | Step::Recreate)
            || matches!(edit, Some(Edit::Password(_) | Edit::PatternsNone(true) | Edit::MoveNamespace));
        let disturbs = matches!(
            step,
            Step::DeleteLive(_)
                | Step::EditLive(_)
                | Step::WaitElevenMonths
                | Step::Policy(_)
                | Step::Restore(_)
                | Step::GlobalRule(_)
        ) || matches!(edit, Some(Edit::IgnoreRule(_)));
        self.had_other_webhook |= control.has_other_webhook;
        self.was_restored |= matches!(step, Step::Restore(_));
        // Only a render shows beforehand that an upgrade adds a webhook.
        let is_blind_upgrade = edit == Some(Edit::Upgrade) && setup.knowledge == Knowledge::Catalogue;
        let may_split = matches!(step, Step::DeleteLive(_) | Step::Rotate | Step::RefuseNextApply)
            || is_blind_upgrade
            || !is_working;
        // Only a held password makes such a write wait.
        self.has_orphaned_rules |= step == Step::Put && self.is_down;
        let is_applied_by_parent =
            matches!(setup.manager, Manager::Parent { method: Method::ServerSide, .. });
        self.has_orphaned_rules |=
            is_applied_by_parent && control.has_other_webhook && control.git.rule.is_some();
        let moves = matches!(edit, Some(Edit::MoveNamespace | Edit::PatternsNone(_)));
        if step == Step::Sync && was_working && !control.argocd.refuses_next_apply {
            self.syncs_owed = self.syncs_owed.saturating_sub(1);
        }
        let owes = if may_split || moves || matches!(step, Step::EditLive(_)) {
            3
        } else {
            u8::from(is_hurried || disturbs || (asks && edit.is_none()))
        };
        self.syncs_owed = self.syncs_owed.max(owes);
        let is_synced =
            setup.automation == Automation::SelfHeal || (step == Step::Sync && self.syncs_owed == 0);
        self.awaits_sync = (self.awaits_sync || owes > 0) && !(is_working && is_synced && is_deployed);
        self.is_asked = asks
            || (self.is_asked && (self.awaits_sync || !is_deployed || self.password_is_held < Likely::Yes));

        let had_url = std::mem::replace(&mut self.has_url, control.git.values.url);
        let is_found_unseen = step == Step::Recreate && !is_working;
        let changes_url = self.has_url && (!had_url || edit == Some(Edit::Host) || is_found_unseen);
        if changes_url {
            let is_sure =
                control.git.values.password.is_empty() && !self.is_asked && is_working && !is_hurried;
            let is_first = self.has_conflict == Likely::No && self.password_is_held == Likely::Yes && is_sure;
            self.has_conflict = if is_first { Likely::Yes } else { Likely::Perhaps };
        } else if self.has_conflict == Likely::Yes && (asks || edit == Some(Edit::Url(false))) {
            self.has_conflict = Likely::Perhaps;
        }
        // A new Application has no history, and a replace erases it. `rotate` then refuses.
        self.was_created_again |= matches!(step, Step::Restore(_) | Step::Recreate);
        let replaces = matches!(
            setup.manager,
            Manager::Person(Method::Replace) | Manager::Parent { method: Method::Replace, .. }
        );
        let may_rotate = is_working && is_synced && !replaces && !self.was_created_again;
        if step == Step::Rotate && may_rotate && self.password_is_held == Likely::Yes {
            self.has_conflict = Likely::No;
        }

        let is_unseen = !is_working || is_hurried || !was_deployed;
        let is_healed_blind = matches!(step, Step::EditLive(Part::PasswordSecret | Part::CertificateSecret))
            && setup.has(Feature::ServerSideApply);
        self.was_healed_in_outage = self.is_down
            && (self.was_healed_in_outage
                || matches!(step, Step::EditLive(Part::Workload) | Step::DeleteLive(Part::Workload)));
        let hides_a_write = step == Step::Recreate
            || is_healed_blind
            || (self.was_healed_in_outage && (replaces || setup.manager == Manager::Set))
            || (matches!(step, Step::Restore(_)) && !was_working)
            || (matches!(edit, Some(Edit::Password(true) | Edit::PatternsNone(true))) && is_unseen);
        self.awaits_restart =
            !hides_a_write && (self.awaits_restart || (edit == Some(Edit::Values) && !is_unseen));
        self.may_miss_restart =
            hides_a_write || (self.may_miss_restart && !(self.awaits_restart && is_deployed));
        self.has_lost_record |= (step == Step::Recreate
            && (!was_deployed || was_awaiting_sync || self.awaits_sync && !is_synced))
            || ((edit == Some(Edit::PatternsNone(true)) || step == Step::Policy(Mode::MutationOff))
                && was_awaiting_sync);
        self.may_keep_supplied |= edit == Some(Edit::Password(false)) && !is_working;
        self.may_have_swallowed |=
            self.is_down && Self::has_harmful_rule(control) && edit == Some(Edit::Values);
        // A new key's digests do not show a move, which changes no source.
        self.has_moved_unseen = self.is_down && (self.has_moved_unseen || edit == Some(Edit::MoveNamespace));
        self.has_lost_key = self.is_down && (self.has_lost_key || step == Step::LoseDigestKey);
        self.has_lost_record |= self.has_moved_unseen && self.has_lost_key;
        self.may_retry = step == Step::RefuseNextApply || (self.may_retry && step != Step::Sync);
        self.has_unseen_deletion |= match step {
            Step::DeleteLive(part) => {
                setup.has(Feature::ServerSideApply) || (part == Part::PasswordSecret && self.may_retry)
            }
            Step::RefuseNextApply => self.is_asked,
            _ => false,
        };
        self.deleted.extend(if let Step::DeleteLive(part) = step { Some(part) } else { None });
        self.deleted.retain(|_| self.awaits_sync);
        // Only the last sync's result is there after an outage, and not even that after a restore.
        self.has_unseen_deletion |= self.is_down
            && ((self.deleted.contains(&Part::PasswordSecret) && control.argocd.syncs > 0)
                || (!self.deleted.is_empty() && matches!(step, Step::Restore(_))));
        // A set and a replace drop the record in an outage.
        self.has_lost_record |= self.is_down
            && (edit == Some(Edit::Upgrade) || (step == Step::SyncguardDown && was_awaiting_sync))
            && (replaces || setup.manager == Manager::Set);

        let is_free = is_working && self.may_add(control) && is_deployed && !self.awaits_sync;
        let generates = setup.has(Feature::Password) && control.git.values.password.is_empty();
        self.password_is_held = match self.password_is_held {
            _ if !setup.has(Feature::Password) => Likely::No,
            _ if is_free && generates && !Self::is_respect_harmful(control) => Likely::Yes,
            Likely::Yes if !asks || step == Step::Rotate => Likely::Yes,
            _ => Likely::Perhaps,
        };
        let needs_respect = setup.has(Feature::Password) || setup.has(Feature::TokenFile);
        let is_blocked = Self::has_rule(control, Rule::InsideTolerations)
            || (needs_respect && Self::is_respect_harmful(control));
        // A stable Application is not rendered for each commit, so its first generated value shows in one more sync.
        let starts_to_generate = edit == Some(Edit::SecondKey(true)) && !generates;
        self.free_steps = if is_free && !is_blocked && !starts_to_generate { self.free_steps + 1 } else { 0 };
    }

    /// Whether syncguard runs, can render, and may write.
    pub fn is_working(&self, control: &World) -> bool {
        let renders = control.setup.knowledge == Knowledge::Catalogue || self.renders == Renders::Prompt;
        !self.is_down && renders && self.mode != Mode::Audit && !control.destination.is_down
    }

    pub fn is_running(&self) -> bool {
        !self.is_down
    }

    pub fn may_renew(&self) -> bool {
        !matches!(self.mode, Mode::Audit | Mode::MutationOff)
    }

    /// Whether the policy, the owner and the manager all let syncguard add ignore rules.
    fn may_add(&self, control: &World) -> bool {
        matches!(self.mode, Mode::Enforce | Mode::Warn)
            && !control.git.patterns_none
            // After a restore the backup tool owns the annotation too, so Git cannot remove it.
            && control.app.as_ref().is_none_or(|live| get(&live.object, PATTERNS).is_null())
            && !self.is_in_the_way(control)
    }

    /// Whether the manager would see an added ignore rule as a change.
    pub fn is_in_the_way(&self, control: &World) -> bool {
        let is_unclear = self.was_restored && self.had_other_webhook;
        let declares = (control.git.rule.is_some() || is_unclear) && !control.setup.has(Feature::MarkedRules);
        match control.setup.manager {
            Manager::Parent { .. } => declares && !control.manager.server_side_diff,
            // Its label looks like that of a parent which has not been restored yet.
            Manager::Helm => declares || self.had_other_webhook,
            Manager::Set => control.manager.rolling_sync,
            Manager::Person(Method::ClientSide | Method::ServerSide | Method::Replace) => false,
        }
    }

    /// Whether a held password's Respect may swallow a change in a list, which a self-heal then syncs again and again.
    /// Or a parent that drifts replaces its child for ever, and each time erases what the child has synced.
    pub fn may_be_restless(&self, control: &World) -> bool {
        let is_held = self.password_is_held > Likely::No;
        let drifts = (is_held && self.is_in_the_way(control))
            || (self.had_other_webhook && control.git.rule.is_some());
        (is_held && Self::has_rule(control, Rule::InsideTolerations))
            || (drifts
                && control.setup.manager == Manager::Parent { method: Method::Replace, self_heal: true })
    }

    /// Whether adding Respect would keep a change in Git from arriving.
    pub fn is_respect_harmful(control: &World) -> bool {
        !control.setup.has(Feature::OwnRespect) && Self::has_harmful_rule(control)
    }

    pub fn has_harmful_rule(control: &World) -> bool {
        Self::has_rule(control, Rule::Replicas) || Self::has_rule(control, Rule::InsideTolerations)
    }

    pub fn has_rule(control: &World, rule: Rule) -> bool {
        let is_live =
            control.app.iter().any(|live| list(get(&live.object, RULES)).contains(&ignore_rule(rule)));
        control.git.rule == Some(rule) || control.global_rule == Some(rule) || is_live
    }
}
