//! Works out, for each matched pattern, the tier that is safe for this Application and whether we may add it.

use super::coverage::Coverage;
use super::ownership::{Blocked, Room};
use super::record::{Applied, Record, Respect};
use crate::argo::status::LazyStatus;
use crate::argo::sync_options::{APPLY_OUT_OF_SYNC_ONLY, RESPECT};
use crate::argo::{AppSpec, Application, IgnoreRule, Object, ResourceId};
use crate::patterns::{Evidence, Holds, Match, Target, Tier};
use crate::policy::Mutation;
use crate::review::{Change, Context};
use crate::rules;
use crate::rules::ignore::respect_freezes_list;

/// Why nothing can be added safely, in Git or by the webhook.
#[derive(Clone, Debug, PartialEq)]
pub enum Unsafe {
    /// The pattern's own tier is advise.
    Chart,
    /// A password set later in a file that we cannot see would be swallowed.
    UnseenPassword,
    /// Respect would make the rule for this kind swallow changes.
    OtherRule {
        kind: String,
    },
    /// A webhook entry added by an upgrade would get no CA bundle.
    AlwaysRespected,
    /// No sync would ever be a full one.
    OutOfSyncOnly,
    FreezesList,
    /// The user wrote `RespectIgnoreDifferences=false`.
    RespectRefused,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub matched: Match,
    /// The rules that neither the user nor `argocd-cm` has.
    pub missing: Vec<IgnoreRule>,
    pub tier: Result<Tier, Unsafe>,
    pub blocked: Option<Blocked>,
    /// We already hold a generated password for this match.
    held: bool,
}

impl Outcome {
    /// Whether the pattern accounts for this resource's loop. The protect tier leaves checksums looping.
    pub fn explains(&self, resource: &ResourceId) -> bool {
        self.matched.includes(resource) || (self.matched.tier == Tier::Protect && resource.group == "apps")
    }

    /// The tier that is in force once the patch is applied.
    pub fn applied(&self) -> Option<Tier> {
        self.tier.as_ref().ok().copied().filter(|_| self.blocked.is_none())
    }
}

pub struct Situation<'a> {
    pub spec: &'a AppSpec,
    /// What in `spec` is ours.
    pub record: &'a Record,
    pub status: LazyStatus<'a>,
    pub context: Context<'a>,
}

impl Situation<'_> {
    pub fn has_own_respect(&self) -> bool {
        self.spec.has_option(RESPECT) && self.record.respect != Some(Respect::Spec)
    }

    /// What would be right in Git.
    pub fn assess(&self, matches: Vec<Match>) -> Vec<Outcome> {
        if matches.is_empty() {
            return Vec::new();
        }
        let resources = self.status.resource_ids();
        let coverage = Coverage::of_whole_spec(self.spec, resources.as_deref(), self.context)
            .without(&self.record.rules);
        let mut outcomes: Vec<_> =
            matches.into_iter().map(|matched| self.start(matched, &coverage)).collect();
        if !self.has_own_respect() {
            self.spare_other_rules(&mut outcomes, &coverage);
        }
        self.agree_on_respect(&mut outcomes);
        if outcomes.iter().any(|outcome| outcome.tier.is_ok()) && self.would_freeze_a_list(&outcomes) {
            // With our Respect still in the spec, the validator stops the write and the password is safe.
            let guarded = self.spec.has_option(RESPECT);
            for outcome in
                outcomes.iter_mut().filter(|outcome| outcome.tier.is_ok() && !(outcome.held && guarded))
            {
                outcome.tier = Err(Unsafe::FreezesList);
            }
        }
        outcomes
    }

    fn start(&self, matched: Match, coverage: &Coverage) -> Outcome {
        let password = matched.holds(Holds::Password);
        let held = password && self.record.held_passwords().any(|held| held.pattern == matched.pattern);
        let tier = match matched.tier {
            Tier::Advise => Err(Unsafe::Chart),
            _ if !held
                && !self.has_own_respect()
                && self.spec.has_option("RespectIgnoreDifferences=false") =>
            {
                Err(Unsafe::RespectRefused)
            }
            _ if password && matched.evidence == Evidence::Observed => Err(Unsafe::UnseenPassword),
            tier => Ok(tier),
        };
        let mut missing = Vec::new();
        for rule in matched.targets.iter().filter_map(|target| coverage.missing(target)) {
            if !missing.contains(&rule) {
                missing.push(rule);
            }
        }
        Outcome { matched, missing, tier, blocked: None, held }
    }

    fn spare_other_rules(&self, outcomes: &mut [Outcome], coverage: &Coverage) {
        let frozen =
            outcomes.iter().filter(|outcome| matches!(outcome.tier, Ok(Tier::Freeze | Tier::Protect)));
        let targets: Vec<&Target> = frozen.flat_map(|outcome| &outcome.matched.targets).collect();
        let Some(other) = coverage.rule_beyond(&targets) else { return };
        for outcome in outcomes.iter_mut().filter(|outcome| !outcome.held) {
            outcome.tier = match outcome.tier {
                Ok(tier) if tier == Tier::Protect || outcome.matched.holds(Holds::Password) => {
                    Err(Unsafe::OtherRule { kind: other.kind.clone() })
                }
                Ok(_) => Ok(Tier::Quiet),
                Err(_) => continue,
            };
        }
    }

    /// Respect is one switch for the whole Application, so quiet and frozen patterns cannot share it.
    fn agree_on_respect(&self, outcomes: &mut [Outcome]) {
        let needs_it_always = |outcome: &Outcome| {
            outcome.tier == Ok(Tier::Protect)
                || (outcome.tier.is_ok() && outcome.matched.holds(Holds::Password))
        };
        let obstacle = if self.has_own_respect() || outcomes.iter().any(needs_it_always) {
            Some(Unsafe::AlwaysRespected)
        } else {
            self.spec.has_option(APPLY_OUT_OF_SYNC_ONLY).then_some(Unsafe::OutOfSyncOnly)
        };
        if !outcomes.iter().any(|outcome| outcome.tier == Ok(Tier::Quiet)) {
            return;
        }
        for outcome in outcomes {
            match (&outcome.tier, &obstacle) {
                (Ok(Tier::Quiet), Some(obstacle)) => outcome.tier = Err(obstacle.clone()),
                (Ok(Tier::Freeze), None) => outcome.tier = Ok(Tier::Quiet),
                _ => {}
            }
        }
    }

    fn would_freeze_a_list(&self, outcomes: &[Outcome]) -> bool {
        let frozen_lists = |rules: Vec<IgnoreRule>| {
            let mut app = Application::default();
            app.spec.ignore_differences = Some(rules);
            app.spec.sync_policy.get_or_insert_default().sync_options = Some(vec![RESPECT.to_owned()]);
            let object = Object::Application(Box::new(app));
            let change = Change { status: self.status, ..Change::new(&object, None) };
            rules::run(change, self.context, |rule| rule.id == respect_freezes_list::RULE.id).len()
        };
        let present = self.spec.ignore_rules();
        let added =
            outcomes.iter().filter(|outcome| outcome.tier.is_ok()).flat_map(|outcome| &outcome.missing);
        let frozen = frozen_lists(present.iter().chain(added).cloned().collect());
        frozen > 0 && (!self.has_own_respect() || frozen > frozen_lists(present.to_vec()))
    }

    pub fn record_of(&self, outcomes: &[Outcome], room: Room) -> Record {
        let own_respect = self.has_own_respect();
        let mut record = Record::default();
        for (outcome, tier) in outcomes.iter().filter_map(|outcome| Some((outcome, outcome.applied()?))) {
            if own_respect && outcome.missing.is_empty() {
                continue;
            }
            let matched = &outcome.matched;
            record.patterns.push(Applied { id: matched.pattern.clone(), tier, evidence: matched.evidence });
            for rule in &outcome.missing {
                if !record.rules.contains(rule) {
                    record.rules.push(rule.clone());
                }
            }
            if matched.evidence == Evidence::Observed || matched.holds(Holds::Password) {
                record.kept.push(matched.clone());
            }
            record.respect = match tier {
                _ if own_respect => None,
                Tier::Quiet => Some(Respect::PartialSyncs),
                _ if room.options_in_git => Some(Respect::Syncs),
                _ => Some(Respect::Spec),
            };
        }
        record
    }

    /// Marks what the webhook may not add although it would be right in Git.
    pub fn block(&self, outcomes: &mut [Outcome], room: Room, mutation: Mutation) {
        let needs_rules = outcomes.iter().any(|outcome| outcome.tier.is_ok() && !outcome.missing.is_empty());
        let drift = room.closed.or((room.rules_in_git && needs_rules).then_some(Blocked::RulesInGit));
        for outcome in outcomes {
            let permitted = match mutation {
                Mutation::On => true,
                Mutation::Advise => self.record.applies(&outcome.matched.pattern),
                Mutation::Off => outcome.held,
            };
            // We never take a password's rules away, but neither do we fight a writer that removed them.
            let in_place =
                outcome.held && outcome.missing.iter().all(|rule| self.spec.ignore_rules().contains(rule));
            outcome.blocked = drift.filter(|_| !in_place).or((!permitted).then_some(Blocked::Policy));
        }
    }
}
