//! The audit record: one JSON object for each decision. It is built from a fixed list of fields, so Helm
//! values and parameters cannot end up in it.
//!
//! Records go to our own writer, [`super::sink`], and not through `tracing`. They are a versioned format with nested
//! fields, which no log level may filter. And when standard output is blocked, a review must not wait, memory must
//! stay bounded in bytes, and every lost record must be counted: `tracing-appender` bounds its queue in lines, and
//! does not count those that it fails to write.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::changed::changed;
use crate::argo::deployment::sync_source;
use crate::argo::overrides::Override;
use crate::argo::{AppSpec, IgnoreRule, Object, repo_url, tracking};
use crate::hold::record::{ANNOTATION, Applied};
use crate::hold::{Record, Respect};
use crate::policy::{Exemption, Lapsed};
use crate::review::mutation::Mutated;
use crate::review::{Context, Judged, Verdict, Writer};
use crate::rules::{FieldPath, Severity};

pub(super) const VERSION: u32 = 1;
/// The findings, the sources and the changed fields that one audit record lists. Without a limit, one generated manifest could fill
/// the writer's buffer.
const MAX_LISTED: usize = 100;

/// The path that a review was sent to.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Endpoint {
    Validate,
    Mutate,
    /// The validating webhook, for a write that it may not deny.
    #[serde(rename = "validate")]
    Record,
    /// The validating webhook, for an automated sync that prunes.
    #[serde(rename = "validate")]
    Guard,
}

/// What the API server says about a request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Caller<'a> {
    pub uid: &'a str,
    pub user: &'a str,
    pub groups: &'a [String],
    pub operation: &'a str,
    pub dry_run: bool,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

/// One line of the audit log.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuditRecord<'a> {
    version: u32,
    time: Timestamp,
    webhook: Endpoint,
    #[serde(flatten)]
    caller: Caller<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<Parent<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    application_set: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sources: Vec<Source<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changed: Vec<String>,
    #[serde(skip_serializing_if = "is_zero")]
    changed_omitted: usize,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    would_be: Option<Verdict>,
    findings: Vec<Finding<'a>>,
    #[serde(skip_serializing_if = "is_zero")]
    findings_omitted: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    unchecked: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    added: Option<Added>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    taken_back: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    sync_put_off: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    removed: &'a [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    removed_because: Option<&'a str>,
    #[serde(skip)]
    object: Option<&'a Object>,
    #[serde(skip)]
    is_by_set: bool,
    /// The patch only puts back what the stored Application has, which a set takes out on each pass.
    #[serde(skip)]
    changes_nothing: bool,
}

/// The app-of-apps parent that wrote the object, and the revisions that it was syncing.
#[derive(Serialize)]
struct Parent<'a> {
    namespace: &'a str,
    name: &'a str,
    revisions: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Source<'a> {
    #[serde(rename = "repoURL")]
    repo_url: Cow<'a, str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    chart: Cow<'a, str>,
    target_revision: Cow<'a, str>,
}

impl Source<'_> {
    fn from_json(source: &Value) -> Self {
        let field = |name: &str| source[name].as_str().unwrap_or_default();
        let repo_url = repo_url::without_credentials(field("repoURL")).into_owned().into();
        let [path, chart, target_revision] =
            ["path", "chart", "targetRevision"].map(|it| field(it).to_owned().into());
        Self { repo_url, path, chart, target_revision }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding<'a> {
    rule: &'static str,
    severity: Severity,
    would_be: Severity,
    path: String,
    message: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    preexisting: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    exemption: Option<&'a Exemption>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lapsed_exemption: Option<&'a Lapsed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    denied_by: Option<&'a str>,
}

/// What syncguard has added to the Application.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Added {
    patterns: Vec<Applied>,
    rules: Vec<IgnoreRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    respect: Option<Respect>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    respect_in_this_sync: bool,
}

impl Added {
    fn of(record: &Record, respect_in_this_sync: bool) -> Option<Self> {
        let (patterns, respect) = (record.patterns(), record.respect);
        (!patterns.is_empty()).then(|| Self {
            patterns,
            rules: record.rules.clone(),
            respect,
            respect_in_this_sync,
        })
    }
}

impl<'a> AuditRecord<'a> {
    pub(crate) fn new(
        webhook: Endpoint,
        mut caller: Caller<'a>,
        object: Option<&'a Object>,
        context: Context<'a>,
    ) -> Self {
        let metadata = object.map(Object::metadata);
        // The request has no name with `generateName`, or when a whole collection is deleted.
        if let Some(metadata) = metadata
            && caller.name.is_empty()
        {
            caller.name = &metadata.name;
        }
        let parent = metadata.and_then(|metadata| {
            tracking::parent(metadata, &context.facts.settings, &context.policy.argocd.namespace)
        });
        let parent = parent.map(|tracking::Parent { namespace, name }| {
            let revisions = context.facts.application(namespace, name).map_or(&[][..], |app| &app.revisions);
            Parent { namespace, name, revisions }
        });
        let writer = Writer { username: caller.user, field_manager: "", dry_run: caller.dry_run };
        Self {
            version: VERSION,
            time: context.now,
            webhook,
            is_by_set: writer.is_set_controller(&context.policy.argocd),
            caller,
            project: object.map(Object::project_name),
            parent,
            application_set: metadata.and_then(tracking::generating_set),
            sources: match object {
                Some(Object::Application(app)) => sources(&app.spec),
                Some(Object::ApplicationSet(set)) => sources(&set.spec.template.spec),
                _ => Vec::new(),
            },
            changed: Vec::new(),
            changed_omitted: 0,
            verdict: Verdict::Allow,
            would_be: None,
            findings: Vec::new(),
            findings_omitted: 0,
            unchecked: None,
            added: None,
            taken_back: Vec::new(),
            sync_put_off: false,
            removed: &[],
            removed_because: None,
            object,
            changes_nothing: false,
        }
    }

    /// Adds the validator's verdict, and what this write changes. `record` is the object's, if it has been read.
    pub(crate) fn with_findings(
        mut self,
        findings: &'a [Judged],
        old: Option<&Object>,
        record: Option<Record>,
    ) -> Self {
        (self.verdict, self.would_be) = (Verdict::of(findings), Some(Verdict::would_be(findings)));
        let paths =
            old.zip(self.object).map_or_else(|| vec![FieldPath::new("spec")], |(old, new)| changed(old, new));
        self.changed = paths.iter().take(MAX_LISTED).map(FieldPath::to_string).collect();
        self.changed_omitted = paths.len() - self.changed.len();
        // The first finding of each rule always fits, so that no exemption goes unrecorded.
        let mut previous = "";
        for (position, judged) in findings.iter().enumerate() {
            let rule = judged.finding.rule.id;
            if std::mem::replace(&mut previous, rule) != rule || position < MAX_LISTED {
                self.findings.push(Finding {
                    rule,
                    severity: judged.severity,
                    would_be: judged.would_be,
                    path: judged.finding.path.to_string(),
                    message: &judged.finding.problem,
                    preexisting: judged.preexisting,
                    exemption: judged.exemption.as_ref(),
                    lapsed_exemption: judged.lapsed.as_ref(),
                    denied_by: judged.denied_by.as_deref(),
                });
            }
        }
        self.findings_omitted = findings.len() - self.findings.len();
        let stored = old.and_then(|old| old.metadata().annotation(ANNOTATION));
        let changed =
            self.object.map(Object::metadata).filter(|metadata| metadata.annotation(ANNOTATION) != stored);
        self.added =
            changed.and_then(|metadata| Added::of(&record.or_else(|| Record::of(metadata).ok())?, false));
        self
    }

    /// Adds the fields that have Argo CD deploy other sources than the spec's, and puts those in their place.
    pub(crate) fn with_overrides(mut self, overrides: &[Override]) -> Self {
        if !overrides.is_empty() {
            self.changed.extend(overrides.iter().map(|it| it.field.to_owned()));
            self.changed.dedup();
            self.sources =
                overrides.iter().flat_map(|it| &it.sources).take(MAX_LISTED).map(Source::from_json).collect();
        }
        self
    }

    /// Marks a write whose object could not be decoded, so that no rule ran.
    pub(crate) fn unchecked(self, verdict: Verdict, would_be: Verdict, reason: &'a str) -> Self {
        Self { verdict, would_be: Some(would_be), unchecked: Some(reason), ..self }
    }

    /// Adds what the mutator added and took back.
    pub(crate) fn with_mutation(self, mutated: &'a Mutated) -> Self {
        let (after, before) = (&mutated.plan.record, mutated.before.patterns().into_iter());
        let taken_back = before.map(|applied| applied.id).filter(|id| !after.applies(id)).collect();
        Self {
            added: Added::of(after, mutated.respects_sync),
            taken_back,
            sync_put_off: mutated.puts_off_sync,
            removed: &mutated.removed,
            removed_because: mutated.removal.as_deref(),
            changes_nothing: self.is_by_set
                && !mutated.respects_sync
                && !mutated.puts_off_sync
                && mutated.removed.is_empty()
                && mutated.before == *after,
            ..self
        }
    }

    /// `None` if there is nothing to record.
    pub(crate) fn to_line(&self) -> Option<Vec<u8>> {
        if self.changes_nothing {
            return None;
        }
        let mut line = Vec::with_capacity(1024);
        // Strings written to memory cannot fail.
        let _ = serde_json::to_writer(&mut line, self);
        Some(line)
    }
}

/// The line to write in place of one whose answer the API server did not wait for. It claims no verdict but `wouldBe`.
pub(crate) fn too_late(line: &[u8]) -> Option<Vec<u8>> {
    let mut record: Map<String, Value> = serde_json::from_slice(line).ok()?;
    let unchecked = "the answer came too late, so the webhook's failurePolicy decided";
    let changes = [
        ("verdict", "allow".into()),
        ("findings", Value::Array(Vec::new())),
        ("unchecked", unchecked.into()),
    ];
    record.extend(changes.map(|(field, value)| (field.to_owned(), value)));
    record.remove("findingsOmitted");
    serde_json::to_vec(&record).ok()
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

fn sources(spec: &AppSpec) -> Vec<Source<'_>> {
    let sources = spec.active_sources().take(MAX_LISTED).map(|(_, source)| Source {
        repo_url: repo_url::without_credentials(&source.repo_url),
        path: (&source.path).into(),
        chart: (&source.chart).into(),
        target_revision: (&source.target_revision).into(),
    });
    let hydrated = spec
        .source_hydrator
        .iter()
        .flat_map(|it| [&it["drySource"], &sync_source(it)].map(Source::from_json));
    sources.chain(hydrated).collect()
}
