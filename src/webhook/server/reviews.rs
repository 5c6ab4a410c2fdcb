//! `POST /validate` and `POST /mutate`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use tokio::sync::Semaphore;

use super::refusal::{Refusal, Refusals};
use super::seats::{Seat, Seats};
use super::{MOST_BUFFERED_BYTES, MOST_REQUESTS, body};

/// Holds a usual update. Up to this size even a contrived body costs a worker little time and memory.
const LARGEST_INLINE_REVIEW: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Endpoint {
    Validate,
    Mutate,
}

/// Turns a request's body into the response's, or says why it is not a review.
pub type Reviewer = Box<dyn Fn(Endpoint, &[u8]) -> Result<Vec<u8>, String> + Send + Sync>;

struct Reviews {
    reviewer: Reviewer,
    seats: Seats,
    /// Parsed, a body is many times its size, so large ones take turns.
    large_turn: Arc<Semaphore>,
    read_timeout: Duration,
    refusals: Refusals,
}

pub fn router(reviewer: Reviewer, read_timeout: Duration, refusals: Refusals) -> Router {
    let seats = Seats::new(MOST_REQUESTS, MOST_BUFFERED_BYTES);
    let reviews = Arc::new(Reviews {
        reviewer,
        seats,
        large_turn: Arc::new(Semaphore::new(1)),
        read_timeout,
        refusals,
    });
    let route = |endpoint| {
        let reviews = Arc::clone(&reviews);
        post(move |body: Body| reviews.respond(endpoint, body))
    };
    Router::new()
        .route("/validate", route(Endpoint::Validate))
        .route("/mutate", route(Endpoint::Mutate))
        .fallback((StatusCode::NOT_FOUND, "this port serves POST /validate and POST /mutate\n"))
        // Builds the handlers once, and not for each request.
        .with_state(())
}

impl Reviews {
    async fn respond(self: Arc<Self>, endpoint: Endpoint, body: Body) -> Response {
        match self.answer(endpoint, body).await {
            Ok(json) => ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], Body::from(json))
                .into_response(),
            Err(refusal) => {
                self.refusals.record(&refusal);
                refusal.into_response()
            }
        }
    }

    async fn answer(self: &Arc<Self>, endpoint: Endpoint, body: Body) -> Result<Vec<u8>, Refusal> {
        let seat = self.seats.take();
        let read = tokio::time::timeout(self.read_timeout, body::read(body, &seat));
        let body = unless_evicted(&seat, read).await?.map_err(|_| Refusal::TooSlow(self.read_timeout))??;
        if body.len() <= LARGEST_INLINE_REVIEW {
            return self.review(endpoint, &body);
        }
        let turn = unless_evicted(&seat, Arc::clone(&self.large_turn).acquire_owned()).await?;
        if !seat.pin() {
            return Err(Refusal::Busy);
        }
        let reviews = Arc::clone(self);
        let review = tokio::task::spawn_blocking(move || {
            // Both are held until the work ends, even if the client leaves before.
            let _held = (seat, turn);
            reviews.review(endpoint, &body)
        });
        review.await.map_err(|_| Refusal::Internal)?
    }

    fn review(&self, endpoint: Endpoint, body: &[u8]) -> Result<Vec<u8>, Refusal> {
        let outcome = catch_unwind(AssertUnwindSafe(|| (self.reviewer)(endpoint, body)));
        outcome.map_err(|_| Refusal::Internal)?.map_err(Refusal::Malformed)
    }
}

async fn unless_evicted<T>(seat: &Seat, work: impl Future<Output = T>) -> Result<T, Refusal> {
    tokio::select! {
        biased;
        done = work => Ok(done),
        () = seat.evicted() => Err(Refusal::Busy),
    }
}
