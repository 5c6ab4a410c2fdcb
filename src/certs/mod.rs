//! The webhook's own certificate, from one of three sources: CAs that the replicas manage together
//! (`rotation`), files (`files`), or a self-signed pair for local use (`throwaway`).

pub mod files;
mod identity;
mod objects;
mod plan;
mod replica;
pub mod rotation;
mod schedule;
mod secret;
#[cfg(test)]
mod simulation;
pub mod throwaway;
mod x509;

pub use identity::Identity;
pub use schedule::Schedule;

/// The cryptography behind every TLS connection.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds statically with no more tools"
)]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Seconds since 1970 on the wall clock, which is all the precision that a certificate has.
type UnixTime = i64;

fn now() -> UnixTime {
    jiff::Timestamp::now().as_second()
}

/// For logs.
fn date(time: UnixTime) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time).unwrap_or(jiff::Timestamp::MAX)
}
