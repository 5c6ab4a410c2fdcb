//! Recognises charts by the names in an Application's status, where its spec hides them.

use std::collections::BTreeSet;

use super::format::{Part, Pattern, Resource};
use super::name::Bindings;
use super::resolve::INDEX;
use super::signature::Inventory;
use super::targets::{Gathered, target};
use super::{Catalogue, Evidence, Match, Target};
use crate::argo::ResourceId;

impl Catalogue {
    /// The parts of known charts that `looping` proves to be generated.
    pub fn recognise(&self, resources: &[ResourceId], looping: &[ResourceId]) -> Vec<Match> {
        if looping.is_empty() {
            return Vec::new();
        }
        let looping = looping.iter().collect();
        self.observe(resources, Some(&looping))
    }

    /// Every part that known charts may generate among `resources`, whatever the tier allows.
    pub fn expected(&self, resources: &[ResourceId]) -> Vec<Match> {
        self.observe(resources, None)
    }

    fn observe(&self, resources: &[ResourceId], looping: Option<&BTreeSet<&ResourceId>>) -> Vec<Match> {
        let inventory = Inventory::new(resources);
        let mut matches = Vec::new();
        for pattern in self.iter() {
            for bindings in inventory.installations(&pattern.signature) {
                let named_so = |word: &String| bindings.values().any(|name| name.contains(word));
                if pattern.name_contains.as_ref().is_none_or(named_so) {
                    matches.extend(
                        Installation { pattern, inventory: &inventory, bindings, looping }.to_match(),
                    );
                }
            }
        }
        // A name can fit a signature in more than one way.
        matches.dedup();
        matches
    }
}

struct Installation<'a, 'b> {
    pattern: &'a Pattern,
    inventory: &'b Inventory<'a>,
    bindings: Bindings<'a>,
    /// `None` asks for no proof.
    looping: Option<&'b BTreeSet<&'b ResourceId>>,
}

impl<'a> Installation<'a, '_> {
    fn to_match(&self) -> Option<Match> {
        let mut gathered = Gathered::default();
        for part in &self.pattern.parts {
            gathered.add(self.pattern, part, self.targets_of(part));
        }
        match self.looping {
            Some(_) => gathered.into_match(&self.pattern.id, Evidence::Observed),
            None => gathered.into_whole_match(&self.pattern.id, self.pattern.tier, Evidence::Observed),
        }
    }

    fn targets_of(&self, part: &'a Part) -> Vec<Target> {
        let present: Vec<(&Resource, &str)> =
            part.resources.iter().filter_map(|resource| Some((resource, self.name_of(resource)?))).collect();
        let loops = |(resource, name): &(&Resource, &str)| self.loops(resource, name);
        let is_origin = |(resource, _): &(&Resource, &str)| part.originates_in(resource);
        let proven = match self.looping.is_some() && part.has_hook() {
            // A hook is never OutOfSync: what is derived from it is.
            true => present.iter().any(loops) && !present.iter().any(|found| found.0.hook && loops(found)),
            false => present.iter().any(|found| is_origin(found) && loops(found)),
        };
        let included = present.iter().filter(|found| proven && (!is_origin(found) || loops(found)));
        let to_target = |(resource, name): &(&Resource, &str)| {
            // Only the values say how many numbered keys there are.
            let keys: Vec<_> = resource.keys.iter().filter(|key| !key.contains(INDEX)).cloned().collect();
            target(part, resource, (*name).to_owned(), &keys)
        };
        included.map(to_target).collect()
    }

    /// `None` also when a placeholder that the signature left open fits several names.
    fn name_of(&self, resource: &'a Resource) -> Option<&'a str> {
        let found = self.inventory.find(&resource.kind, &resource.name, &self.bindings);
        let (name, _) = found.first()?;
        let in_group =
            self.inventory.namesakes(&resource.kind, name).iter().any(|id| id.group == resource.group());
        (in_group && found.iter().all(|(other, _)| other == name)).then_some(name)
    }

    /// A rule names no namespace, so it is safe only if the resource loops in all of them.
    fn loops(&self, resource: &Resource, name: &str) -> bool {
        let namesakes = self.inventory.namesakes(&resource.kind, name).iter();
        let mut namesakes = namesakes.filter(|id| id.group == resource.group());
        self.looping.is_none_or(|looping| namesakes.all(|id| looping.contains(*id)))
    }
}
