//! The two ends of a sync: what is lifted for it, and what it turns out to have written.

use super::coverage::Coverage;
use super::operation::Purpose;
use super::settle::lift_followers;
use super::{
    Decision, Field, Group, Inputs, Kind, LastSync, Mark, Mutation, Note, Plan, Planner, Reason, Record,
    Respect, State, Treatment,
};
use crate::argo::operation::{Operation, SyncRequest};
use crate::argo::sync_options::{APPLY_OUT_OF_SYNC_ONLY, RESPECT, SERVER_SIDE_APPLY};

impl Planner<'_> {
    /// Lifts what this sync is to write. A sync reads the ignore rules from the spec as it runs.
    pub(super) fn begin_sync(
        &self,
        decisions: &mut [Decision],
        operation: &Operation,
        request: &SyncRequest,
    ) {
        let (purpose, is_full) = (Purpose::of(operation), request.resources.is_empty());
        let differs = |Field { resource: id, .. }: &Field| match self.charts.status() {
            Some(status) if is_full => status
                .resources
                .iter()
                .any(|it| it.is(id) && it.status == "OutOfSync" && !it.requires_pruning),
            status => request.includes(id) && !status.is_some_and(|status| status.has_leftover(id)),
        };
        for decision in decisions.iter_mut().filter(|it| it.is_followed()) {
            let Decision { group, treatment, is_liftable, .. } = decision;
            // Server-side apply will not say whether it has created the Secret again.
            let may_be_deleted = request.has_option(SERVER_SIDE_APPLY)
                && (group.kind, group.state) == (Kind::Certificates, State::Held)
                && (group.spans_resources() && group.fields.iter().any(differs));
            if may_be_deleted && !group.fields.iter().all(differs) {
                group.state = State::Due(Reason::Split);
            }
            let is_listed = !is_full && group.fields.iter().all(|field| request.includes(&field.resource));
            match group.state {
                _ if is_listed && purpose.as_ref().is_some_and(|it| it.replaces(group)) => {
                    group.lift(Reason::Asked)
                }
                _ if !is_full
                    || !*is_liftable
                    || matches!(group.kind, Kind::SecretData | Kind::Overwritten) => {}
                State::Due(reason) => group.lift(reason),
                State::Assumed if group.kind != Kind::Password => group.lift(Reason::Sync),
                State::Held if *treatment == Treatment::Hidden => group.lift(Reason::Sync),
                _ => {}
            }
        }
        lift_followers(decisions);
    }

    /// Takes note of the last sync, once. No rule has changed since it began. Returns [`Plan::is_render_spent`].
    pub(super) fn judge_sync(&self, record: &mut Record, notes: &mut Vec<Note>) -> bool {
        let (was_seen, mut is_render_spent) = (std::mem::take(&mut record.syncing), false);
        let sync = self.charts.status().and_then(LastSync::of).filter(|sync| sync.id() != record.last_sync);
        if let Some(sync) = &sync {
            record.last_sync = sync.id();
        }
        if let Some(sync) = sync.filter(|_| record.released.is_none() && !record.groups.is_empty()) {
            let rules = Coverage::of(self.charts, self.stored_rules);
            let judge = Judge { sync, rules, was_seen, planner: self };
            let mut groups = std::mem::take(&mut record.groups);
            let note = |group: &mut Group| judge.judge(group, record.inputs_of(group, self.charts), notes);
            let replaced: Vec<_> = groups.iter_mut().map(note).collect();
            is_render_spent = judge.has_spent_render(&groups, &replaced);
            for (leader, reason) in
                groups.clone().iter().zip(&replaced).filter_map(|(it, reason)| Some((it, (*reason)?)))
            {
                let left = groups
                    .iter_mut()
                    .zip(&replaced)
                    .filter(|(group, replaced)| group.follows(leader) && replaced.is_none());
                left.for_each(|(group, _)| group.lift(reason));
            }
            record.groups = groups;
        }
        for group in record.groups.iter_mut().filter(|group| group.state == State::Lifted(Reason::Sync)) {
            group.state = State::Held;
        }
        is_render_spent
    }
}

struct Judge<'a> {
    sync: LastSync<'a>,
    rules: Coverage<'a>,
    /// Otherwise syncguard was down, and other syncs may have come before it.
    was_seen: bool,
    planner: &'a Planner<'a>,
}

impl Judge<'_> {
    /// Returns the reason to lift the checksums over the group, if one of its live values may be another now.
    fn judge(&self, group: &mut Group, known: &Inputs, notes: &mut Vec<Note>) -> Option<Reason> {
        let (sync, kind) = (&self.sync, group.kind);
        // Argo CD renders again for each wave, and its cache may be gone by then, as after the creation of a CRD.
        let is_applied = group.fields.iter().all(|field| sync.applied(&field.resource));
        if group.leads() && !group.has_rules() && is_applied && self.spans_waves(group) {
            (group.state, group.issued) =
                (State::Lifted(Reason::Unsure), sync.started_at().filter(|_| kind == Kind::Certificates));
            return None;
        }
        if group.state == State::New || kind == Kind::Overwritten {
            return None;
        }
        let is_assumed = group.state == State::Assumed;
        let is_open =
            |field: &Field| !sync.has_respect() || kind == Kind::SecretData || !self.rules.covers(field);
        let is_written = |field: &Field| match sync.applied(&field.resource) {
            true => is_open(field) || is_assumed || sync.created(&field.resource),
            false => sync.skipped_as_synced() && !self.rules.hides(field),
        };
        let is_replaced = |field: &Field| {
            sync.created(&field.resource) || (is_open(field) && sync.changed(&field.resource))
        };
        let held: Vec<Field> =
            group.fields.iter().filter(|it| it.mark != Some(Mark::Missing)).cloned().collect();
        let replaced: Vec<&Field> = held.iter().filter(|field| is_replaced(field)).collect();
        let is_held_password = kind == Kind::Password && group.state == State::Held;
        // A Secret that comes back from Argo CD's cached render may have the very password that it had.
        let is_asked = is_held_password && !replaced.is_empty() && sync.created_only_secrets();

        if held.iter().all(is_written) && !(is_asked && self.planner.charts.spec.self_heals()) {
            group.note_write(Inputs::of_sync(sync.result()), known);
            group.issued = sync
                .started_at()
                .filter(|_| kind == Kind::Certificates && !replaced.is_empty())
                .or(group.issued);
            if is_assumed && kind == Kind::Password {
                group.state = State::Assumed;
                let created =
                    group.fields.iter_mut().filter(|it| is_replaced(it) && replaced.len() < held.len());
                created.for_each(|field| field.mark = Some(Mark::Differs));
            }
        } else if is_asked {
            group.lift(Reason::Asked);
        } else if is_held_password && !replaced.iter().any(|field| field.is_in_secret()) {
            let copies = group.fields.iter_mut().filter(|field| replaced.iter().any(|it| it.is(field)));
            copies.for_each(|field| field.mark = Some(Mark::Differs));
            return self.unexplained(group, notes);
        } else if replaced.is_empty() || is_assumed {
            return self.unexplained(group, notes);
        } else if kind == Kind::Certificates
            && matches!(group.state, State::Held | State::Lifted(Reason::Sync))
        {
            group.state = State::Due(Reason::Split);
        } else if !matches!(group.state, State::Due(_)) {
            group.lift(Reason::Split);
        }
        // Until the renewal, the pods are better off with the certificate that their CA bundles have.
        (!replaced.is_empty() && !matches!(group.state, State::Due(_))).then_some(Reason::Replaced)
    }

    /// Whether pods have got a checksum from the cached render without the value under it. They would not restart when
    /// that value comes. `replaced` has the answer of [`Self::judge`] for each group.
    fn has_spent_render(&self, groups: &[Group], replaced: &[Option<Reason>]) -> bool {
        let (sync, all) = (&self.sync, || groups.iter().zip(replaced));
        let is_left_out = |leader: &Group| {
            !leader.has_rules()
                && !sync.is_argocds()
                && !leader.fields.iter().any(|it| sync.applied(&it.resource))
        };
        all().filter(|(_, replaced)| replaced.is_none()).any(|(leader, _)| {
            all().filter(|(it, _)| it.follows(leader)).any(|(checksum, replaced)| {
                let is_created = checksum.fields.iter().any(|it| sync.created(&it.resource));
                let is_written = match checksum.is_applied() {
                    true => replaced.is_some(),
                    false => sync.is_ours() && checksum.fields.iter().any(|it| sync.changed(&it.resource)),
                };
                (is_created && leader.is_applied()) || (is_written && is_left_out(leader))
            })
        })
    }

    /// False where the controller could not put the rules back afterwards.
    fn spans_waves(&self, group: &Group) -> bool {
        let listed = self.planner.charts.status().into_iter().flat_map(|status| &status.resources);
        let waves = listed
            .filter(|it| group.fields.iter().any(|field| it.is(&field.resource)))
            .map(|it| it.sync_wave);
        waves.clone().min() != waves.max()
            && self.planner.mutation == Mutation::On
            && !self.planner.charts.environment.facts.no_patch
    }

    /// For a group of which the sync's result shows nothing replaced. It does not show everything.
    fn unexplained(&self, group: &mut Group, notes: &mut Vec<Note>) -> Option<Reason> {
        if group.state != State::Held || !group.leads() || group.treatment.is_none() && !group.by_name {
            return None;
        }
        let is_leftover = |id| self.planner.charts.status().is_some_and(|status| status.has_leftover(id));
        let mut secrets = group.fields.iter().filter(|it| it.is_in_secret() && !is_leftover(&it.resource));
        let healed = secrets.find(|it| self.sync.healed_by_server(&it.resource));
        let is_unseen = !self.was_seen && group.is_applied();
        match group.kind {
            Kind::Certificates if group.spans_resources() && (is_unseen || self.sync.was_retried()) => {
                group.state = State::Due(Reason::Split);
            }
            Kind::Password if group.spans_resources() => notes.extend(healed.cloned().map(Note::MayDiffer)),
            _ => {}
        }
        // Another key may be looping in that Secret, so a self-heal must not lead to a new render, and so to another.
        is_unseen.then_some(Reason::Replaced).or(healed.map(|_| Reason::Unsure))
    }
}

impl Plan {
    /// Whether Respect must be added to a sync request. A sync reads its options from there, not from the spec.
    pub(crate) fn needs_respect(&self, request: &SyncRequest) -> bool {
        let includes = |group: &Group| group.fields.iter().any(|field| request.includes(&field.resource));
        let is_renewed = |it: &Decision| !it.is_liftable && it.group.state == State::Lifted(Reason::Asked);
        let would_split = |it: &Decision| {
            let mut checksums = self.record.groups.iter().filter(|other| other.follows(&it.group));
            let is_partial =
                includes(&it.group) || checksums.any(includes) || request.has_option(APPLY_OUT_OF_SYNC_ONLY);
            it.obstacle.is_none() && it.is_hidden_set() && it.group.has_rules() && is_partial
        };
        let passwords =
            || self.record.held_passwords().filter(|it| request.resources.is_empty() || includes(it));
        match self.record.respect {
            _ if request.has_option(RESPECT) => false,
            // Only a sync without it writes what the owner's rules hold.
            _ if self.decisions.iter().any(is_renewed) => passwords().next().is_some(),
            Some(Respect::Spec | Respect::Syncs) => true,
            Some(Respect::PartialSyncs) => self.decisions.iter().any(would_split),
            // The spec may have the owner's Respect, but a request can replace its options.
            None => self.record.groups.iter().any(|it| it.leads() && it.treatment == Some(Treatment::Kept)),
        }
    }

    /// Whether the sync must apply a Secret that looks Synced to it, because all of its data is ignored meanwhile.
    pub(crate) fn needs_every_resource(&self) -> bool {
        self.decisions.iter().any(|it| it.group.kind == Kind::SecretData && self.shows_other_keys(&it.group))
    }
}
