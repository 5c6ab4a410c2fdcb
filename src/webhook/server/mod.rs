//! The HTTP side of the webhook: reviews over TLS on one port, probes and metrics on another.

mod body;
mod listener;
mod probes;
mod refusal;
mod reviews;
mod seats;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::sync::watch;

use self::listener::Listener;
use self::refusal::Refusals;
pub use self::reviews::{Endpoint, Reviewer};
use self::seats::Seats;
pub use self::tls::Tls;

/// Kubernetes accepts objects of 3 MiB, and the review of an update holds two.
pub const LARGEST_BODY: usize = 8 << 20;
/// For the bodies of all requests together.
pub const MOST_BUFFERED_BYTES: usize = 32 << 20;
pub const MOST_REQUESTS: usize = 256;
/// With the probe port's, this fits the common limit of 1,024 open files.
pub const MOST_CONNECTIONS: usize = 512;
const MOST_PROBE_CONNECTIONS: usize = 64;

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// For a TLS handshake, and for a request's body.
    pub read: Duration,
    /// From one request's headers to the next one's.
    pub idle: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        // The API server drops an idle connection after 90 s. If we closed first, a request could cross
        // our close on the wire, and Go does not retry a POST.
        Self { read: Duration::from_secs(10), idle: Duration::from_secs(120) }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    Serving,
    /// Not ready, but still answering: API servers take a while to hear that this pod is going.
    Draining,
    /// Accepts nothing new, and finishes the requests that have begun.
    Closing,
}

pub struct Server {
    timeouts: Timeouts,
    phase: watch::Receiver<Phase>,
    refusals: Refusals,
    connections: Gauge,
}

impl Server {
    pub fn new(timeouts: Timeouts, phase: watch::Receiver<Phase>, registry: &mut Registry) -> Self {
        let connections = Gauge::default();
        registry.register("connections", "Open connections to the TLS port", connections.clone());
        Self { timeouts, phase, refusals: Refusals::new(registry), connections }
    }

    /// Ends when the phase is `Closing` and the last connection has gone.
    pub fn reviews(
        &self,
        socket: TcpListener,
        tls: Tls,
        reviewer: Reviewer,
    ) -> impl Future<Output = ()> + use<> {
        let router = reviews::router(reviewer, self.timeouts.read, self.refusals.clone());
        Listener { tls: Some(tls), open: self.connections.clone(), ..self.listener(router, MOST_CONNECTIONS) }
            .run(socket)
    }

    pub fn probes<R>(
        &self,
        socket: TcpListener,
        registry: Registry,
        readiness: R,
    ) -> impl Future<Output = ()> + use<R>
    where
        R: Fn() -> Result<(), String> + Send + Sync + 'static,
    {
        let router = probes::router(registry, self.phase.clone(), Arc::new(readiness));
        self.listener(router, MOST_PROBE_CONNECTIONS).run(socket)
    }

    fn listener(&self, router: axum::Router, most_connections: usize) -> Listener {
        Listener {
            router,
            tls: None,
            seats: Seats::new(most_connections, 0),
            timeouts: self.timeouts,
            phase: self.phase.clone(),
            refusals: self.refusals.clone(),
            open: Gauge::default(),
        }
    }
}
