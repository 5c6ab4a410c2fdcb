//! The `syncguard.dev/added` annotation: what we added, so that we can take back exactly that, and the state of each
//! group of generated fields.

use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::proof::ProvenLoops;
use super::put_off::Waiting;
use super::released::Released;
use super::{Group, Inputs, Kind, Mutation, State, Treatment, field};
use crate::argo::metadata::MAX_ANNOTATION_BYTES;
use crate::argo::sync_options::RESPECT;
use crate::argo::{AppSpec, IgnoreRule, Metadata};
use crate::catalogue::{Evidence, Tier};
use crate::render::{Oddity, Unsafe};

pub const ANNOTATION: &str = "syncguard.dev/added";
const VERSION: u32 = 1;
/// For a record with rendered evidence. A release that cannot render leaves such an Application alone.
const RENDERED_VERSION: u32 = 2;

/// What syncguard added to one Application, and what it must remember about it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// It has a value only while [`Record::of`] reads it.
    #[serde(skip_serializing)]
    pub version: Option<u32>,
    /// Our entries in `spec.ignoreDifferences`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<IgnoreRule>,
    /// A parent applies that list server-side, and has it empty. It then owns our entries, which are not Git's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub empty_in_git: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub respect: Option<Respect>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
    /// The last render that the groups were compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rendered: Option<Seen>,
    /// A fingerprint of the charts' versions when the held passwords were last seen to be generated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chart_versions: Option<String>,
    /// The mutator has seen a sync start, which has not been judged yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub syncing: bool,
    /// The last sync that has been judged.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_sync: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Waiting>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renewal_started_at: Option<Timestamp>,
    /// How many renewals have come in quick succession.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renewals: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loops: Option<ProvenLoops>,
    /// Makes a repair change the annotation, so that the API server calls the mutator, which removes this again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub touched: Option<String>,
    /// What a record without groups says in their place. The next plan takes it over.
    #[serde(skip)]
    pub released: Option<Released>,
}

/// What the record keeps of a render, beside the groups.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Seen {
    pub inputs: Inputs,
    /// The name of the key of the digests.
    pub key: String,
    /// A digest of the Application's own files and of the stable part of its render.
    pub content: String,
    /// The destination's namespace, if a field names it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Fingerprints of the ignore rules that swallow nothing under Respect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub harmless_rules: Vec<String>,
    /// The same holds for its Rollouts and other kinds with known types.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub harmless_types: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub oddities: Vec<Oddity>,
    /// A replica of release 0.1 that misses this during an upgrade restarts the pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<serde_json::Value>,
}

impl Seen {
    pub(crate) fn is_harmless(&self, rule: &IgnoreRule) -> bool {
        !self.harmless_rules.is_empty() && self.harmless_rules.contains(&rule_fingerprint(rule))
    }
}

/// A pattern that is in force, as output names it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Applied {
    pub id: String,
    pub tier: Tier,
    pub evidence: Evidence,
    /// Its password is held only until Argo CD has listed the resources, which may show that this is not safe.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
}

/// Where we put `RespectIgnoreDifferences=true`, from the fewest places to the most.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Respect {
    /// In each request that would write only a part of a hidden group.
    PartialSyncs,
    /// In each sync request.
    Syncs,
    /// In the spec, and in any sync request that left it out.
    Spec,
}

/// A later release wrote the record, so this one leaves the object alone.
#[derive(Debug, PartialEq)]
pub struct NewerFormat;

impl Record {
    /// A record that is missing or damaged is empty: whatever it listed now counts as the user's own.
    pub fn of(metadata: &Metadata) -> Result<Self, NewerFormat> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let Some(text) = metadata.annotation(ANNOTATION) else { return Ok(Self::default()) };
        let mut whole = serde_json::from_str::<Self>(text).ok();
        let version = match &mut whole {
            Some(record) => record.version.take(),
            None => serde_json::from_str(text).ok().map(|it: Versioned| it.version),
        };
        let record =
            whole.and_then(|it| if it.groups.is_empty() { Released::open(text, it) } else { Some(it) });
        match version {
            Some(VERSION) => Ok(record.unwrap_or_default()),
            Some(RENDERED_VERSION) => record.filter(|record| record.rendered.is_some()).ok_or(NewerFormat),
            Some(version) if version > VERSION => Err(NewerFormat),
            _ => Ok(Self::default()),
        }
    }

    /// The annotation's value, or `None` if there is nothing to record.
    pub fn to_annotation(&self) -> Option<String> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            version: u32,
            #[serde(flatten)]
            released: Released,
            #[serde(flatten)]
            record: &'a Record,
        }

        if *self == Self::default() {
            return None;
        }
        let version = if self.rendered.is_some() { RENDERED_VERSION } else { VERSION };
        serde_json::to_string(&Versioned { version, released: Released::of(self), record: self }).ok()
    }

    /// The record as a restored Application may bring it along: with no proof of a loop, and no date that would put
    /// off a renewal or a sync.
    pub(crate) fn restored(&self, now: Timestamp) -> Self {
        let mut record = Self { renewal_started_at: None, waiting: None, loops: None, ..self.clone() };
        let dates = record.groups.iter_mut().map(|group| &mut group.issued);
        for issued in dates.chain(record.released.as_mut().map(|released| &mut released.issued_at)) {
            issued.take_if(|time| *time > now);
        }
        record
    }

    /// What still counts of a record that a parent applies from Git. The entries in the spec are then Git's, but a
    /// password that they hold must go on getting Respect in each sync.
    pub(super) fn applied_from_git(&self, spec: &AppSpec) -> Self {
        let is_held = self.held_passwords().next().is_some() && self.respect == Some(Respect::Syncs);
        if !is_held || !self.rules.iter().all(|rule| spec.ignore_rules().contains(rule)) {
            return Self::default();
        }
        Self { rules: Vec::new(), ..self.clone() }
    }

    /// The patterns for which something is added, each with the tier that describes its groups.
    pub fn patterns(&self) -> Vec<Applied> {
        if let Some(released) = &self.released {
            return released.patterns.clone();
        }
        let mut patterns: Vec<Applied> = Vec::new();
        for group in self.groups.iter().filter(|group| group.is_applied()) {
            let at = patterns.iter().position(|applied| applied.id == group.pattern).unwrap_or_else(|| {
                let (id, evidence) = (group.pattern.clone(), group.evidence);
                patterns.push(Applied { id, tier: Tier::Quiet, evidence, provisional: false });
                patterns.len() - 1
            });
            if group.treatment == Some(Treatment::Kept) && (group.leads() || group.kind == Kind::Overwritten)
            {
                patterns[at].tier = if group.tier == Tier::Protect { Tier::Protect } else { Tier::Freeze };
            }
            patterns[at].provisional |= group.kind == Kind::Password
                && group.state == State::Assumed
                && self.respect == Some(Respect::Syncs);
        }
        patterns
    }

    pub fn applies(&self, pattern: &str) -> bool {
        self.patterns().iter().any(|applied| applied.id == pattern)
    }

    pub fn held_passwords(&self) -> impl Iterator<Item = &Group> + Clone {
        self.groups.iter().filter(|group| group.is_held_password())
    }

    /// The groups whose rules are in the spec, or may come into it with no change by the owner.
    pub(crate) fn ruled_groups(&self, mutation: Mutation) -> impl Iterator<Item = &Group> {
        let may_be_held = |group: &Group| {
            group.treatment.is_none()
                && group.tier != Tier::Advise
                && !group.by_name
                && !matches!(group.unfit, Some(Unsafe::InList | Unsafe::InName))
        };
        self.groups.iter().filter(move |it| it.is_applied() || (mutation == Mutation::On && may_be_held(it)))
    }

    /// The rules of those groups while none is lifted.
    pub(crate) fn rules_at_rest(&self, mutation: Mutation) -> Vec<IgnoreRule> {
        let fields = self.ruled_groups(mutation).flat_map(|group| &group.fields);
        let paths: Vec<_> = fields.map(|field| (&field.resource, field.paths())).collect();
        field::rules(
            paths.iter().flat_map(|(resource, paths)| paths.iter().map(move |path| (*resource, path))),
        )
    }

    /// Whether every sync has Respect, from the spec or because we add it to each request.
    pub(crate) fn respects_every_sync(&self, spec: &AppSpec) -> bool {
        spec.has_option(RESPECT) || self.respect >= Some(Respect::Syncs)
    }

    /// Whether the spec has a Respect that is not ours.
    pub(crate) fn leaves_own_respect(&self, spec: &AppSpec) -> bool {
        spec.has_option(RESPECT) && self.respect != Some(Respect::Spec)
    }

    /// Whether the API server would take this record beside the object's other annotations.
    pub(crate) fn fits_in(&self, metadata: &Metadata) -> bool {
        /// Below this many bytes and fields, the record need not be written out to tell.
        const SMALL: (usize, usize) = (MAX_ANNOTATION_BYTES / 2, 50);

        let others = metadata.annotations.iter().flatten().filter(|(key, _)| *key != ANNOTATION);
        let used: usize = others.map(|(key, value)| key.len() + value.len()).sum();
        let fits = |text: String| used + ANNOTATION.len() + text.len() <= MAX_ANNOTATION_BYTES;
        (used < SMALL.0 && self.groups.iter().flat_map(|group| &group.fields).count() < SMALL.1)
            || self.to_annotation().is_none_or(fits)
    }
}

/// A short hash that is the same in every build, and so may be stored. Never pass it anything from a Secret.
pub(crate) fn fingerprint(content: &[u8]) -> String {
    let start = digest(&SHA256, content).as_ref().first_chunk().copied().unwrap_or_default();
    format!("{:016x}", u64::from_be_bytes(start))
}

pub(super) fn rule_fingerprint(rule: &IgnoreRule) -> String {
    fingerprint(&serde_json::to_vec(rule).unwrap_or_default())
}
