//! The matches that count for an Application now: from its spec, from the record, and from what is deployed.

use super::Record;
use crate::argo::status::LazyStatus;
use crate::argo::{AppSpec, Metadata};
use crate::patterns::{Catalogue, Holds, Match, Prediction, Target, Tier};

pub struct Evidence<'a> {
    pub metadata: &'a Metadata,
    pub spec: &'a AppSpec,
    pub status: LazyStatus<'a>,
    pub catalogue: &'a Catalogue,
    pub prediction: Prediction,
}

impl<'a> Evidence<'a> {
    pub fn of(
        metadata: &'a Metadata,
        spec: &'a AppSpec,
        status: LazyStatus<'a>,
        catalogue: &'a Catalogue,
    ) -> Self {
        Self { metadata, spec, status, catalogue, prediction: catalogue.predict(metadata, spec) }
    }

    pub fn matches(&self, record: &Record) -> Vec<Match> {
        if self.prediction.declined {
            return Vec::new();
        }
        let mut matches = without(self.prediction.matches.clone(), &self.not_yet_written());
        matches.extend(record.kept.iter().flat_map(|kept| self.still_kept(kept)));
        matches
    }

    /// A kept match stands unless the spec now speaks for its chart. Even then a password stays held until the
    /// values visibly supply it.
    fn still_kept(&self, kept: &Match) -> Vec<Match> {
        let (prediction, whole) = (&self.prediction, vec![kept.clone()]);
        if !prediction.evaluated.contains(&kept.pattern) {
            return whole;
        }
        if !kept.holds(Holds::Password) {
            return Vec::new();
        }
        let (advised, applicable): (Vec<_>, Vec<_>) =
            prediction.matches.iter().cloned().partition(|matched| matched.tier == Tier::Advise);
        let unclaimed = without(whole, &targets(applicable));
        if prediction.hidden.contains(&kept.pattern) {
            return unclaimed;
        }
        let supplied = without(unclaimed.clone(), &targets(advised));
        without(unclaimed, &targets(supplied))
    }

    /// Under Respect an ignored field keeps its live value, even if that is no value at all. So when new values
    /// make a deployed chart generate something more, those fields are left alone until a sync has written them.
    /// Otherwise a new password would never be created, and a new Secret would not match the old CA bundle.
    fn not_yet_written(&self) -> Vec<Target> {
        let status = (!self.prediction.matches.is_empty()).then(|| self.status.get()).flatten();
        let Some((status, deployed)) = status.and_then(|status| Some((status, status.deployed()?))) else {
            return Vec::new();
        };
        let spec = AppSpec {
            sources: deployed.read_sources(),
            destination: self.spec.destination.clone(),
            ..AppSpec::default()
        };
        let before = self.catalogue.predict(self.metadata, &spec);
        let mut fresh = without(self.prediction.matches.clone(), &targets(before.matches));
        // A resource that does not exist yet is created whole, whatever the rules say.
        fresh.retain(|matched| {
            before.evaluated.contains(&matched.pattern)
                && status.resources.iter().any(|resource| matched.includes(&resource.id()))
        });
        targets(fresh)
    }
}

fn targets(matches: Vec<Match>) -> Vec<Target> {
    matches.into_iter().flat_map(|matched| matched.targets).collect()
}

/// What is left of `matches` without the given fields.
fn without(mut matches: Vec<Match>, fields: &[Target]) -> Vec<Match> {
    matches.retain_mut(|matched| {
        matched.targets.retain_mut(|target| {
            for other in fields {
                if (&other.name, &other.kind, &other.group) == (&target.name, &target.kind, &target.group) {
                    target.pointers.retain(|pointer| !other.pointers.contains(pointer));
                    target.jq.retain(|jq| !other.jq.contains(jq));
                }
            }
            !target.pointers.is_empty() || !target.jq.is_empty()
        });
        !matched.targets.is_empty()
    });
    matches
}
