//! Gathers the parts that apply into a match.

use super::format::{Part, Resource};
use super::{Evidence, Holds, Match, Target, Tier};

const WEBHOOK_BUNDLES: &str = ".webhooks[]?.clientConfig.caBundle";

/// Where a kind other than a webhook configuration keeps its CA bundle.
pub fn bundle_pointer(kind: &str) -> Option<&'static str> {
    match kind {
        "APIService" => Some("/spec/caBundle"),
        "CustomResourceDefinition" => Some("/spec/conversion/webhook/clientConfig/caBundle"),
        _ => None,
    }
}

pub fn is_webhook_configuration(kind: &str) -> bool {
    matches!(kind, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration")
}

pub fn pod_annotations_pointer(kind: &str) -> &'static str {
    match kind {
        "CronJob" => "/spec/jobTemplate/spec/template/metadata/annotations",
        _ => "/spec/template/metadata/annotations",
    }
}

pub fn pointer_to(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The fields of `resource` under its real name, with `keys` in place of the keys that it lists.
pub fn target(part: &Part, resource: &Resource, name: String, keys: &[String]) -> Target {
    let mut pointers: Vec<String> = keys.iter().map(|key| pointer_to("/data", key)).collect();
    // Argo CD compares under `data`, but a sync applies the `stringData` that was rendered.
    if resource.string_data {
        pointers.extend(keys.iter().map(|key| pointer_to("/stringData", key)));
    }
    let annotations = pod_annotations_pointer(&resource.kind);
    pointers.extend(resource.pod_annotations.iter().map(|key| pointer_to(annotations, key)));
    pointers.extend_from_slice(&resource.pointers);
    let mut jq = resource.jq.clone();
    if resource.ca_bundle {
        match bundle_pointer(&resource.kind) {
            Some(pointer) => pointers.push(pointer.to_owned()),
            None => jq.push(WEBHOOK_BUNDLES.to_owned()),
        }
    }
    let (group, kind) = (resource.group().to_owned(), resource.kind.clone());
    Target { group, kind, name, holds: part.holds, pointers, jq, entries: resource.entries }
}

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
            self.tier = self.tier.into_iter().chain([tier]).max_by_key(|tier| caution(*tier));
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

fn caution(tier: Tier) -> u8 {
    match tier {
        Tier::Freeze => 0,
        Tier::Quiet => 1,
        Tier::Protect => 2,
        Tier::Advise => 3,
    }
}
