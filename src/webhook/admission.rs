//! `/validate`, `/guard` and `/record`: decodes a review, asks the core, and reports what it said.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation};
use prometheus_client::registry::Registry;
use serde_json::json;

use super::feedback;
use super::request::{BadReview, Header, Objects, Request, Undecodable};
use super::response::Response;
use super::server::{Answer, Effort, Reviewer, Standing};
use crate::argo::Object;
use crate::argo::bulk::MAX_PARTS;
use crate::cluster::Cluster;
use crate::hold::Record;
use crate::input::{Change, Facts, KeepGoing};
use crate::policy::{Mode, Policy};
use crate::report::audit::{self, AuditRecord, Caller, Endpoint};
use crate::report::metrics::ReviewMetrics;
use crate::report::sink::Sink;
use crate::review::reconcile::Event;
use crate::review::{self, Context, Decision, Judged, Treatment, Verdict};
use crate::rules::Severity;
use crate::text::quoted;

/// Both webhooks, from the body of a request to the body of its response.
pub struct Admission {
    policy: Arc<ArcSwap<Policy>>,
    cluster: Option<Cluster>,
    pub(super) audit: Sink,
    pub(super) metrics: ReviewMetrics,
}

/// What is left to say of a validation once it is known whether its answer came in time.
struct Report {
    line: Option<Vec<u8>>,
    /// The findings, if rules were run.
    findings: Option<Vec<Judged>>,
}

impl Admission {
    /// With no `cluster`, reviews know of no other object and post no Event.
    pub fn new(
        policy: Arc<ArcSwap<Policy>>,
        cluster: Option<Cluster>,
        audit: Sink,
        registry: &mut Registry,
    ) -> Self {
        Self { policy, cluster, audit, metrics: ReviewMetrics::new(registry) }
    }

    /// All routes, for the server.
    pub fn into_reviewer(self) -> Reviewer {
        let admission = Arc::new(self);
        Box::new(move |endpoint, body, effort| {
            let answer = match (endpoint, effort) {
                (Endpoint::Mutate | Endpoint::Record | Endpoint::Guard, Effort::Skim) => {
                    return Ok(Answer::default());
                }
                (Endpoint::Validate | Endpoint::Guard, _) => {
                    return admission.answer(endpoint, body, effort).map_err(|bad| bad.to_string());
                }
                (Endpoint::Mutate, _) => admission.mutate(body),
                (Endpoint::Record, _) => admission.record(body),
            };
            answer.map(Answer::from).map_err(|bad| bad.to_string())
        })
    }

    /// Answers a review for the validating webhook, with no deadline.
    pub fn validate(&self, body: &[u8]) -> Result<Vec<u8>, BadReview> {
        let request = Request::decode(body)?;
        let (body, report) = self.judge(Endpoint::Validate, &request, &|| true);
        report.into_iter().for_each(|report| self.report(&request.header, &request.objects, report, true));
        Ok(body)
    }

    fn answer(
        self: &Arc<Self>,
        endpoint: Endpoint,
        body: &[u8],
        effort: Effort,
    ) -> Result<Answer, BadReview> {
        let (started, has_stopped) = (Instant::now(), AtomicBool::new(false));
        let request = if effort == Effort::Skim { Request::skim(body) } else { Request::decode(body) }?;
        let (body, report) = self.judge(endpoint, &request, &|| {
            let goes_on = matches!(effort, Effort::Until(deadline) if Instant::now() < deadline);
            has_stopped.fetch_or(!goes_on, Ordering::Relaxed);
            goes_on
        });
        let mut findings = report.iter().flat_map(|report| report.findings.iter().flatten());
        let standing = match effort {
            Effort::Brief if has_stopped.into_inner() => Standing::None,
            Effort::Skim if report.is_none() => Standing::None,
            _ if findings.any(|it| it.finding.lacks_project && it.severity == Severity::Deny) => {
                Standing::Provisional
            }
            _ => Standing::Final,
        };
        let (Request { header, objects, .. }, admission) = (request, Arc::clone(self));
        let elapsed = started.elapsed();
        let report = move |is_in_time| {
            admission.metrics.observe_duration(Endpoint::Validate, elapsed);
            report.into_iter().for_each(|report| admission.report(&header, &objects, report, is_in_time));
        };
        Ok(Answer { body, standing, report: Some(Box::new(report)) })
    }

    /// Allows a write that no outage may block and no rule may deny, and leaves an audit record of it.
    pub fn record(&self, body: &[u8]) -> Result<Vec<u8>, BadReview> {
        self.respond(Endpoint::Record, body, |Request { header, .. }, objects, context, _| {
            if let Ok(objects) = objects
                && !header.writer().is_server_side_diff(&context.policy.argocd)
            {
                self.audit.send(record_of(header, objects, &[], None, context).to_line());
            }
        })
    }

    pub(super) fn respond(
        &self,
        endpoint: Endpoint,
        body: &[u8],
        decide: impl FnOnce(&Request, &Result<Objects, Undecodable>, Context, &mut Response),
    ) -> Result<Vec<u8>, BadReview> {
        let started = Instant::now();
        let request = Request::decode(body)?;
        let mut response = Response::allowing(&request.header.uid);
        if let Some(objects) = &request.objects {
            self.with_context(|context| decide(&request, objects, context, &mut response));
        } else if let (Endpoint::Mutate, "Event", true) =
            (endpoint, &*request.header.kind, request.header.dry_run)
        {
            self.answer_probe(&mut response);
        }
        let body = response.encode();
        self.metrics.observe_duration(endpoint, started.elapsed());
        Ok(body)
    }

    /// Puts this replica's health into the message of the Event that `syncguard status` tries to create.
    fn answer_probe(&self, response: &mut Response) {
        if let Some(health) = self.cluster.as_ref().and_then(Cluster::health) {
            let (path, value) = (PointerBuf::from_tokens(["message"]), json!(health).to_string().into());
            response.patch(&[PatchOperation::Add(AddOperation { path, value })]);
        }
    }

    fn with_context<T>(&self, work: impl FnOnce(Context) -> T) -> T {
        let (policy, watched, none) =
            (self.policy.load(), self.cluster.as_ref().map(Cluster::facts), Facts::default());
        work(Context { policy: &policy, facts: watched.as_deref().unwrap_or(&none), now: Timestamp::now() })
    }

    pub(super) fn is_own_write(&self, header: &Header) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| cluster.is_own_account(&header.user.username))
    }

    /// The response's body. This has no effect yet, so it can be dropped or done again.
    fn judge(
        &self,
        endpoint: Endpoint,
        request: &Request,
        keep_going: KeepGoing,
    ) -> (Vec<u8>, Option<Report>) {
        let (header, mut response) = (&request.header, Response::allowing(&request.header.uid));
        let is_guard = matches!(endpoint, Endpoint::Guard);
        let report = self.with_context(|context| {
            let objects = match request.objects.as_ref()? {
                Ok(objects) => objects,
                Err(_) if is_guard => return None,
                Err(undecodable) => return unchecked(header, undecodable, context, &mut response),
            };
            let change = Change {
                deleting: header.is_delete(),
                status: request.status(),
                request: (!self.is_own_write(header)).then_some(&request.text),
                keep_going,
                ..Change::new(&objects.new, objects.old.as_ref())
            };
            let decision = match is_guard {
                true => Ok(review::guard::sync(change, header.writer(), context)),
                false => review::admit(change, header.writer(), context),
            };
            match decision {
                Ok(decision) => decided(header, objects, decision, context, &mut response),
                Err(_) => {
                    let undecodable = Undecodable::Field("operation or status".to_owned());
                    unchecked(header, &undecodable, context, &mut response)
                }
            }
        });
        (response.encode(), report)
    }

    /// Writes the audit record. A verdict that the API server has heard also counts in the metrics, and may be an Event.
    fn report(
        &self,
        header: &Header,
        objects: &Option<Result<Objects, Undecodable>>,
        Report { line, findings }: Report,
        is_in_time: bool,
    ) {
        if !is_in_time {
            return self.audit.send(line.and_then(|line| audit::too_late(&line)));
        }
        self.audit.send(line);
        let (Some(Ok(Objects { new, .. })), Some(findings)) = (objects, findings) else { return };
        let verdict = Verdict::of(&findings);
        if verdict == Verdict::Deny {
            let message = format!("A write was denied:{}", feedback::denial(&findings));
            self.notify(header, new, Event::warning("Denied", message));
        }
        for judged in findings.iter().filter(|it| it.finding.reason == Some(review::guard::DELETED)) {
            self.notify(header, new, Event::warning(review::guard::DELETED, judged.to_string()));
        }
        self.metrics.count_decision(new.kind(), verdict, &findings);
        if !header.dry_run {
            self.with_context(|context| self.metrics.count_in_project(new, &findings, context.facts));
        }
    }

    pub(super) fn notify(&self, header: &Header, object: &Object, event: Event) {
        if let Some(cluster) = &self.cluster
            && !header.dry_run
        {
            cluster.post(object, event);
        }
    }
}

fn decided(
    header: &Header,
    objects: &Objects,
    decision: Decision,
    context: Context,
    response: &mut Response,
) -> Option<Report> {
    let (verdict, Decision { treatment, findings, overrides, record }) = (decision.verdict(), decision);
    if treatment == Treatment::Ignore {
        return None;
    }
    if treatment == Treatment::Judge || !findings.is_empty() {
        response.warnings = feedback::warnings(&findings);
        annotate(response, verdict, &findings);
    }
    if verdict == Verdict::Deny {
        // A generated name is in the object and not in the header.
        let name = feedback::name(&header.kind, &header.namespace, &objects.new.metadata().name);
        response.deny(format!("{name}:{}", feedback::denial(&findings)));
    }
    let line = record_of(header, objects, &findings, record, context).with_overrides(&overrides).to_line();
    Some(Report { line, findings: (treatment != Treatment::Record).then_some(findings) })
}

fn record_of<'a>(
    header: &'a Header,
    objects: &'a Objects,
    findings: &'a [Judged],
    added: Option<Record>,
    context: Context<'a>,
) -> AuditRecord<'a> {
    let record = AuditRecord::new(Endpoint::Validate, caller(header), Some(&objects.new), context);
    record.with_findings(findings, objects.old.as_ref(), added)
}

/// Answers for an object that no rule could be run on. Its writer can bring that about, so it must be no way round a
/// policy that asks for denials. Without one, a field of an unexpected type only warns, as it probably comes from a newer
/// Argo CD, and an overload is left to `failurePolicy`.
fn unchecked(
    header: &Header,
    why: &Undecodable,
    context: Context,
    response: &mut Response,
) -> Option<Report> {
    let (mode, is_strict) = (context.policy.strictest_mode(), context.policy.has_own_denials());
    let too_much = |what: String| format!("the object {what}, which is more than syncguard reads");
    let (problem, denies) = match why {
        Undecodable::TooBulky => (too_much(format!("has more than {MAX_PARTS} entries")), true),
        Undecodable::TooDeep => (too_much("is nested more than 120 levels deep".to_owned()), true),
        Undecodable::Field(path) | Undecodable::AsBefore(path) => (
            format!("{} could not be read, so nothing was checked", quoted(path)),
            is_strict && matches!(why, Undecodable::Field(_)),
        ),
        Undecodable::Overloaded => {
            ("syncguard could not check this write, and may be overloaded; try again".to_owned(), is_strict)
        }
    };
    let is_denied =
        denies && !header.is_delete() && !header.writer().is_server_side_diff(&context.policy.argocd);
    let would_be = if is_denied { Verdict::Deny } else { Verdict::Warn };
    let verdict = if mode == Mode::Enforce { would_be } else { Verdict::Warn };
    match verdict {
        Verdict::Deny => {
            response.deny(format!(
                "{}: {problem}",
                feedback::name(&header.kind, &header.namespace, &header.name)
            ));
        }
        _ if *why == Undecodable::Overloaded => return None,
        _ if mode == Mode::Audit => {}
        _ => response.warnings = feedback::within(feedback::VALIDATOR_BUDGET, [problem.clone()].into_iter()),
    }
    let record = AuditRecord::new(Endpoint::Validate, caller(header), None, context);
    Some(Report { line: record.unchecked(verdict, would_be, &problem).to_line(), findings: None })
}

pub(super) fn caller(header: &Header) -> Caller<'_> {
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

/// Puts the verdict and the rules' ids into the API server's own audit log.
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

pub(super) fn joined<'a>(ids: impl Iterator<Item = &'a str>) -> String {
    let mut ids: Vec<_> = ids.collect();
    ids.dedup();
    ids.join(",")
}
