//! When an Application is rendered, and what is kept of that. Every render costs the repo server CPU and Redis a cache
//! entry, so a commit causes none unless it changes the files of an Application that generates something.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::inventory::is_left_to_owner;
use super::loops::LoopWatch;
use super::record::fingerprint;
use super::{Analysis, Inputs, LastSync, State};
use crate::argo::status::{Resource, Status};
use crate::argo::stored::StoredApp;
use crate::argo::sync_options::{RESPECT, SERVER_SIDE_APPLY};
use crate::argo::{ResourceId, ca_bundle};
use crate::catalogue::PATTERNS_ANNOTATION;
use crate::input::{NotRenderable, renderable};
use crate::render::{Comparison, Effects, Survey};

/// A field that has the time in whole minutes differs after this long.
const CLOCK_DELAY: SignedDuration = SignedDuration::from_secs(61);
/// Argo CD's cache lasts a day. After that a remote base or a dependency may render differently with no commit.
const LIFETIME: SignedDuration = SignedDuration::from_hours(25);
const FIRST_RETRY: SignedDuration = SignedDuration::from_mins(1);
/// Argo CD caches repeated failures for an hour.
const LAST_RETRY: SignedDuration = SignedDuration::from_hours(1);
/// Go takes the first key of a small map seven times in eight.
const MAX_SAMPLES: usize = 32;

/// What is kept of an Application's renders. It has no rendered value, and no digest of one without a key.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rendering {
    pub inputs: Inputs,
    pub comparison: Comparison,
    pub effects: Effects,
    pub survey: Option<Box<Survey>>,
    /// The name of the key of the digests.
    pub key: String,
    /// A digest of the Application's own files.
    pub files: String,
    /// The Secrets' keys whose value stands in those files or in the spec.
    pub supplied: Vec<(ResourceId, String)>,
    /// A fingerprint of the versions of the charts.
    pub chart_versions: String,
    /// There were enough renders, and far enough apart, to show every field.
    pub is_complete: bool,
    /// The same for the revisions of the last full sync, where that is needed.
    pub deployed: Option<Box<Rendering>>,
}

impl Rendering {
    /// A digest of all that a hidden field may be made from.
    pub(super) fn content(&self) -> String {
        fingerprint([&*self.inputs.sources, &self.files, &self.comparison.stable_data].concat().as_bytes())
    }

    fn has_choices(&self) -> bool {
        self.comparison.fields.iter().any(|field| field.is_choice)
    }
}

/// What renders say about an Application as it is now.
#[derive(Clone, Copy, Default)]
pub enum Sight<'a> {
    /// Nobody has asked, or there is no need to.
    #[default]
    None,
    Pending,
    Rendered(&'a Rendering),
    /// No render will come soon: it has failed, or rendering is off, paused or not allowed.
    Blind(Option<&'a RenderFailure>),
}

impl<'a> Sight<'a> {
    pub(crate) fn rendering(self) -> Option<&'a Rendering> {
        if let Self::Rendered(rendering) = self { Some(rendering) } else { None }
    }

    pub(super) fn may_come(self) -> bool {
        matches!(self, Self::Pending | Self::Rendered(_))
    }
}

/// Asks for an Application's sources to be rendered twice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RenderRequest {
    pub revisions: Vec<String>,
    /// How many more renders to make. The first two then come from the cache, and are at least a minute older.
    pub samples: usize,
    /// No render is needed if the Application's own files have this digest.
    pub unless_files: Option<String>,
    /// The revisions are those of the last full sync.
    pub is_deployed: bool,
    /// A sync waits for it.
    pub is_urgent: bool,
    /// The Application is OutOfSync or has a Secret, and so may be looping or have a password to lose.
    pub is_at_risk: bool,
    /// Not before this time. `None` means at once.
    pub at: Option<Timestamp>,
}

/// Why one Application could not be rendered, in words that quote nothing from the repo server.
#[derive(Clone, Debug, PartialEq)]
pub struct RenderFailure(pub String);

/// The answer to a [`RenderRequest`]. It is `None` if the files were the same.
pub type RenderResult = Result<Option<Rendering>, RenderFailure>;

/// The last attempt to render one Application.
#[derive(Clone, Debug, Default)]
pub(crate) struct RenderWatch(Option<Arc<Attempt>>);

#[derive(Clone, Debug)]
struct Attempt {
    subject: Subject,
    /// The newest revisions that the result holds for, and those that were rendered.
    revisions: Vec<String>,
    rendered: Vec<String>,
    at: Timestamp,
    result: Result<Rendering, RenderFailure>,
    /// How many in a row have failed.
    failures: u32,
    samples: usize,
    has_choices: bool,
}

/// Hashes of what a [`Rendering`] depends on, beside Git.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Subject {
    /// The sources, their charts' versions, the way to apply and the names of the Secrets. A change always causes a render.
    sources: u64,
    /// The ignore rules and the settings. A change causes one only where something depends on it.
    details: u64,
    /// The data, Jobs, hooks and waves, if there are any. A change causes one, for the survey.
    parts: Option<u64>,
}

impl Subject {
    fn of(stored: StoredApp, charts: &Analysis) -> Result<Self, NotRenderable> {
        let (mut sources, mut details, environment) =
            (DefaultHasher::new(), DefaultHasher::new(), charts.environment);
        for pinned in renderable(stored, environment.facts)?.sources {
            (pinned.raw.get(), Some(pinned.revision).filter(|_| !pinned.source.chart.is_empty()))
                .hash(&mut sources);
        }
        let secrets = stored.status.resources.iter().filter(|resource| resource.kind == "Secret");
        secrets.for_each(|secret| secret.name.hash(&mut sources));
        let (spec, patterns) = (charts.spec, charts.metadata.annotation(PATTERNS_ANNOTATION));
        (spec.destination_namespace(), patterns, spec.has_option(SERVER_SIDE_APPLY)).hash(&mut sources);
        let version = environment.argocd_version.map(|version| version.to_string());
        (&charts.owners_rules().rules, &environment.facts.settings.render, version).hash(&mut details);
        let parts = Self::parts(stored.status, charts);
        Ok(Self { sources: sources.finish(), details: details.finish(), parts })
    }

    fn parts(status: &Status, charts: &Analysis) -> Option<u64> {
        let is_data = |it: &Resource| charts.environment.data_kinds.has(&it.group, &it.kind);
        let listed = status
            .resources
            .iter()
            .filter(|it| !it.hook && (it.sync_wave != 0 || it.kind == "Job" || is_data(it)));
        // A hook's name may be generated, and a self-heal runs no hook.
        let hooks = status.results().iter().filter(|it| !it.hook_type.is_empty());
        let hooks = hooks.filter(|it| is_data(it) || it.hook_phase != "Succeeded").map(|it| (&it.kind, None));
        let parts: BTreeSet<_> =
            listed.map(|it| (&it.kind, Some((&it.name, it.sync_wave)))).chain(hooks).collect();
        (!parts.is_empty()).then(|| BuildHasherDefault::<DefaultHasher>::new().hash_one(parts))
    }
}

impl RenderWatch {
    /// Takes note of the answer to a request for this version of the Application.
    pub(crate) fn note(
        &mut self,
        stored: StoredApp,
        charts: &Analysis,
        request: &RenderRequest,
        result: RenderResult,
    ) {
        let Ok(subject) = Subject::of(stored, charts) else { return };
        let last = self.0.as_deref().cloned();
        let has_choices = last.as_ref().is_some_and(|last| {
            last.has_choices && last.samples < MAX_SAMPLES
                || last.result.as_ref().is_ok_and(Rendering::has_choices)
        });
        let mut next = match (last, result) {
            (Some(mut last), result) if request.is_deployed => {
                let inputs = charts.inputs().at(&request.revisions);
                let deployed = Rendering { inputs, ..result.ok().flatten().unwrap_or_default() };
                last.result
                    .iter_mut()
                    .for_each(|rendering| rendering.deployed = Some(Box::new(deployed.clone())));
                last
            }
            (Some(last), Ok(None)) => Attempt { revisions: request.revisions.clone(), subject, ..last },
            (Some(last), Ok(Some(rendering))) if request.samples > 0 => {
                let deployed = last.result.ok().and_then(|earlier| earlier.deployed);
                let has_choices = has_choices || rendering.has_choices();
                let is_complete = !has_choices || request.samples == MAX_SAMPLES;
                let result = Ok(Rendering { deployed, is_complete, ..rendering });
                Attempt { result, samples: request.samples, has_choices, subject, ..last }
            }
            (last, result) => {
                let Some(result) = result.transpose() else { return };
                let failures = if result.is_ok() { 0 } else { last.map_or(0, |last| last.failures) + 1 };
                let (revisions, rendered) = (request.revisions.clone(), request.revisions.clone());
                Attempt {
                    subject,
                    revisions,
                    rendered,
                    at: charts.environment.now,
                    result,
                    failures,
                    samples: 0,
                    has_choices,
                }
            }
        };
        if let Ok(rendering) = &mut next.result {
            rendering.inputs = charts.inputs().at(&next.revisions);
            rendering.survey.iter_mut().for_each(|survey| survey.revisions.clone_from(&next.revisions));
        }
        self.0 = Some(Arc::new(next));
    }

    /// What renders say now, and the one to make next. If it `is_guarded`, the annotations of its data must stay known.
    pub(crate) fn look(
        &self,
        stored: StoredApp,
        charts: &Analysis,
        loops: &LoopWatch,
        is_guarded: bool,
    ) -> (Sight<'_>, Option<RenderRequest>) {
        let (facts, added, revisions) =
            (charts.environment.facts, charts.added(), stored.status.sync.revisions());
        let is_plain = match renderable(stored, facts) {
            _ if !facts.rendering => return (Sight::Blind(None), None),
            Ok(sources) => sources.is_plain(),
            Err(NotRenderable::NotCompared | NotRenderable::ComparisonFailed) => {
                return (Sight::Pending, None);
            }
            Err(_) => return (Sight::Blind(None), None),
        };
        let is_wanted = !charts.prediction().declined;
        let may_generate = is_wanted && (!is_plain || added.rendered.is_some());
        let is_exposed =
            charts.spec.has_option(RESPECT) && (charts.known_type().is_some() || charts.may_freeze_a_list());
        let has_data = || {
            stored.status.resources.iter().any(|it| charts.environment.data_kinds.has(&it.group, &it.kind))
        };
        let needs_manifests = is_exposed
            || (is_guarded && has_data())
            || (is_wanted && (self.has_hazards() || self.may_have_injected_bundle(stored, charts)));
        let is_worth_a_look =
            may_generate || needs_manifests || (is_wanted && Subject::parts(stored.status, charts).is_some());
        let Some(Ok(subject)) = is_worth_a_look.then(|| Subject::of(stored, charts)) else {
            return (Sight::None, None);
        };
        let anew = RenderRequest {
            revisions: revisions.to_vec(),
            is_urgent: added.waiting.is_some(),
            is_at_risk: stored.status.sync.status == "OutOfSync" || charts.deploys("", "Secret"),
            ..RenderRequest::default()
        };
        let pending = if facts.renders_paused { Sight::Blind(None) } else { Sight::Pending };
        let Some(last) = self.0.as_deref().filter(|last| last.subject.sources == subject.sources) else {
            return (pending, Some(anew));
        };
        let is_followed = needs_manifests
            || !added.groups.is_empty()
            || added.waiting.is_some()
            || loops.has_hint(stored.status)
            || may_replace_a_secret(stored.status);
        let is_same = last.subject.details == subject.details;
        let is_outdated = !is_same || last.revisions != revisions;
        let rendering = match &last.result {
            Ok(rendering) => rendering,
            // A failure may be cached, so not even a new revision is a reason to try again sooner than once a minute.
            Err(failure) => {
                let doublings = if is_outdated && is_followed { 0 } else { last.failures.min(8) - 1 };
                let at = Some(last.at + (FIRST_RETRY * (1 << doublings)).min(LAST_RETRY));
                return (Sight::Blind(Some(failure)), Some(RenderRequest { at, ..anew }));
            }
        };
        let Comparison { fields, oddities, .. } = &rendering.comparison;
        let is_unstable = fields.iter().any(|field| !field.class.is_injected()) || !oddities.is_empty();
        if is_outdated && (is_followed || is_unstable || !charts.prediction().matches.is_empty()) {
            let unless_files = is_same.then(|| rendering.files.clone());
            return (pending, Some(RenderRequest { unless_files, ..anew }));
        }
        // A loop that nothing accounts for may be of a field with few values.
        let is_puzzling = loops.has_relapse()
            && added.groups.iter().all(|group| group.treatment.is_some())
            && oddities.is_empty();
        let samples =
            if last.has_choices || rendering.has_choices() || is_puzzling { MAX_SAMPLES } else { 1 };
        let next = match may_generate {
            _ if subject.parts.is_some_and(|parts| Some(parts) != last.subject.parts) => {
                Some(RenderRequest { unless_files: is_same.then(|| rendering.files.clone()), ..anew })
            }
            true if last.samples < samples => Some(RenderRequest {
                revisions: last.rendered.clone(),
                samples,
                at: Some(last.at + CLOCK_DELAY),
                ..anew
            }),
            true if is_unstable => Some(RenderRequest { at: Some(last.at + LIFETIME), ..anew }),
            _ => None,
        };
        (Sight::Rendered(rendering), next)
    }

    /// Whether the last render showed something that must go when a commit mends it, and stay when it does not.
    fn has_hazards(&self) -> bool {
        let last = self.0.as_ref().and_then(|last| last.result.as_ref().ok()?.survey.as_ref());
        last.is_some_and(|survey| survey.has_hazards())
    }

    /// Plain manifests can have one too. The sign is a resource with a CA bundle that differs after its sync.
    fn may_have_injected_bundle(&self, StoredApp { status, .. }: StoredApp, charts: &Analysis) -> bool {
        let is_deployed = |id: &ResourceId| {
            let last = LastSync::of(status).filter(|sync| sync.applied(id)).map(|sync| sync.result());
            last.into_iter().chain(status.history.last()).any(|sync| status.is_current(sync))
        };
        let mut differing = (status.resources.iter()).filter(|it| {
            it.status == "OutOfSync" && !it.requires_pruning && ca_bundle::locate(&it.kind).is_some()
        });
        let last = self.0.as_ref().and_then(|last| last.result.as_ref().ok());
        let mut fields = last.into_iter().flat_map(|rendering| &rendering.comparison.fields);
        fields.any(|field| field.class.is_injected() && !is_left_to_owner(field, &charts.owners_rules()))
            || differing.any(|resource| is_deployed(&resource.id()))
    }
}

/// Whether a sync of the compared revisions would change a Secret, or has. One by hand can come before any difference shows.
fn may_replace_a_secret(status: &Status) -> bool {
    let mut secrets = status.resources.iter().filter(|it| it.kind == "Secret" && !it.requires_pruning);
    let sync = LastSync::of(status).filter(|sync| status.is_current(sync.result()));
    secrets.any(|it| it.status == "OutOfSync" || sync.as_ref().is_some_and(|sync| sync.changed(&it.id())))
}

/// Asks whether a new group's fields exist, where the last full sync was of other revisions.
pub(crate) fn deployed_request(charts: &Analysis) -> Option<RenderRequest> {
    let (rendering, deployed) = (charts.sight().rendering()?, charts.status()?.deployed()?);
    let mut decisions = charts.plan().decisions.iter().filter(|_| !charts.is_syncing());
    decisions.find(|it| it.obstacle.is_none() && it.group.rendered && it.group.state == State::New)?;
    // Only the revisions come from the status, which tenants can write.
    let inputs = Inputs::of_sync(deployed);
    let is_known =
        inputs == rendering.inputs || rendering.deployed.as_ref().is_some_and(|it| it.inputs == inputs);
    let (revisions, is_urgent) = (deployed.revisions().to_vec(), charts.added().waiting.is_some());
    (inputs.sources == rendering.inputs.sources && !is_known).then(|| RenderRequest {
        revisions,
        is_deployed: true,
        is_urgent,
        ..RenderRequest::default()
    })
}
