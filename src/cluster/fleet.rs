//! What we remember about each object between watch events, and which Applications are due a visit.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::argo::{Kind, ResourceId};
use crate::review::loops::LoopWatch;
use crate::review::mutation::record::Applied;
use crate::rules::Severity;

/// A namespace and a name.
pub type Name = (String, String);

#[derive(Default)]
pub struct Fleet {
    pub objects: BTreeMap<(Kind, Name), Tracked>,
    /// The few Applications with a known chart or a loop.
    pub charts: BTreeMap<Name, Charted>,
    visits: BTreeSet<(Timestamp, Name)>,
}

/// There is one of these for every object, so it stays small.
#[derive(Default)]
pub struct Tracked {
    /// The full list that last included it.
    pub listing: u32,
    pub findings: Box<[(&'static str, Severity)]>,
    /// Fingerprints of the notices that have been posted and still hold.
    pub posted: Box<[u64]>,
    pub loops: LoopWatch,
}

#[derive(Default)]
pub struct Charted {
    pub patterns: Vec<Applied>,
    pub looping: Vec<ResourceId>,
    pub expires: Option<Timestamp>,
    /// Its parent or ApplicationSet, which decides what may be added.
    pub manager: Option<Name>,
    /// A fingerprint of the state that the last visit was scheduled for.
    pub visited_for: u64,
    pub failures: u32,
    pub due: Option<Timestamp>,
}

impl Charted {
    /// Losing a race, or starting before the Service routes to us, is normal.
    pub fn keeps_failing(&self) -> bool {
        self.failures > 3
    }
}

impl Fleet {
    pub fn forget(&mut self, kind: Kind, name: &Name) {
        self.objects.remove(&(kind, name.clone()));
        if kind == Kind::Application {
            self.forget_chart(name);
        }
    }

    pub fn forget_chart(&mut self, name: &Name) {
        if let Some(due) = self.charts.remove(name).and_then(|charted| charted.due) {
            self.visits.remove(&(due, name.clone()));
        }
    }

    /// An earlier visit that is already planned stands.
    pub fn schedule(&mut self, name: &Name, at: Timestamp) {
        let Some(charted) =
            self.charts.get_mut(name).filter(|charted| charted.due.is_none_or(|due| at < due))
        else {
            return;
        };
        if let Some(later) = charted.due.replace(at) {
            self.visits.remove(&(later, name.clone()));
        }
        self.visits.insert((at, name.clone()));
    }

    pub fn schedule_children_of(&mut self, manager: &Name, at: Timestamp) {
        let children = self.charts.iter().filter(|(_, charted)| charted.manager.as_ref() == Some(manager));
        for child in children.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.schedule(&child, at);
        }
    }

    /// The Application to visit now, or else the time of the next visit.
    pub fn next_visit(&mut self, now: Timestamp) -> Result<Name, Option<Timestamp>> {
        let next = self.visits.first().map(|(at, _)| *at);
        let due = next.filter(|at| *at <= now).and_then(|_| self.visits.pop_first());
        let (_, name) = due.ok_or(next)?;
        self.charts.entry(name.clone()).and_modify(|charted| charted.due = None);
        Ok(name)
    }
}
