//! Compares the ignore rules that an Application already has with the fields that a pattern needs.

use crate::argo::ignore::IgnorePath;
use crate::argo::{AppSpec, IgnoreRule, ResourceId, Settings};
use crate::patterns::{Holds, Target};
use crate::review::Context;

/// An Application's own ignore rules and the global ones.
pub struct Coverage<'a> {
    own: Vec<&'a IgnoreRule>,
    settings: &'a Settings,
    namespace: &'a str,
    /// What the Application deploys, once Argo CD has said.
    resources: Option<&'a [ResourceId]>,
}

impl<'a> Coverage<'a> {
    pub fn of_whole_spec(
        spec: &'a AppSpec,
        resources: Option<&'a [ResourceId]>,
        context: Context<'a>,
    ) -> Self {
        let (own, settings) = (spec.ignore_rules().iter().collect(), &context.facts.settings);
        Self { own, settings, namespace: spec.destination_namespace(), resources }
    }

    /// Leaves out the rules that we added.
    pub fn without(mut self, added: &[IgnoreRule]) -> Self {
        self.own.retain(|rule| !added.contains(rule));
        self
    }

    /// A rule for the fields of `target` that nothing ignores yet.
    pub fn missing(&self, target: &Target) -> Option<IgnoreRule> {
        let resource = self.locate(target);
        let rules = self.own.iter().copied().chain(self.global());
        let ignored: Vec<_> =
            rules.filter(|rule| rule.selects(&resource)).flat_map(IgnoreRule::paths).collect();
        let covered = |path: &IgnorePath| ignored.iter().any(|ignored| ignored.covers(path));
        let each_entry_covered = |jq: &str| {
            let entry_covered =
                |index| covered(&IgnorePath::jq(&jq.replacen("[]", &format!("[{index}]"), 1)));
            target.entries.is_some_and(|entries| (0..entries).all(entry_covered))
        };
        let mut rule = IgnoreRule {
            group: target.group.clone(),
            kind: target.kind.clone(),
            name: target.name.clone(),
            json_pointers: target.pointers.clone(),
            jq_path_expressions: target.jq.clone(),
            ..IgnoreRule::default()
        };
        rule.json_pointers.retain(|pointer| !covered(&IgnorePath::pointer(pointer)));
        rule.jq_path_expressions.retain(|jq| !covered(&IgnorePath::jq(jq)) && !each_entry_covered(jq));
        (!rule.json_pointers.is_empty() || !rule.jq_path_expressions.is_empty()).then_some(rule)
    }

    /// A rule that may ignore something beyond `targets`. Respect acts on every rule, so adding it would
    /// make this one swallow changes from Git.
    pub fn rule_beyond(&self, targets: &[&Target]) -> Option<&IgnoreRule> {
        // A user's rule is there for a reason even while it matches nothing; a global one often is not.
        let relevant =
            |rule: &&IgnoreRule| self.resources.is_none_or(|all| all.iter().any(|id| rule.selects(id)));
        let own = self.own.iter().copied().filter(|rule| could_select_something(rule));
        own.chain(self.global().filter(relevant)).find(|rule| !self.stays_within(rule, targets))
    }

    /// A rule that ignores other fields of one of the resources in `targets`.
    pub fn rule_sharing_a_resource(&self, targets: &[&Target]) -> Option<&IgnoreRule> {
        self.own.iter().copied().chain(self.global()).find(|rule| {
            let mut resources = targets.iter().map(|target| self.locate(target));
            resources
                .any(|resource| rule.selects(&resource) && !stays_within_resource(rule, &resource, targets))
        })
    }

    fn global(&self) -> impl Iterator<Item = &IgnoreRule> {
        self.settings.global_rules.iter().map(|global| &global.rule)
    }

    fn locate(&self, target: &Target) -> ResourceId {
        self.resources.into_iter().flatten().find(|id| target.is(id)).cloned().unwrap_or_else(|| ResourceId {
            group: target.group.clone(),
            kind: target.kind.clone(),
            namespace: if is_cluster_scoped(&target.group) { "" } else { self.namespace }.to_owned(),
            name: target.name.clone(),
        })
    }

    fn stays_within(&self, rule: &IgnoreRule, targets: &[&Target]) -> bool {
        if rule.managed_fields_managers.is_empty() && rule.paths().all(|path| path.is_bookkeeping()) {
            return true;
        }
        let named;
        let selected: Vec<&ResourceId> = if rule.name.is_empty() {
            self.resources.into_iter().flatten().filter(|id| rule.selects(id)).collect()
        } else {
            let target = targets
                .iter()
                .find(|target| target.name == rule.name && rule.selects_kind(&target.group, &target.kind));
            named = target.map(|target| self.locate(target));
            named.iter().collect()
        };
        !selected.is_empty() && selected.iter().all(|resource| stays_within_resource(rule, resource, targets))
    }
}

fn stays_within_resource(rule: &IgnoreRule, resource: &ResourceId, targets: &[&Target]) -> bool {
    let mut needed = Vec::new();
    for target in targets.iter().filter(|target| target.is(resource)) {
        needed.extend(target.pointers.iter().map(|pointer| IgnorePath::pointer(pointer)));
        needed.extend(target.jq.iter().map(|jq| IgnorePath::jq(jq)));
        // People ignore all of a TLS Secret, which holds nothing else.
        if target.is_secret() && target.holds == Holds::Certificate {
            needed.extend(["/data", "/stringData"].map(IgnorePath::pointer));
        }
    }
    rule.managed_fields_managers.is_empty()
        && rule.paths().all(|path| path.is_bookkeeping() || needed.iter().any(|needed| needed.covers(&path)))
}

fn could_select_something(rule: &IgnoreRule) -> bool {
    !rule.group.contains([' ', '/']) && !rule.name.contains('*')
}

fn is_cluster_scoped(group: &str) -> bool {
    matches!(group, "admissionregistration.k8s.io" | "apiregistration.k8s.io" | "apiextensions.k8s.io")
}
