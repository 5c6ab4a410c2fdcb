//! Which CA one replica serves under, and when it mints a new leaf. Pure.
//!
//! The aim: a ready replica's leaf chains to every bundle that an API server may still be using.

use std::time::Duration;

use bytes::Bytes;

use super::UnixTime;
use super::plan::{Authority, Snapshot};
use super::schedule::{Schedule, renewal_time};

#[derive(Clone)]
pub struct Leaf {
    pub issuer: Authority,
    pub issued: UnixTime,
    pub expires: UnixTime,
}

#[derive(Default)]
pub struct Replica {
    pub leaf: Option<Leaf>,
    /// The last look that succeeded. Leaves are renewed from it while the API server is away.
    snapshot: Snapshot,
    /// On the monotonic clock, as is `published_since`.
    observed_at: Duration,
    /// Since when this replica has itself seen each CA in every bundle.
    published_since: Vec<(Bytes, Duration)>,
}

impl Replica {
    pub fn observe(&mut self, snapshot: &Snapshot, uptime: Duration) {
        self.published_since = (snapshot.authorities.iter())
            .filter(|ca| snapshot.in_every_bundle(&ca.certificate))
            .map(|ca| (ca.certificate.clone(), self.since(ca).unwrap_or(uptime)))
            .collect();
        self.snapshot = snapshot.clone();
        self.observed_at = uptime;
    }

    /// The leaf to mint now, if the present one will not do.
    pub fn next_leaf(&self, now: UnixTime, schedule: &Schedule) -> Option<Leaf> {
        let issuer = self.issuer(now, schedule)?;
        let expires = issuer.ends.min(now + schedule.leaf_lifetime);
        let will_do = |leaf: &Leaf| {
            let is_due = now >= renewal_time(leaf.issued, leaf.expires) && expires > leaf.expires;
            // A clock that was far ahead and has been corrected leaves a leaf that is not valid yet.
            let is_early = now + schedule.settle < leaf.issued;
            leaf.issuer.certificate == issuer.certificate && !is_due && !is_early
        };
        (!self.leaf.as_ref().is_some_and(will_do)).then(|| Leaf {
            issuer: issuer.clone(),
            issued: now,
            expires,
        })
    }

    /// Whether the bundles, as last seen, accept the present leaf.
    pub fn is_trusted(&self) -> bool {
        self.leaf.as_ref().is_some_and(|leaf| self.snapshot.in_every_bundle(&leaf.issuer.certificate))
    }

    fn issuer(&self, now: UnixTime, schedule: &Schedule) -> Option<&Authority> {
        // Leaving a CA one settle period early keeps us ahead of a replica whose faster clock removes it.
        let lasts = |ca: &Authority| now + schedule.settle < ca.ends;
        let published_for = |period: Duration| {
            self.snapshot.authorities.iter().filter(move |ca| {
                let seen = self.since(ca).is_some_and(|since| since + period <= self.observed_at);
                ca.key.is_some() && lasts(ca) && seen
            })
        };
        let newest_settled = published_for(schedule.settle_period()).next_back();
        let Some(present) = self.leaf.as_ref().map(|leaf| &leaf.issuer).filter(|ca| now < ca.ends) else {
            // The oldest CA has been trusted longest. Beside a carried one, even that may be seconds old.
            let carrying = self.snapshot.authorities.iter().any(|ca| ca.key.is_none());
            let wait = if carrying { schedule.hurried_settle_period() } else { Duration::ZERO };
            return newest_settled.or_else(|| published_for(wait).next());
        };
        let stored = self.snapshot.find(&present.certificate);
        // A CA that is in the bundles and not in the Secret is about to be carried.
        let kept = stored.or((self.is_trusted() && !self.snapshot.bundles.is_empty()).then_some(present));
        let position = |ca: &Authority| self.snapshot.authorities.iter().position(|stored| stored == ca);
        let successor = match kept {
            Some(ca) if lasts(ca) => newest_settled.filter(|settled| position(settled) > position(present)),
            Some(ca) if now < ca.ends && self.is_trusted() => {
                newest_settled.or_else(|| published_for(schedule.hurried_settle_period()).next())
            }
            _ => newest_settled.or_else(|| published_for(Duration::ZERO).next()),
        };
        successor.or(Some(present))
    }

    fn since(&self, ca: &Authority) -> Option<Duration> {
        self.published_since
            .iter()
            .find(|(certificate, _)| *certificate == ca.certificate)
            .map(|(_, since)| *since)
    }
}
