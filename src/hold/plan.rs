//! Takes an Application's record to the next one, and says what that adds to the Application.

use super::coverage::Coverage;
use super::record::Seen;
use super::renders::Sight;
use super::respect::Respecting;
use super::update::Update;
use super::{
    Analysis, Decision, Field, Group, Hazard, Inputs, Kind, Mark, Obstacle, Reason, Record, Respect, Risk,
    State, Treatment, WritableFields, field,
};
use crate::argo::ignore::MARK;
use crate::argo::operation::Operation;
use crate::argo::sync_options::NO_RESPECT;
use crate::argo::{IgnoreRule, ResourceId};
use crate::catalogue::Evidence;

/// How far the policy lets syncguard change an Application, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mutation {
    /// Adds nothing and takes back what was added.
    Off,
    /// Adds nothing new, keeps what was added, and says what to add.
    Advise,
    #[default]
    On,
}

/// What is known of a stored Application beyond the object. A write under review has none of it.
#[derive(Default)]
pub struct Learnt<'a> {
    pub sight: Sight<'a>,
    /// The resources that are proven to loop.
    pub looping: Vec<ResourceId>,
    /// The webhook's policy may have patterns and mirrors that this one lacks, as it does for a command.
    pub lacks_policy: bool,
}

/// Something that has just happened to a password, which its owner should hear of once.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// Its owner supplies it now.
    Released(Vec<Field>),
    /// Other values have changed, and renders cannot show whether it is made from one of them.
    Kept(Vec<Field>),
    /// A self-heal may have created this copy again.
    MayDiffer(Field),
}

/// What an Application should have.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// One for each group, also for those that the record does not keep.
    pub decisions: Vec<Decision>,
    pub record: Record,
    /// What adding Respect does, or would do.
    pub risk: Risk,
    pub notes: Vec<Note>,
    /// The last sync has started pods with the checksum of a value that it did not write.
    pub(crate) is_render_spent: bool,
}

/// Makes the [`Plan`] for one Application.
pub struct Planner<'a> {
    pub(crate) charts: &'a Analysis<'a>,
    /// What syncguard has added so far. Everything else in the spec is the owner's.
    pub(crate) record: &'a Record,
    /// All ignore rules in the stored spec, which are those that the last sync has read.
    pub(crate) stored_rules: &'a [IgnoreRule],
    pub(crate) writable: WritableFields,
    pub(crate) mutation: Mutation,
    pub(crate) learnt: Option<&'a Learnt<'a>>,
    /// The operation that this write starts.
    pub(crate) starts: Option<&'a Operation>,
}

impl Planner<'_> {
    pub(crate) fn plan(&self) -> Plan {
        let charts = self.charts;
        let has_nothing = charts.prediction().matches.is_empty() && *self.record == Record::default();
        if charts.prediction().declined || (has_nothing && self.learnt.is_none()) {
            return Plan::default();
        }
        let (mut record, mut notes) = (Record { touched: None, ..self.record.clone() }, Vec::new());
        let owners = Coverage::owners(charts, &self.record.rules);
        // A running sync reads the rules again for each wave, so they stay as they are until it ends.
        let is_running = charts.is_syncing() && self.starts.is_none();
        let is_render_spent = !is_running && self.judge_sync(&mut record, &mut notes);
        if !is_running
            || record.released.is_some()
            || record.groups.iter().all(|group| group.state == State::New)
        {
            let mut update = Update { charts, owners: &owners, record: &mut record, notes: &mut notes };
            update.with_catalogue(self.learnt);
            match self.learnt.map(|learnt| learnt.sight) {
                Some(Sight::Rendered(rendering)) => update.with_renders(rendering),
                Some(Sight::Blind(_)) => update.without_renders(),
                _ => {}
            }
        }
        let groups = std::mem::take(&mut record.groups);
        let risk = match groups.is_empty() || self.has_own_respect() || groups.iter().any(Group::is_firm) {
            true => Risk::Safe,
            false => Respecting::new(charts, &owners, &groups, record.rendered.as_ref()).risk(),
        };
        let mut decisions = self.decide(groups, &owners, &risk);
        if !is_running || record.released.is_some() {
            self.settle(&mut decisions, &record, &risk);
        }
        if let Some((operation, request)) =
            self.starts.and_then(|it| Some((it, it.sync.as_ref().filter(|it| !it.dry_run)?)))
        {
            self.begin_sync(&mut decisions, operation, request);
            record.syncing = true;
        }

        let mut plan = Plan { decisions, record, risk, notes, is_render_spent };
        self.write_down(&mut plan);
        if !plan.record.fits_in(charts.metadata) {
            let others = plan
                .decisions
                .iter_mut()
                .filter(|it| !it.group.is_firm() && it.group.kind != Kind::SecretData);
            others.for_each(|it| _ = it.obstacle.get_or_insert(Obstacle::NoRoom));
            self.write_down(&mut plan);
        }
        self.spare_a_write(&mut plan);
        plan
    }

    /// A commit that changes nothing for the Application is not worth a write, unless something waits for a sync of it.
    fn spare_a_write(&self, plan: &mut Plan) {
        let waits = plan.record.waiting.is_some()
            || plan.decisions.iter().any(|it| it.obstacle.is_none() && !it.group.has_rules());
        if let Some((seen, before)) = plan.record.rendered.as_ref().zip(self.record.rendered.as_ref())
            && seen.inputs != before.inputs
            && *self.record
                == (Record {
                    rendered: Some(Seen { inputs: before.inputs.clone(), ..seen.clone() }),
                    ..plan.record.clone()
                })
            && !waits
        {
            plan.record.clone_from(self.record);
        }
    }

    pub(super) fn has_own_respect(&self) -> bool {
        self.record.leaves_own_respect(self.charts.spec)
    }

    /// Puts into the record the groups that are worth keeping, and what is added for them.
    fn write_down(&self, plan: &mut Plan) {
        for at in 0..plan.decisions.len() {
            let Decision { group, treatment, obstacle, .. } = &plan.decisions[at];
            let has_key = |it: &Decision| {
                it.obstacle.is_none()
                    && it.group.state != State::New
                    && it.group.kind != Kind::SecretData
                    && it.paths().any(|(field, _)| field.is_string_data() && group.includes(&field.resource))
            };
            let is_needless = group.kind == Kind::SecretData && !plan.decisions.iter().any(has_key);
            let is_held = obstacle.is_none() && group.state != State::New && !is_needless;
            plan.decisions[at].group.treatment = is_held.then_some(*treatment);
        }
        let is_syncing = self.charts.is_syncing();
        let has_rule = |decision: &Decision, field: &Field| match decision.group.kind {
            Kind::SecretData => {
                plan.has_ruled_key(field) && (is_syncing || !plan.shows_other_keys(&decision.group))
            }
            _ => {
                decision.group.is_applied() && decision.group.has_rules() && field.mark != Some(Mark::Missing)
            }
        };
        // What an export has is a rule of its own, which its owner can take over whole.
        let mut rules = Vec::new();
        for fits_git in [true, false] {
            let decisions = plan.decisions.iter().filter(|it| it.group.fits_git() == fits_git);
            let paths = decisions.flat_map(|it| it.paths().filter(|(field, _)| has_rule(it, field)));
            rules.extend(field::rules(paths.map(|(field, path)| (&field.resource, path))));
        }
        if self.writable.marks_rules {
            rules.iter_mut().for_each(|rule| rule.json_pointers.push(MARK.to_owned()));
        }
        (plan.record.rules, plan.record.respect) = (rules, self.respect(plan));

        let is_worth_keeping = |Decision { group, obstacle, treatment, .. }: &&Decision| match obstacle {
            Some(Obstacle::NoRoom) => false,
            None if *treatment != Treatment::Owners && group.kind != Kind::SecretData => true,
            // The spec gives the others again.
            _ => {
                group.is_applied()
                    || group.rendered
                    || group.issued.is_some()
                    || group.evidence == Evidence::Observed
            }
        };
        let record = &mut plan.record;
        record.groups = plan.decisions.iter().filter(is_worth_keeping).map(|it| it.group.clone()).collect();
        record.released = None;
        let adds_nothing = record.rules.is_empty() && record.respect.is_none();
        if self.mutation == Mutation::Off && adds_nothing && record.held_passwords().next().is_none() {
            *record = Record::default();
        } else if record.groups.is_empty() {
            let prediction = self.charts.prediction();
            let is_telling = |seen: &Seen| {
                !seen.oddities.is_empty() || !prediction.matches.is_empty() || !prediction.hidden.is_empty()
            };
            let Record { rendered, waiting, loops, .. } = std::mem::take(record);
            *record = Record { rendered: rendered.filter(is_telling), waiting, loops, ..Record::default() };
        } else if !record.groups.iter().any(|group| group.kind == Kind::Password) {
            record.chart_versions = None;
        }
    }

    /// Where the held groups need Respect.
    fn respect(&self, plan: &Plan) -> Option<Respect> {
        let held = || plan.decisions.iter().filter(|it| it.group.is_applied() && !self.has_own_respect());
        let keeps = |it: &Decision| {
            it.treatment == Treatment::Kept && (it.group.leads() || it.group.kind == Kind::Overwritten)
        };
        if !held().any(keeps) {
            let is_harmful =
                matches!(plan.risk, Risk::Harmful(Hazard::Refused | Hazard::Rule { freezes_list: true, .. }));
            return (held().any(Decision::is_hidden_set) && !is_harmful).then_some(Respect::PartialSyncs);
        }
        let is_provisional = match self.record.respect {
            Some(Respect::Spec) => false,
            // The resources may be what has kept it out of the spec.
            Some(Respect::Syncs) if self.charts.deployed().known().is_none() => true,
            _ => plan.risk == Risk::Unknown,
        };
        let is_writable = self.writable.sync_options && !self.charts.spec.has_option(NO_RESPECT);
        // The validator cannot take the record's word that a path into a list is harmless. It excuses only the
        // Respect for a password that the spec itself predicts.
        let is_excused = plan.record.rendered.is_none() && held().any(|it| it.group.is_firm());
        let looks_unsafe = !is_excused && self.charts.may_freeze_a_list();
        Some(if is_writable && !is_provisional && !looks_unsafe { Respect::Spec } else { Respect::Syncs })
    }
}

impl Plan {
    /// Whether one of our rules holds a key under `stringData` in this field's Secret.
    fn has_ruled_key(&self, of: &Field) -> bool {
        let ruled = self.decisions.iter().filter(|it| it.group.is_applied() && it.group.has_rules());
        ruled
            .flat_map(Decision::paths)
            .any(|(field, _)| field.is_string_data() && field.resource.names(&of.resource))
    }

    /// Whether a Secret must show its differences, because a key in it has changed or waits to be written.
    pub(super) fn shows_other_keys(&self, all_data: &Group) -> bool {
        let is_open = |group: &Group, field: &Field| !group.has_rules() || field.mark == Some(Mark::Missing);
        let mut groups = self.decisions.iter().map(|it| &it.group);
        groups.any(|group| {
            group.fields.iter().any(|field| all_data.includes(&field.resource) && is_open(group, field))
        })
    }

    /// Whether Argo CD's cached render must not be the one that the next sync writes.
    pub(crate) fn needs_new_render(&self, before: &Record) -> bool {
        let groups = &self.record.groups;
        let was = |group: &Group| before.groups.iter().find(|old| old.overlaps(group)).map(|old| old.state);
        let leaders =
            |group: &Group| groups.iter().filter(|it| group.follows(it)).collect::<Vec<_>>().into_iter();
        let has_loose_checksum = |group: &Group| {
            self.decisions.iter().any(|it| it.group.follows(group) && it.group.state == State::New)
        };
        let is_described = |group: &Group| group.fields.iter().any(|field| !field.digest.is_empty());
        let is_needed = |group: &Group| match (was(group), group.state) {
            // A sync has created its Secret again, and a checksum that is not held may have had that render's value.
            (Some(State::Held), State::Held) if group.is_firm() && !is_described(group) => {
                before.groups.iter().any(|old| old.overlaps(group) && is_described(old))
                    && has_loose_checksum(group)
            }
            (Some(old), new) if old == new => false,
            // The copy that has been written came from the cached one.
            (_, State::Lifted(Reason::Split)) if group.kind == Kind::Password => false,
            (_, State::Lifted(Reason::Unsure)) | (Some(State::Lifted(Reason::Unsure)), State::Held) => false,
            (_, State::Lifted(Reason::Replaced)) => leaders(group).all(Group::has_rules),
            // A checksum that is not held has had the new value since the refresh before the sync.
            (Some(State::Lifted(reason)), State::Held) if group.leads() => {
                reason != Reason::Sync && has_loose_checksum(group)
            }
            // It may have the very value that is to be replaced.
            (_, State::Lifted(_)) => group.leads(),
            // The pods have its checksum now, but not its password. If that were ever written, they would not restart.
            (Some(State::Lifted(reason)), State::Held) if group.rendered || reason == Reason::Replaced => {
                leaders(group).any(|it| was(it) == Some(State::Held)) && leaders(group).all(Group::has_rules)
            }
            _ => false,
        };
        // The pods may have the checksum of the cached value already, and would then not restart for it.
        let is_let_go = |old: &Group| {
            let now = groups.iter().find(|it| it.overlaps(old));
            let mut all = before.groups.iter().chain(self.decisions.iter().map(|it| &it.group));
            old.leads()
                && old.is_applied()
                && match now {
                    Some(now) => {
                        !now.is_applied()
                            || (now.treatment, old.treatment)
                                == (Some(Treatment::Hidden), Some(Treatment::Kept))
                    }
                    None => true,
                }
                && all.any(|it| !it.leads())
        };
        self.is_render_spent || groups.iter().any(is_needed) || before.groups.iter().any(is_let_go)
    }
}

impl Record {
    /// What the group's fields and digests were last compared with.
    pub(super) fn inputs_of<'a>(&'a self, group: &Group, charts: &'a Analysis) -> &'a Inputs {
        self.rendered.as_ref().filter(|_| group.rendered).map_or_else(|| charts.inputs(), |seen| &seen.inputs)
    }
}
