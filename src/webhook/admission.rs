//! `/validate` and `/mutate`: decodes a review, asks the core, and reports what it said.

use std::sync::Arc;
use std::time::Instant;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use prometheus_client::registry::Registry;

use super::feedback;
use super::request::{BadReview, Header, Objects, Request, Unreadable};
use super::response::Response;
use crate::argo::Object;
use crate::argo::bulk::MOST_PARTS;
use crate::cluster::{Cluster, Notice};
use crate::policy::{Mode, Policy};
use crate::report::audit::{AuditRecord, Caller, Endpoint};
use crate::report::metrics::ReviewMetrics;
use crate::report::sink::Sink;
use crate::review::mutation::{Record, Write, wording};
use crate::review::{self, Change, Context, Facts, Judged, Verdict, Writer};
use crate::text::quoted;

pub struct Admission {
    policy: Arc<ArcSwap<Policy>>,
    cluster: Option<Cluster>,
    audit: Sink,
    metrics: ReviewMetrics,
}

impl Admission {
    pub fn new(
        policy: Arc<ArcSwap<Policy>>,
        cluster: Option<Cluster>,
        audit: Sink,
        registry: &mut Registry,
    ) -> Self {
        Self { policy, cluster, audit, metrics: ReviewMetrics::new(registry) }
    }

    pub fn validate(&self, body: &[u8]) -> Result<Vec<u8>, BadReview> {
        self.answer(Endpoint::Validate, body, |request, objects, context, response| match objects {
            Ok(objects) => self.judge(request, objects, context, response),
            Err(unreadable) => self.pass_on(&request.header, unreadable, context, response),
        })
    }

    pub fn mutate(&self, body: &[u8]) -> Result<Vec<u8>, BadReview> {
        self.answer(Endpoint::Mutate, body, |request, objects, context, response| {
            if let Some(objects) = objects.as_ref().ok().filter(|_| !request.header.is_delete()) {
                self.amend(request, objects, context, response);
            }
        })
    }

    fn answer(
        &self,
        endpoint: Endpoint,
        body: &[u8],
        decide: impl FnOnce(&Request, &Result<Objects, Unreadable>, Context, &mut Response),
    ) -> Result<Vec<u8>, BadReview> {
        let started = Instant::now();
        let request = Request::decode(body)?;
        let mut response = Response::allowing(&request.header.uid);
        if let Some(objects) = &request.objects {
            let (policy, watched, none) =
                (self.policy.load(), self.cluster.as_ref().map(Cluster::facts), Facts::default());
            let context = Context {
                policy: &policy,
                facts: watched.as_deref().unwrap_or(&none),
                now: Timestamp::now(),
            };
            decide(&request, objects, context, &mut response);
        }
        let body = response.encode();
        self.metrics.time(endpoint, started.elapsed());
        Ok(body)
    }

    fn judge(&self, request: &Request, objects: &Objects, context: Context, response: &mut Response) {
        let header = &request.header;
        let change = Change {
            deleting: header.is_delete(),
            status: request.status(),
            ..Change::new(&objects.new, objects.old.as_ref())
        };
        let writer = Writer { username: &header.user.username, dry_run: header.dry_run };
        if review::is_always_allowed(change, writer, &context.policy.argocd) {
            return;
        }
        let findings = review::validate(change, context);
        let verdict = Verdict::of(&findings);
        response.warnings = feedback::warnings(&findings);
        annotate(response, verdict, &findings);
        if verdict == Verdict::Deny {
            let message = feedback::denial(&findings);
            self.notify(
                header,
                &objects.new,
                Notice::warning("Denied", format!("A write was denied:{message}")),
            );
            response.deny(message);
        }
        self.metrics.count_decision(objects.new.kind(), verdict, &findings);
        let record = AuditRecord::new(Endpoint::Validate, caller(header), Some(&objects.new), context);
        self.audit.send(record.judged(verdict, &findings, objects.old.as_ref()).to_line());
    }

    /// A field that we cannot read comes from a newer Argo CD, so it is no reason to deny. Depth is up to the
    /// writer, who could otherwise use it to escape the policy.
    fn pass_on(&self, header: &Header, unreadable: &Unreadable, context: Context, response: &mut Response) {
        let enforced = context.policy.mode == Mode::Enforce && !header.is_delete();
        let beyond_limit = if enforced { Verdict::Deny } else { Verdict::Warn };
        let (problem, verdict) = match unreadable {
            Unreadable::TooBulky => (
                format!("the object has more than {MOST_PARTS} entries, which is more than syncguard reads"),
                beyond_limit,
            ),
            Unreadable::TooDeep => (
                "the object is nested more than 120 levels deep, which is more than syncguard reads"
                    .to_owned(),
                beyond_limit,
            ),
            Unreadable::Field(path) => {
                (format!("{} could not be read, so nothing was checked", quoted(path)), Verdict::Warn)
            }
        };
        let record = AuditRecord::new(Endpoint::Validate, caller(header), None, context);
        self.audit.send(record.unchecked(verdict, &problem).to_line());
        match verdict {
            Verdict::Deny => response.deny(problem),
            _ if context.policy.mode == Mode::Audit => {}
            _ => response.warnings = feedback::within(feedback::VALIDATOR_BUDGET, [problem].into_iter()),
        }
    }

    fn amend(&self, request: &Request, objects: &Objects, context: Context, response: &mut Response) {
        let (header, object) = (&request.header, &objects.new);
        let is_ours =
            self.cluster.as_ref().is_some_and(|cluster| cluster.is_own_account(&header.user.username));
        let write = Write {
            object,
            old: objects.old.as_ref().and_then(Object::as_application),
            record: is_ours.then(|| Record::of(object.metadata()).ok()).flatten(),
            status: request.status(),
        };
        let mutated = review::mutate(write, context);
        let catalogue = &context.policy.catalogue;
        // A writer may have removed everything itself, which leaves us no patch but something to say.
        let taken_back = wording::taken_back(&mutated, catalogue);
        if mutated.patch.is_empty() && taken_back.is_empty() {
            return;
        }
        response.patch(&mutated.patch);
        for line in &taken_back {
            self.notify(header, object, Notice::warning("PatternRemoved", line.clone()));
        }
        let lines = taken_back.into_iter().chain(wording::newly_added(&mutated, catalogue));
        response.warnings = feedback::within(feedback::MUTATOR_BUDGET, lines);
        if !mutated.after.patterns.is_empty() {
            let ids = mutated.after.patterns.iter().map(|applied| applied.id.as_str());
            response.audit_annotations.insert("patterns", joined(ids));
        }
        if !header.dry_run {
            self.metrics.count_patterns(&mutated);
        }
        let record = AuditRecord::new(Endpoint::Mutate, caller(header), Some(object), context);
        self.audit.send(record.patched(&mutated).to_line());
    }

    fn notify(&self, header: &Header, object: &Object, notice: Notice) {
        if let Some(cluster) = self.cluster.as_ref().filter(|_| !header.dry_run) {
            cluster.post(object, notice);
        }
    }
}

fn caller(header: &Header) -> Caller<'_> {
    Caller {
        uid: &header.uid,
        user: &header.user.username,
        groups: header.user.groups.as_deref().unwrap_or_default(),
        operation: &header.operation,
        dry_run: header.dry_run,
        kind: &header.kind,
        namespace: &header.namespace,
        name: &header.name,
    }
}

fn annotate(response: &mut Response, verdict: Verdict, findings: &[Judged]) {
    response.audit_annotations.insert("verdict", verdict.name().to_owned());
    for (key, exempt) in [("findings", false), ("exemptions", true)] {
        let listed = findings.iter().filter(|judged| judged.exemption.is_some() == exempt);
        let ids = joined(listed.map(|judged| judged.finding.rule.id));
        if !ids.is_empty() {
            response.audit_annotations.insert(key, ids);
        }
    }
}

fn joined<'a>(ids: impl Iterator<Item = &'a str>) -> String {
    let mut ids: Vec<_> = ids.collect();
    ids.dedup();
    ids.join(",")
}
