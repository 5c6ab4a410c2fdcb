//! Compares the groups in the record with an inventory: which are new, which have changed, and which are gone.

use super::coverage::Coverage;
use super::record::{Seen, rule_fingerprint};
use super::renders::Rendering;
use super::{
    Analysis, Field, Group, Inputs, Kind, LastSync, Learnt, Mark, Note, Reason, Record, State, Treatment,
    inventory,
};
use crate::argo::{IgnoreRule, ResourceId};
use crate::catalogue::Evidence;

/// The digest of a field that a sync has written from inputs that were not rendered. It differs from every other.
pub(super) const UNKNOWN: &str = "?";

/// One Application's groups on their way through the inventories.
pub(super) struct Update<'a> {
    pub charts: &'a Analysis<'a>,
    pub owners: &'a Coverage<'a>,
    pub record: &'a mut Record,
    pub notes: &'a mut Vec<Note>,
}

impl Update<'_> {
    /// Goes by the catalogue, as far as no render knows better.
    pub(super) fn with_catalogue(&mut self, learnt: Option<&Learnt>) {
        let (charts, inputs) = (self.charts, self.charts.inputs());
        let supplied = &charts.prediction().supplied;
        let is_supplied = |field: &Field| {
            supplied.iter().any(|it| it.is(&field.resource) && it.pointers.contains(&field.path))
        };
        self.release(|group| group.fields.iter().any(is_supplied));

        let Record { groups, rendered: seen, released, .. } = &mut *self.record;
        let mut found = inventory::predicted(charts);
        let watched = learnt.filter(|learnt| !learnt.sight.may_come());
        if let Some(seen) = seen.as_mut().filter(|seen| seen.inputs == Inputs::default()) {
            seen.inputs = inputs.clone();
        }
        if seen.as_ref().is_some_and(|seen| seen.inputs.sources == inputs.sources) {
            let is_migrated =
                |group: &Group| released.iter().flat_map(|it| &it.patterns).any(|it| it.id == group.pattern);
            found.retain(|it| {
                it.kind == Kind::Overwritten || is_migrated(it) || groups.iter().any(|old| old.overlaps(it))
            });
        } else if watched.is_some() {
            // No render will say which certificates the new values give, so the catalogue takes over again.
            let sets = groups.iter_mut().filter(|old| old.kind == Kind::Certificates);
            sets.for_each(|old| old.rendered &= !found.iter().any(|it| it.overlaps(old)));
        }
        if let Some(Learnt { looping, .. }) = watched {
            for group in inventory::observed(charts, looping)
                .into_iter()
                .chain(inventory::ignored_by_owner(charts, self.owners))
            {
                let is_weaker =
                    |old: &Group| old.by_name || (old.evidence == Evidence::Observed && !group.by_name);
                if !found
                    .iter()
                    .chain(groups.iter().filter(|old| !is_weaker(old)))
                    .any(|it| it.overlaps(&group))
                {
                    found.push(group);
                }
            }
        }

        let stored: Vec<Group> = groups.extract_if(.., |group| !group.rendered).collect();
        if let Some(seen) = seen.as_ref().filter(|seen| !seen.namespace.is_empty()) {
            follow_move(groups, &seen.namespace, charts);
        }
        groups.retain(|group| is_deployed(group, charts));
        found.retain(|group| !groups.iter().any(|it| it.overlaps(group)));
        let is_left = |old: &&Group| !found.iter().any(|it| it.overlaps(old));
        let lacks_policy = learnt.is_some_and(|learnt| learnt.lacks_policy);
        let lasts = |old: &&Group| match () {
            () if old.by_name => watched.is_none(),
            () if lacks_policy && !charts.prediction().evaluated.contains(&old.pattern) => true,
            () => lasts(old, &stored, charts),
        };
        let left: Vec<Group> = stored.iter().filter(is_left).filter(lasts).cloned().collect();
        for mut group in found.into_iter().chain(left) {
            let digest = inventory::digest_from_spec(&group, charts);
            group.fields.iter_mut().for_each(|field| field.digest.clone_from(&digest));
            groups.push(merged(group, &stored, inputs, Digests::Comparable, charts));
        }
    }

    /// Goes by renders of what Argo CD has last compared.
    pub(super) fn with_renders(&mut self, rendering: &Rendering) {
        let seen = self.record.rendered.take().unwrap_or_default();
        let digests = match () {
            () if seen.key == rendering.key || seen.key.is_empty() => Digests::Comparable,
            () => Digests::OtherKey { has_new_inputs: seen.inputs != rendering.inputs },
        };
        let is_new_content = seen.content != rendering.content();
        let found = inventory::rendered(rendering, self.charts, self.owners);
        let has = |keys: &[(ResourceId, String)], field: &Field| {
            keys.iter().any(|(secret, key)| field.resource.names(secret) && *key == field.name())
        };
        let is_constant = |field: &Field| has(&rendering.comparison.constant_keys, field);
        let is_generated =
            |group: &Group| found.iter().any(|it| it.kind == Kind::Password && it.overlaps(group));
        // A chart's new version may have a default password, which must not replace the one in use.
        let is_same_chart = self.record.chart_versions.as_ref() == Some(&rendering.chart_versions);
        let is_supplied =
            |field: &Field| is_constant(field) && (is_same_chart || has(&rendering.supplied, field));
        self.release(|group| !is_generated(group) && group.fields.iter().any(is_supplied));

        let stored = std::mem::take(&mut self.record.groups);
        let mut groups: Vec<_> = found
            .iter()
            .map(|it| merged(it.clone(), &stored, &rendering.inputs, digests, self.charts))
            .collect();
        for old in stored.iter().filter(|old| !is_generated(old)) {
            let mut left = old.clone();
            left.fields.retain(|field| found.iter().all(|it| it.field(field).is_none()));
            let lasts = match old.kind {
                _ if left.fields.is_empty() => false,
                Kind::Overwritten => !old.rendered,
                Kind::Password if old.is_firm() => {
                    left.fields
                        .iter_mut()
                        .for_each(|field| field.mark = is_constant(field).then_some(Mark::Constant));
                    left.fields.iter().any(|field| is_constant(field) || self.charts.may_come_back(field))
                }
                // Its rule goes with that of the last key that it was needed for.
                Kind::SecretData => {
                    stored.iter().any(|it| it.is_firm() && it.shares_a_resource(old) && !is_generated(it))
                }
                Kind::Other => {
                    for field in &mut left.fields {
                        if is_new_content || !old.rendered {
                            field.mark = Some(Mark::Unconfirmed);
                        }
                        field.digest = rendering.content();
                    }
                    left = merged(
                        Group { rendered: true, ..left },
                        &stored,
                        &rendering.inputs,
                        digests,
                        self.charts,
                    );
                    !rendering.is_complete || left.fields.iter().all(|field| field.mark.is_none())
                }
                _ => false,
            };
            groups.extend(lasts.then_some(left));
        }

        let is_unexplained =
            |group: &&Group| group.is_firm() && group.evidence == Evidence::Rendered && group.has_rules();
        if is_new_content && digests == Digests::Comparable && !seen.content.is_empty() {
            let passwords =
                groups.iter().filter(is_unexplained).filter(|group| group.conflicts().next().is_none());
            let kept: Vec<_> = passwords
                .filter(|it| !it.was_written_at(&rendering.inputs))
                .flat_map(|it| it.fields.clone())
                .collect();
            self.notes.extend((!kept.is_empty()).then_some(Note::Kept(kept)));
        }
        if !groups.iter().flat_map(Group::conflicts).any(|(_, mark)| mark == Mark::Constant) {
            self.record.chart_versions = Some(rendering.chart_versions.clone());
        }
        let is_harmless = |rule: &&&IgnoreRule| {
            rendering.effects.swallows(rule) == Some(false) && self.charts.selects_any(rule)
        };
        let namespace = self.charts.spec.destination_namespace();
        let is_named = groups.iter().flat_map(|it| &it.fields).any(|it| it.resource.namespace == namespace);
        self.record.rendered = Some(Seen {
            namespace: if is_named { namespace.to_owned() } else { String::new() },
            inputs: rendering.inputs.clone(),
            key: rendering.key.clone(),
            content: rendering.content(),
            harmless_rules: self
                .owners
                .rules
                .iter()
                .filter(is_harmless)
                .map(|rule| rule_fingerprint(rule))
                .collect(),
            harmless_types: self.charts.known_type().is_some() && rendering.effects.known_types().is_empty(),
            oddities: rendering.comparison.oddities.clone(),
            follows: seen.follows,
        });
        self.record.groups = groups;
    }

    /// Without a render any commit may be a change, so hidden fields follow each, as they would without syncguard.
    pub(super) fn without_renders(&mut self) {
        let (Some(seen), Some(compared)) = (&self.record.rendered, self.charts.compared()) else { return };
        let follows_git =
            |group: &&mut Group| group.rendered && matches!(group.kind, Kind::Other | Kind::SecretData);
        for group in self.record.groups.iter_mut().filter(follows_git) {
            let is_known =
                seen.inputs == compared && group.fields.iter().all(|field| field.digest != UNKNOWN);
            if group.written_at.is_none() && seen.key.is_empty() {
                group.written_at = Some(compared.clone());
            } else if !is_known && !group.was_written_at(&compared) {
                group.lift(Reason::Changed);
            }
        }
    }

    /// Ends the hold of the passwords that their owner supplies. The checksums over them follow, and so does a rule
    /// for all of their Secret's data.
    fn release(&mut self, is_supplied: impl Fn(&Group) -> bool) {
        let groups = &mut self.record.groups;
        let released: Vec<_> =
            groups.extract_if(.., |it| it.kind == Kind::Password && is_supplied(it)).collect();
        for password in released.into_iter().filter(Group::is_firm) {
            for group in groups.iter_mut() {
                if group.follows(&password) {
                    group.lift(Reason::Replaced);
                } else if group.kind == Kind::SecretData && group.shares_a_resource(&password) {
                    group.lift(Reason::Changed);
                }
            }
            self.notes.push(Note::Released(password.fields));
        }
    }
}

/// Whether stored digests can be compared with an inventory's.
#[derive(Clone, Copy, PartialEq)]
enum Digests {
    Comparable,
    OtherKey { has_new_inputs: bool },
}

/// The group that was found at these inputs, in the state of those that had its fields before.
fn merged(found: Group, stored: &[Group], inputs: &Inputs, digests: Digests, charts: &Analysis) -> Group {
    let earlier: Vec<&Group> =
        stored.iter().filter(|old| old.state != State::New && old.overlaps(&found)).collect();
    let Some(&old) = earlier.iter().min_by_key(|old| (!old.is_firm(), old.kind, old.has_rules())) else {
        return found;
    };
    let Group { state, treatment, written_at, issued, bundles, .. } = old.clone();
    let kind = if old.is_firm() { Kind::Password } else { found.kind };
    let mut group = Group { kind, state, treatment, written_at, issued, bundles, ..found };
    if old.rendered != group.rendered {
        group.bundles.clear();
    }
    // An injector's bundle does not go with the certificates that the chart now generates.
    let is_same_kind = kind == old.kind || !group.leads();
    let is_undescribed =
        old.rendered != group.rendered || old.fields.iter().all(|it| ["", UNKNOWN].contains(&&*it.digest));
    // A renewal before the render has left out the members that only the render shows. A full sync has not.
    let is_whole = || {
        treatment == Some(Treatment::Hidden)
            && charts.status().and_then(LastSync::of).is_some_and(|sync| {
                !sync.is_partial() && group.fields.iter().all(|field| sync.applied(&field.resource))
            })
    };
    let has_grown = kind == Kind::Certificates
        && old.rendered
        && group.fields.iter().any(|it| old.field(it).is_none())
        && !is_whole();
    if is_undescribed && old.was_written_at(inputs) && is_same_kind && !has_grown {
        return group;
    }
    let (is_rendered, mut has_changed) = (group.rendered, !is_same_kind);
    for field in &mut group.fields {
        let before = earlier.iter().find_map(|it| Some((*it, it.field(field)?)));
        let differs = before.is_none_or(|(of, before)| match digests {
            _ if before.digest == UNKNOWN => true,
            _ if before.digest.is_empty() || field.digest.is_empty() || of.rendered != is_rendered => false,
            Digests::Comparable => before.digest != field.digest,
            Digests::OtherKey { has_new_inputs } => has_new_inputs && kind != Kind::Password,
        });
        has_changed |= differs;
        if kind == Kind::Password && state == State::Held {
            field.mark = match before {
                None => Some(Mark::Missing),
                Some((of, before)) if !std::ptr::eq(of, old) && !before.digest.is_empty() => {
                    Some(Mark::Differs)
                }
                Some((_, Field { mark: Some(mark @ (Mark::Missing | Mark::Differs)), .. })) => Some(*mark),
                Some((_, before))
                    if differs || (before.mark == Some(Mark::Changed) && digests != Digests::Comparable) =>
                {
                    field.digest.clone_from(&before.digest);
                    Some(Mark::Changed)
                }
                Some((_, before)) => before.mark.filter(|mark| *mark == Mark::Constant && !is_rendered),
            };
        }
    }
    if has_changed && !matches!(kind, Kind::Password | Kind::Overwritten) {
        group.lift(Reason::Changed);
    }
    group
}

/// Whether a group stays that the spec does not predict. A password stays held until the values visibly supply it, and
/// so does what goes with it.
fn lasts(group: &Group, all: &[Group], charts: &Analysis) -> bool {
    let (prediction, is_observed) = (charts.prediction(), group.evidence == Evidence::Observed);
    let leaders = || all.iter().filter(|it| it.pattern == group.pattern && it.leads());
    match group.kind {
        _ if is_observed || group.is_held_password() => {}
        Kind::Checksum if leaders().any(|it| it.kind == Kind::Certificates) => return false,
        Kind::Checksum | Kind::SecretData => return leaders().any(|it| lasts(it, all, charts)),
        _ => return false,
    }
    if !prediction.evaluated.contains(&group.pattern) {
        return is_deployed(group, charts);
    }
    charts.is_requested_blind(&group.pattern)
        || (!is_observed && prediction.hidden.contains(&group.pattern))
        || (group.is_firm() && group.fields.iter().any(|field| charts.may_come_back(field)))
}

/// Takes along the groups whose resources have all left the namespace `from` for the new destination. No render may come to
/// show that.
fn follow_move(groups: &mut Vec<Group>, from: &str, charts: &Analysis) {
    let namespace = charts.spec.destination_namespace();
    let is_deployed = |resource: &ResourceId| {
        charts.deployed().known().is_some_and(|all| all.iter().any(|id| resource.names(id)))
    };
    let has_moved = |group: &mut Group| {
        group.fields.iter().all(|Field { resource, .. }| {
            let there = ResourceId { namespace: namespace.to_owned(), ..resource.clone() };
            resource.namespace == from && !is_deployed(resource) && is_deployed(&there)
        })
    };
    for mut group in groups.extract_if(.., has_moved).collect::<Vec<_>>() {
        for field in &mut group.fields {
            (field.resource.namespace, field.mark) = (namespace.to_owned(), None);
        }
        groups.retain(|other| !other.overlaps(&group));
        groups.insert(0, Group { state: State::New, ..group });
    }
}

fn is_deployed(group: &Group, charts: &Analysis) -> bool {
    charts.deployed().known().is_none_or(|all| all.iter().any(|id| group.includes(id)))
}
