//! `/mutate`: asks the core for a patch, and reports what it changes.

use super::admission::{Admission, caller, joined};
use super::feedback;
use super::request::{BadReview, Objects, Request};
use super::response::Response;
use crate::argo::Object;
use crate::hold::Record;
use crate::input::Change;
use crate::report::audit::{AuditRecord, Endpoint};
use crate::review::mutation::Write;
use crate::review::reconcile::{Event, PatchReason};
use crate::review::{self, Context};
use crate::text::shortened;

impl Admission {
    /// Answers a review for the mutating webhook, which never denies.
    pub fn mutate(&self, body: &[u8]) -> Result<Vec<u8>, BadReview> {
        self.respond(Endpoint::Mutate, body, |request, objects, context, response| {
            if let Ok(objects) = objects
                && !request.header.is_delete()
            {
                self.mutate_objects(request, objects, context, response);
            }
        })
    }

    fn mutate_objects(
        &self,
        request: &Request,
        objects: &Objects,
        context: Context,
        response: &mut Response,
    ) {
        let (header, object) = (&request.header, &objects.new);
        let write = Write {
            object,
            old: objects.old.as_ref().and_then(Object::as_application),
            record: if self.is_own_write(header) { Record::of(object.metadata()).ok() } else { None },
            status: request.status(),
        };
        let mut mutated = review::mutate(write, context);
        let change = Change {
            status: request.status(),
            request: Some(&request.text),
            ..Change::new(object, objects.old.as_ref())
        };
        review::remove_forbidden(&mut mutated, change, header.writer(), context);
        tracing::debug!(
            namespace = &*shortened(&header.namespace, 253),
            application = &*shortened(&header.name, 253),
            dry_run = header.dry_run,
            "mutating webhook: {}",
            PatchReason::of(object, &mutated, context)
        );
        // If the writer has already removed what we take back, there is no patch, but still something to say.
        if mutated.patch.is_empty() && mutated.taken_back.is_empty() {
            return;
        }
        response.patch(&mutated.patch);
        let self_heals = object.as_application().is_some_and(|app| app.spec.self_heals());
        let removed = mutated.taken_back.iter().map(|(line, is_lost)| match is_lost {
            true => Event::warning("PatternRemoved", line.clone()),
            false => Event::normal("PatternRemoved", line.clone()),
        });
        // The controller shows no warning, so this is the only sign of why its sync has gone.
        let denied = mutated.removal.iter().map(|line| Event::warning("Denied", line.clone()));
        for event in removed
            .chain(denied)
            .chain(mutated.plan.notes.iter().map(|note| Event::of_note(note, self_heals)))
        {
            self.notify(header, object, event);
        }
        let lost = mutated.taken_back.iter().filter(|(_, is_lost)| *is_lost).map(|(line, _)| line);
        response.warnings = feedback::within(
            feedback::MUTATOR_BUDGET,
            lost.chain(&mutated.added).chain(&mutated.removal).cloned(),
        );
        let patterns = mutated.plan.record.patterns();
        if !patterns.is_empty() {
            response
                .audit_annotations
                .insert("patterns", joined(patterns.iter().map(|applied| applied.id.as_str())));
        }
        if !header.dry_run {
            self.metrics.count_patterns(&mutated);
        }
        let record = AuditRecord::new(Endpoint::Mutate, caller(header), Some(object), context);
        self.audit.send(record.with_mutation(&mutated).to_line());
    }
}
