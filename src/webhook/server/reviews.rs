//! `POST /validate` and `POST /mutate`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode, Uri};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout, timeout_at};

use super::answer::{Answer, Deadlines, Effort, Reviewer, Standing};
use super::limiter::{ConnectionLimiter, Permit};
use super::refusal::{Refusal, Refusals};
use super::{Endpoint, MAX_BUFFERED_BYTES, MAX_REQUESTS, body};
use crate::argo::reserved;

/// A body up to this size, which holds a usual update, is first reviewed on the async worker that read it: even a
/// contrived one takes little time and memory there. A larger one, or a costly rule, goes to a blocking thread.
const MAX_INLINE_REVIEW_BYTES: usize = 64 << 10;
/// How often and after how long a provisional answer is worked out again. A watch takes a few milliseconds as a rule.
const SECOND_LOOKS: [Duration; 3] =
    [Duration::from_millis(50), Duration::from_millis(200), Duration::from_millis(750)];

struct Reviews {
    reviewer: Reviewer,
    limiter: ConnectionLimiter,
    /// Each lets one large or costly review run at a time, because decoding a body takes many times its size. They are
    /// two, so that no costly rule keeps a password from being held.
    validations: Arc<Semaphore>,
    others: Arc<Semaphore>,
    read_timeout: Duration,
    refusals: Refusals,
}

pub(super) fn router(reviewer: Reviewer, read_timeout: Duration, refusals: Refusals) -> Router {
    let limiter = ConnectionLimiter::new(MAX_REQUESTS, MAX_BUFFERED_BYTES);
    let reviews = Arc::new(Reviews {
        reviewer,
        limiter,
        validations: Arc::new(Semaphore::new(1)),
        others: Arc::new(Semaphore::new(1)),
        read_timeout,
        refusals,
    });
    let route = |endpoint| {
        let reviews = Arc::clone(&reviews);
        post(move |uri: Uri, body: Body| reviews.respond(endpoint, Deadlines::of(&uri), body))
    };
    Router::new()
        .route("/validate", route(Endpoint::Validate))
        .route("/mutate", route(Endpoint::Mutate))
        .route("/record", route(Endpoint::Record))
        .route("/guard", route(Endpoint::Guard))
        .fallback((StatusCode::NOT_FOUND, "this port serves POST /validate and POST /mutate\n"))
        // Builds the handlers once, and not for each request.
        .with_state(())
}

/// A request that has been read whole.
struct Received {
    endpoint: Endpoint,
    body: Vec<u8>,
    deadlines: Deadlines,
    permit: Permit,
}

impl Reviews {
    async fn respond(self: Arc<Self>, endpoint: Endpoint, deadlines: Deadlines, body: Body) -> Response {
        let (permit, mut bytes) = (self.limiter.acquire(), Vec::new());
        let read = body::read(body, &permit, &mut bytes, matches!(endpoint, Endpoint::Validate));
        let read = unless_evicted(&permit, timeout(self.read_timeout, read)).await;
        reserved::respell(&mut bytes);
        let received = Arc::new(Received { endpoint, body: bytes, deadlines, permit });
        let answer = match read.and_then(|read| read.unwrap_or(Err(Refusal::TooSlow(self.read_timeout)))) {
            Ok(()) => self.settled_answer(&received).await,
            Err(refusal) => Err(refusal),
        };
        let (mut answer, refusal) = match answer {
            Ok(answer) => (answer, None),
            // An HTTP error is answered by `failurePolicy`, which may admit, so the reviewer may deny instead.
            Err(refusal) => {
                self.refusals.record(&refusal);
                match refusal.is_ours().then(|| self.review(&received, Effort::Skim)) {
                    Some(Ok(answer)) if answer.standing == Standing::Final => (answer, Some(refusal)),
                    _ => return refusal.into_response(),
                }
            }
        };
        let json = Body::from(std::mem::take(&mut answer.body));
        if !answer.deliver(deadlines).await {
            self.refusals.record(&Refusal::Overdue);
            return Refusal::Overdue.into_response();
        }
        let mut response =
            ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response();
        refusal.inspect(|refusal| refusal.close_if_unread(&mut response));
        response
    }

    async fn settled_answer(self: &Arc<Self>, received: &Arc<Received>) -> Result<Answer, Refusal> {
        let mut answer = self.answer(received).await?;
        for pause in SECOND_LOOKS {
            if answer.standing != Standing::Provisional || Instant::now() + pause > received.deadlines.rules {
                break;
            }
            sleep(pause).await;
            answer = self.answer(received).await?;
        }
        Ok(answer)
    }

    async fn answer(self: &Arc<Self>, received: &Arc<Received>) -> Result<Answer, Refusal> {
        if received.body.len() <= MAX_INLINE_REVIEW_BYTES {
            let answer = self.review(received, Effort::Brief)?;
            if answer.standing != Standing::None {
                return Ok(answer);
            }
        }
        let (queue, deadline) = match received.endpoint {
            Endpoint::Validate => (&self.validations, received.deadlines.review),
            Endpoint::Mutate | Endpoint::Record | Endpoint::Guard => {
                (&self.others, received.deadlines.answer)
            }
        };
        let in_turn = async {
            let turn = unless_evicted(&received.permit, Arc::clone(queue).acquire_owned()).await?;
            if !received.permit.pin() {
                return Err(Refusal::Busy);
            }
            let (reviews, received) = (Arc::clone(self), Arc::clone(received));
            let review = tokio::task::spawn_blocking(move || {
                // The turn and the permit are held until the work ends, even if nobody waits for it any more.
                let _turn = turn;
                reviews.review(&received, Effort::Until(received.deadlines.rules))
            });
            review.await.map_err(|_| Refusal::Internal)?
        };
        timeout_at(deadline.into(), in_turn).await.map_err(|_| Refusal::Overdue)?
    }

    fn review(&self, Received { endpoint, body, .. }: &Received, effort: Effort) -> Result<Answer, Refusal> {
        let outcome = catch_unwind(AssertUnwindSafe(|| (self.reviewer)(*endpoint, body, effort)));
        outcome.map_err(|_| Refusal::Internal)?.map_err(Refusal::Malformed)
    }
}

async fn unless_evicted<T>(permit: &Permit, work: impl Future<Output = T>) -> Result<T, Refusal> {
    tokio::select! {
        biased;
        done = work => Ok(done),
        () = permit.evicted() => Err(Refusal::Busy),
    }
}
