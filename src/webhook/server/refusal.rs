//! Why a connection or a request got no review: told to the client, counted, and logged sparingly.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::response::{IntoResponse, Response};
use http::header::{CONNECTION, RETRY_AFTER};
use http::{HeaderValue, StatusCode};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use super::{MAX_BODY_BYTES, MAX_BUFFERED_BYTES, MAX_REQUESTS};
use crate::text::{one_line, shortened};

const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// Every series exists from the start, so that an alert on its rate sees the first refusal.
const REASONS: [&str; 8] =
    ["handshake", "connections", "too-large", "too-slow", "busy", "overdue", "malformed", "internal"];

/// Why a connection or a request was turned away. Unlike a denial, it is an HTTP error and not a verdict.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the TLS handshake failed: {0}")]
    Handshake(String),
    #[error("too many connections; closed the one that had been silent longest")]
    Connections,
    #[error("the request body is larger than {} MiB", MAX_BODY_BYTES >> 20)]
    TooLarge,
    #[error("the request body did not arrive within {0:?}")]
    TooSlow(Duration),
    #[error("more than {MAX_REQUESTS} requests or {} MiB are in flight; try again", MAX_BUFFERED_BYTES >> 20)]
    Busy,
    #[error("the review did not end within the API server's time limit")]
    Overdue,
    #[error("{0}")]
    Malformed(String),
    #[error("syncguard failed on this review because of a bug; please report it")]
    Internal,
}

impl Refusal {
    /// Whether the request may well be a proper review, which we could not or would not finish.
    pub(super) fn is_ours(&self) -> bool {
        matches!(self, Self::TooLarge | Self::Busy | Self::Overdue | Self::Malformed(_) | Self::Internal)
    }

    /// Closes the connection if the rest of the body is still on its way.
    pub(super) fn close_if_unread(&self, response: &mut Response) {
        if matches!(self, Self::TooLarge | Self::TooSlow(_) | Self::Busy) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
    }

    fn reason_and_status(&self) -> (&'static str, StatusCode) {
        match self {
            Self::Handshake(_) => ("handshake", StatusCode::BAD_REQUEST),
            Self::Connections => ("connections", StatusCode::SERVICE_UNAVAILABLE),
            Self::TooLarge => ("too-large", StatusCode::PAYLOAD_TOO_LARGE),
            Self::TooSlow(_) => ("too-slow", StatusCode::REQUEST_TIMEOUT),
            Self::Busy => ("busy", StatusCode::SERVICE_UNAVAILABLE),
            Self::Overdue => ("overdue", StatusCode::SERVICE_UNAVAILABLE),
            Self::Malformed(_) => ("malformed", StatusCode::BAD_REQUEST),
            Self::Internal => ("internal", StatusCode::INTERNAL_SERVER_ERROR),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (_, status) = self.reason_and_status();
        let mut response = (status, format!("{self}\n")).into_response();
        self.close_if_unread(&mut response);
        if matches!(self, Self::Busy) {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

/// Counts refusals, and logs each reason at most once in `LOG_INTERVAL`.
#[derive(Clone, Default)]
pub(super) struct Refusals {
    counts: Family<[(&'static str, &'static str); 1], Counter>,
    last_logged: Arc<Mutex<HashMap<&'static str, Instant>>>,
}

impl Refusals {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let refusals = Self::default();
        for reason in REASONS {
            drop(refusals.counts.get_or_create(&[("reason", reason)]));
        }
        registry.register(
            "requests_refused",
            "Connections and requests that got no review",
            refusals.counts.clone(),
        );
        refusals
    }

    pub(super) fn record(&self, refusal: &Refusal) {
        let (reason, _) = refusal.reason_and_status();
        self.counts.get_or_create(&[("reason", reason)]).inc();
        let mut last_logged = self.last_logged.lock().unwrap_or_else(PoisonError::into_inner);
        if last_logged.get(reason).is_none_or(|logged| logged.elapsed() >= LOG_INTERVAL) {
            last_logged.insert(reason, Instant::now());
            match refusal {
                // A decoder's message may quote the object.
                Refusal::Malformed(_) => {
                    tracing::warn!(reason, "refused a request that is not an AdmissionReview")
                }
                _ => tracing::warn!(reason, "{}", one_line(&shortened(&refusal.to_string(), 300))),
            }
        }
    }
}
