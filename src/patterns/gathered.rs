//! Gathers the parts that apply into a match.

use super::{Evidence, Holds, Match, Target, Tier};

/// The parts of one installation of one chart.
#[derive(Default)]
pub struct Gathered {
    tier: Option<Tier>,
    targets: Vec<Target>,
    days: Option<u32>,
}

impl Gathered {
    /// A part that adds no field has no say in the tier.
    pub fn add(&mut self, tier: Tier, days: Option<u32>, targets: Vec<Target>) {
        let before = self.field_count();
        for target in targets {
            self.merge(target);
        }
        if self.field_count() > before {
            self.tier = self.tier.max(Some(tier));
            self.days = self.days.into_iter().chain(days).min();
        }
    }

    fn field_count(&self) -> usize {
        self.targets.iter().map(|target| target.pointers.len() + target.jq.len()).sum()
    }

    /// A field that two parts share belongs to the first.
    fn merge(&mut self, mut new: Target) {
        let same_resource =
            |a: &Target, b: &Target| a.name == b.name && a.kind == b.kind && a.group == b.group;
        for old in &self.targets {
            if same_resource(old, &new) {
                new.pointers.retain(|pointer| !old.pointers.contains(pointer));
                new.jq.retain(|path| !old.jq.contains(path));
            }
        }
        match self.targets.iter_mut().find(|old| same_resource(old, &new) && old.holds == new.holds) {
            Some(old) => {
                old.pointers.append(&mut new.pointers);
                old.jq.append(&mut new.jq);
            }
            None if new.pointers.is_empty() && new.jq.is_empty() => {}
            None => self.targets.push(new),
        }
    }

    /// What may be acted on. The protect tier holds passwords and nothing else: a checksum may cover real
    /// configuration, and a held certificate would expire while the loop hides it.
    pub fn into_match(mut self, id: &str, evidence: Evidence) -> Option<Match> {
        let mut tier = self.tier?;
        if tier == Tier::Protect {
            let held = |target: &Target| target.holds == Holds::Password && target.kind == "Secret";
            if self.targets.iter().any(held) {
                self.targets.retain(held);
                self.days = None;
            } else {
                tier = Tier::Advise;
            }
        }
        self.into_whole_match(id, tier, evidence)
    }

    /// Every field that was gathered.
    pub fn into_whole_match(self, id: &str, tier: Tier, evidence: Evidence) -> Option<Match> {
        let Self { targets, days: certificate_days, .. } = self;
        (!targets.is_empty()).then(|| Match {
            pattern: id.to_owned(),
            tier,
            evidence,
            targets,
            certificate_days,
        })
    }
}
