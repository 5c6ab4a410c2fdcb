//! Between syncs: puts a group's rules in once it is known to be written, and lifts those of the checksums over a group
//! that is not.

use jiff::{SignedDuration, Timestamp};

use super::coverage::Coverage;
use super::update::UNKNOWN;
use super::{
    Decision, Field, Group, Inputs, Kind, LastSync, Mark, Planner, Reason, Record, Risk, State, inventory,
};
use crate::argo::application::REFRESH_ANNOTATION;
use crate::argo::status::{Deployment, Resource, Status};
use crate::argo::sync_options::APPLY_OUT_OF_SYNC_ONLY;
use crate::catalogue::Evidence;
use crate::render::Unsafe;

/// Long enough for a new Application to be compared and rendered.
const YOUTH: SignedDuration = SignedDuration::from_mins(10);

impl Planner<'_> {
    pub(super) fn settle(&self, decisions: &mut [Decision], record: &Record, risk: &Risk) {
        let (mut healed, hides_more) = (Vec::new(), self.compared_with_more_keys(decisions));
        for decision in decisions.iter_mut() {
            let (is_followed, is_liftable) = (decision.is_followed(), decision.is_liftable);
            let group = &mut decision.group;
            let inputs = record.inputs_of(group, self.charts);
            match group.state {
                State::Assumed | State::Held if !is_followed => group.state = State::New,
                _ if !is_followed => {}
                State::New => {
                    self.begin(group, inputs, is_liftable);
                    healed.extend(self.was_healed(group).then(|| group.clone()));
                }
                State::Lifted(reason) if !is_liftable && group.kind == Kind::Certificates => {
                    group.state = State::Due(reason)
                }
                State::Lifted(_) if !is_liftable => group.state = State::Held,
                State::Lifted(_) if group.kind == Kind::SecretData && hides_more => {}
                State::Lifted(_) => {
                    if let Some(compared) = self.is_as_rendered(&group.fields) {
                        group.note_write(compared, inputs);
                    }
                }
                State::Held if !matches!(group.unfit, Some(Unsafe::InList | Unsafe::InName)) => {
                    for field in group.fields.iter_mut().filter(|field| field.mark == Some(Mark::Missing)) {
                        if self.written_by(std::slice::from_ref(field), inputs).is_some() {
                            field.mark = Some(Mark::Differs);
                        }
                    }
                }
                _ => {}
            }
            if group.state == State::Assumed && *risk != Risk::Unknown && self.exists(group) {
                // It was there before this Application, and only this field may show that the inputs have changed since.
                let may_be_behind = group.kind == Kind::Other && group.rendered && is_liftable;
                group.state = if may_be_behind { State::Lifted(Reason::Changed) } else { State::Held };
            }
        }
        for Decision { group, .. } in decisions.iter_mut().filter(|it| it.is_liftable) {
            if self.record.groups.iter().any(|old| old.overlaps(group) && old.is_applied() && old.has_rules())
                && healed.iter().any(|leader| group.follows(leader))
            {
                group.lift(Reason::Replaced);
            }
        }
        lift_followers(decisions);
    }

    /// Whether Argo CD's last comparison ignored a key that is no longer held, and so says nothing about all of a Secret.
    fn compared_with_more_keys(&self, decisions: &[Decision]) -> bool {
        let is_asked = |it: &Decision| it.group.kind == Kind::SecretData && !it.group.has_rules();
        let Some(status) = self.charts.status().filter(|_| decisions.iter().any(is_asked)) else {
            return false;
        };
        let (rules, owners) = (status.sync.ignore_rules(), Coverage::owners(self.charts, &self.record.rules));
        rules.iter().filter(|rule| rule.kind == "Secret" && !owners.rules.contains(rule)).any(|rule| {
            let fields = || {
                decisions.iter().flat_map(|it| &it.group.fields).filter(|it| it.resource.name == rule.name)
            };
            let mut keys = rule.json_pointers.iter().filter(|path| path.starts_with("/data/"));
            keys.any(|key| !fields().any(|field| field.paths().contains(key)))
        })
    }

    /// Whether a self-heal has replaced a group that had no rule yet. A checksum over it that had one is then behind.
    fn was_healed(&self, group: &Group) -> bool {
        let sync = self.charts.status().and_then(LastSync::of).filter(LastSync::is_partial);
        group.leads()
            && group.state == State::Held
            && self.record.released.is_none()
            && sync.is_some_and(|sync| group.fields.iter().any(|field| sync.changed(&field.resource)))
    }

    /// Holds a new group, if its fields are known to exist.
    fn begin(&self, group: &mut Group, inputs: &Inputs, is_liftable: bool) {
        let ours =
            Coverage::of(self.charts, self.charts.spec.ignore_rules().iter().chain(&self.record.rules));
        let released = self.record.released.as_ref().filter(|_| self.record.applies(&group.pattern));
        if let Some(released) = released.filter(|_| group.fields.iter().all(|field| ours.covers(field))) {
            released.adopt(group);
        } else if is_liftable && self.has_moved(group) {
            // It stays new until a sync has written it there.
        } else if let Some((at, time)) = self.written_by(&group.fields, inputs).filter(|_| is_liftable) {
            (group.state, group.written_at) = (State::Held, Some(at));
            group.issued = time.filter(|_| group.kind == Kind::Certificates);
        } else if is_liftable && group.fields.iter().any(|field| ours.hides(field)) && self.has_synced(inputs)
        {
            group.state = State::Lifted(Reason::Unsure);
        // The text around a live token may be older than Git's, and a rule would hide that.
        } else if self.may_assume() && group.kind != Kind::Token {
            group.state = State::Assumed;
        } else if group.kind == Kind::Overwritten
            || group.evidence == Evidence::Observed
            || self.was_deployed(group)
        {
            group.state = State::Held;
            let deployed = self.charts.status().and_then(|status| status.deployed()?.deployed_at);
            group.issued = deployed.filter(|_| is_liftable && group.kind == Kind::Certificates);
        } else if !is_liftable && (self.written_by(&group.fields, inputs).is_some() || self.exists(group)) {
            group.state = State::Held;
        }
    }

    /// Whether the last sync wrote one of its Secrets to another namespace. The history does not say where a sync went.
    fn has_moved(&self, group: &Group) -> bool {
        let (Some(status), Some(deployed)) = (self.charts.status(), self.charts.deployed().known()) else {
            return false;
        };
        let secrets = group.fields.iter().filter(|it| it.is_in_secret() && it.resource.namespace.is_empty());
        secrets.filter_map(|field| deployed.iter().find(|id| field.resource.names(id))).any(|now| {
            let applied = status
                .results()
                .iter()
                .filter(|it| it.status == "Synced" && it.kind == now.kind && it.name == now.name);
            applied.clone().next().is_some() && applied.map(Resource::id).all(|id| id != *now)
        })
    }

    /// The sync of these inputs that has written the fields, and its time.
    fn written_by(&self, fields: &[Field], inputs: &Inputs) -> Option<(Inputs, Option<Timestamp>)> {
        let status = self.charts.status()?;
        let of =
            |sync: &Deployment, time| Some((Inputs::of_sync(sync), time)).filter(|(at, _)| at.are(inputs));
        let ours = Coverage::of(self.charts, self.stored_rules);
        let hidden = || fields.iter().filter(|field| ours.hides(field) && !self.owners_hide(field));
        let by_last = || {
            let sync = LastSync::of(status)
                .filter(|sync| fields.iter().all(|field| sync.applied(&field.resource)))?;
            // All of `data` may have been ignored for another key's sake. One under `stringData` arrives all the same.
            of(sync.result(), sync.started_at()).filter(|_| hidden().all(Field::is_string_data))
        };
        let by_full = || {
            let last = status.history.last().filter(|_| hidden().next().is_none())?;
            of(last, last.deployed_at).filter(|_| !self.may_be_skipped(fields))
        };
        let by_comparison = || Some((self.is_as_rendered(fields).filter(|it| it.are(inputs))?, None));
        by_last().or_else(by_full).or_else(by_comparison)
    }

    /// Whether a full sync may have left a Secret out. One looks Synced while all of its `data` is ignored.
    fn may_be_skipped(&self, fields: &[Field]) -> bool {
        let mut all_data = self.record.groups.iter().filter(|it| it.kind == Kind::SecretData);
        self.charts.spec.has_option(APPLY_OUT_OF_SYNC_ONLY)
            && all_data.any(|it| fields.iter().any(|field| it.includes(&field.resource)))
    }

    fn has_synced(&self, inputs: &Inputs) -> bool {
        self.charts.status().and_then(Status::deployed).is_some_and(|sync| Inputs::of_sync(sync).are(inputs))
    }

    fn owners_hide(&self, field: &Field) -> bool {
        Coverage::owners(self.charts, &self.record.rules).hides(field)
    }

    /// The inputs of Argo CD's last comparison, if that had no rule for the fields and found them equal. Only the
    /// controller can be sure that the status is not about to be replaced.
    fn is_as_rendered(&self, fields: &[Field]) -> Option<Inputs> {
        let (status, metadata) = (self.learnt.and(self.charts.status())?, self.charts.metadata);
        let is_synced = |field: &Field| status.sync_status_of(&field.resource) == "Synced";
        if !fields.iter().all(is_synced) || metadata.annotation(REFRESH_ANNOTATION).is_some() {
            return None;
        }
        let rules = status.sync.ignore_rules();
        let compared = Coverage::of(self.charts, &rules);
        self.charts.compared().filter(|_| !fields.iter().any(|field| compared.hides(field)))
    }

    /// Whether the last full sync was of other inputs, which generate the same.
    fn was_deployed(&self, group: &Group) -> bool {
        let has = |old: &Group| {
            let is_same = |field: &Field| {
                old.field(field).is_some_and(|it| !group.rendered || it.digest == field.digest)
            };
            group.fields.iter().all(is_same)
        };
        let rendering = self.learnt.and_then(|learnt| learnt.sight.rendering());
        match rendering.and_then(|rendering| rendering.deployed.as_deref()) {
            _ if self.may_be_skipped(&group.fields) => false,
            Some(deployed) if group.rendered => {
                inventory::rendered(deployed, self.charts, &Coverage::owners(self.charts, &self.record.rules))
                    .iter()
                    .any(has)
            }
            _ if group.kind == Kind::Other || group.evidence == Evidence::Rendered => false,
            _ if inventory::may_grow_unseen(group, self.charts) => false,
            _ => self.charts.synced().is_some_and(|it| {
                it.matches
                    .iter()
                    .flat_map(inventory::groups_of)
                    .any(|old| group.fields.iter().all(|field| old.field(field).is_some()))
            }),
        }
    }

    fn exists(&self, group: &Group) -> bool {
        let Some(status) = self.charts.status() else { return false };
        let sync = LastSync::of(status);
        let exists =
            |id| status.sync_status_of(id) == "Synced" || sync.as_ref().is_some_and(|sync| sync.applied(id));
        group.fields.iter().all(|field| exists(&field.resource))
    }

    /// Whether the Application is new, and has never synced. An old one may only have lost its status to a `Replace=true`.
    pub(super) fn may_assume(&self) -> bool {
        let (charts, groups) = (self.charts, &self.record.groups);
        let has_synced = charts.status().is_some_and(|status| {
            status.deployed().is_some()
                || LastSync::of(status).is_some_and(|sync| !sync.result().resources.is_empty())
        });
        let created = charts.metadata.creation_timestamp.as_ref().and_then(|time| time.parse().ok());
        let is_new = created.is_none_or(|time| charts.environment.now.duration_since(time) < YOUTH)
            || groups.iter().any(|group| group.state == State::Assumed);
        is_new
            && !has_synced
            && self.record.last_sync.is_empty()
            && groups
                .iter()
                .all(|it| matches!(it.state, State::New | State::Assumed | State::Lifted(Reason::Sync)))
    }
}

/// A checksum has no rule while what it may cover has none, so that one sync writes both.
pub(super) fn lift_followers(decisions: &mut [Decision]) {
    for at in 0..decisions.len() {
        let is_open = |it: &&Decision| {
            it.obstacle.is_none() && !it.group.has_rules() && decisions[at].group.follows(&it.group)
        };
        let reasons =
            decisions.iter().filter(is_open).map(|it| it.group.state == State::Lifted(Reason::Sync));
        if let Some(is_for_sync) = reasons.min().filter(|_| decisions[at].is_liftable) {
            decisions[at].group.lift(if is_for_sync { Reason::Sync } else { Reason::Replaced });
        }
    }
}

impl Group {
    /// Holds it again, now that all of its fields are those of a render of `at`. Its digests describe `known`.
    pub(super) fn note_write(&mut self, at: Inputs, known: &Inputs) {
        let is_known = at.are(known);
        for field in &mut self.fields {
            match self.kind {
                Kind::Password if field.mark == Some(Mark::Missing) && !is_known => {}
                Kind::Password => (field.digest, field.mark) = (String::new(), None),
                _ if !is_known && !field.digest.is_empty() => UNKNOWN.clone_into(&mut field.digest),
                _ => {}
            }
        }
        (self.state, self.written_at, self.bundles) = (State::Held, Some(at), String::new());
    }
}
