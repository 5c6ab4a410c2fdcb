//! What to write to the cluster next. Pure, and the same on every replica: there is no leader, and
//! each write carries the resourceVersion that it was planned from, so that the loser of a race looks again.

use bytes::Bytes;

use super::UnixTime;
use super::schedule::{Schedule, renewal_time};

/// Bounds the Secret if a bundle is ever filled with a whole trust store.
const MOST_CARRIED: usize = 16;

/// A CA as the Secret holds it.
#[derive(Clone, PartialEq)]
pub struct Authority {
    /// DER.
    pub certificate: Bytes,
    /// PKCS #8. `None` for a CA that was found in a bundle and is only carried until its users have left.
    pub key: Option<Bytes>,
    pub issued: UnixTime,
    /// When it leaves the bundles: its expiry, or sooner if it is carried.
    pub ends: UnixTime,
}

/// A certificate in a webhook's `caBundle`.
#[derive(Clone, PartialEq)]
pub struct Anchor {
    pub certificate: Bytes,
    pub expires: UnixTime,
}

/// One look at the cluster. The bundles must be read before the Secret: then no bundle can hold a CA that
/// is newer than `authorities`, and a slow replica cannot roll a bundle back.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// One for each webhook entry of each configuration that exists.
    pub bundles: Vec<Vec<Anchor>>,
    /// Oldest first. Empty if the Secret is missing or corrupt.
    pub authorities: Vec<Authority>,
}

pub enum Step {
    /// Write these to the Secret, followed by a new CA if `add_new`.
    Store {
        authorities: Vec<Authority>,
        add_new: bool,
    },
    /// Write these certificates to every bundle that differs.
    Publish(Vec<Bytes>),
    Rest,
}

pub fn plan(snapshot: &Snapshot, now: UnixTime, schedule: &Schedule) -> Step {
    let mut authorities = snapshot.authorities.clone();
    // An ended CA is remembered until well after it has left the bundles, or it would be carried anew.
    authorities.retain(|ca| now < ca.ends + schedule.settle || snapshot.in_any_bundle(&ca.certificate));
    carry_strangers(&mut authorities, snapshot, now, schedule);
    let add_new = !authorities.iter().any(|ca| ca.key.is_some() && now < renewal_time(ca.issued, ca.ends));
    if add_new || authorities != snapshot.authorities {
        return Step::Store { authorities, add_new };
    }
    if snapshot.in_step(now, schedule) {
        return Step::Rest;
    }
    Step::Publish(authorities.into_iter().filter(|ca| now < ca.ends).map(|ca| ca.certificate).collect())
}

/// A CA that only the bundles know may still be in use: the Secret was deleted, damaged or restored from a
/// backup, or the last release used certificate files.
fn carry_strangers(
    authorities: &mut Vec<Authority>,
    snapshot: &Snapshot,
    now: UnixTime,
    schedule: &Schedule,
) {
    for anchor in snapshot.bundles.iter().flat_map(|bundle| bundle.iter().rev()) {
        let known = authorities.iter().any(|ca| ca.certificate == anchor.certificate);
        let carried = authorities.iter().filter(|ca| ca.key.is_none()).count();
        if !known && now < anchor.expires && carried < MOST_CARRIED {
            let ends = anchor.expires.min(now + schedule.carry_period());
            authorities.insert(
                0,
                Authority { certificate: anchor.certificate.clone(), key: None, issued: now, ends },
            );
        }
    }
}

impl Snapshot {
    /// True when there are no bundles: the configurations may come in a later sync wave, which waits for us.
    pub fn in_every_bundle(&self, certificate: &Bytes) -> bool {
        self.bundles.iter().all(|bundle| holds(bundle, certificate))
    }

    fn in_any_bundle(&self, certificate: &Bytes) -> bool {
        self.bundles.iter().any(|bundle| holds(bundle, certificate))
    }

    pub fn find(&self, certificate: &Bytes) -> Option<&Authority> {
        self.authorities.iter().find(|ca| ca.certificate == certificate)
    }

    /// Whether the bundles hold the Secret's CAs and nothing else. A CA that is about to end may be
    /// missing: a replica with a faster clock has removed it, and putting it back would start a fight.
    pub fn in_step(&self, now: UnixTime, schedule: &Schedule) -> bool {
        let lacks_nothing = |bundle: &[Anchor]| {
            let needed = |ca: &&Authority| now + schedule.settle < ca.ends;
            self.authorities.iter().filter(needed).all(|ca| holds(bundle, &ca.certificate))
        };
        let is_current = |anchor: &Anchor| self.find(&anchor.certificate).is_some_and(|ca| now < ca.ends);
        self.bundles
            .iter()
            .all(|bundle| !bundle.is_empty() && lacks_nothing(bundle) && bundle.iter().all(is_current))
    }
}

fn holds(bundle: &[Anchor], certificate: &Bytes) -> bool {
    bundle.iter().any(|anchor| anchor.certificate == certificate)
}
