use std::cell::LazyCell;

use super::entry::{entries, path_value, resources};
use super::whole::IgnoredWhole;
use crate::argo::IgnoreRule;
use crate::argo::ignore::lists::{List, Selection};
use crate::argo::ignore::{IgnorePath, Syntax, pointer, spell};
use crate::argo::sync_options::RESPECT;
use crate::rules::{App, Check, Findings, Rule, Severity};
use crate::text::quoted;

pub static RULE: Rule = Rule {
    id: "respect-freezes-list",
    default: Severity::Deny,
    summary: "With RespectIgnoreDifferences=true, an ignore path inside a list drops Git's changes to that list",
    explanation: "\
With `RespectIgnoreDifferences=true`, a sync copies the ignored fields from the cluster into the manifest. \
When such a field is inside a list that has no merge key, Argo CD copies the whole live list. Edits, \
additions and removals in Git never arrive, and the sync reports success. Server-side apply does not help.

That is every list of a custom resource, and built-in lists such as `tolerations`, `args` and \
`webhooks[].rules`. Built-in lists with a merge key, such as `containers`, `env` and `webhooks`, are safe. \
Ignore rules in `argocd-cm` count too, since they apply to every Application.

Do one of these:

- Remove the path. If it hides a default, write that value in Git, or set the annotation \
`argocd.argoproj.io/compare-options: ServerSideDiff=true`.
- Remove `RespectIgnoreDifferences=true`. The path then only hides the difference, and a sync applies what \
Git says.
- Ignore the whole list, if Git should not manage it.

A list that is already frozen follows Git again at the first sync after the fix. To unstick it at once, \
apply the manifest from Git under Argo CD's name, and then sync:

```sh
kubectl apply --server-side --field-manager=argocd-controller --force-conflicts -f manifest.yaml
```

syncguard does not read the schemas of custom resources, so there it takes `[]` and small numbers for lists. \
Nor does it render the Application. A rule in `argocd-cm` counts if it selects something in \
`status.resources`; where there is no such list yet, as in a new Application or a file, it always counts. \
Where either guess is wrong, exempt the Application. For a map with numeric keys, jq is exact: \
`.spec.ports[\"22\"]`.",
    bad: application!(
        "
  syncPolicy:
    syncOptions:
      - RespectIgnoreDifferences=true
  ignoreDifferences:
    - group: external-secrets.io
      kind: ExternalSecret
      jqPathExpressions:
        - .spec.data[].remoteRef.conversionStrategy
"
    ),
    good: application!(
        "
  ignoreDifferences:
    - group: external-secrets.io
      kind: ExternalSecret
      jqPathExpressions:
        - .spec.data[].remoteRef.conversionStrategy
"
    ),
    checks: &[Check::App(check)],
};

fn check(app: &App, findings: &mut Findings) {
    let Some(option) = app.spec.sync_options().iter().position(|option| option == RESPECT) else { return };
    let globals = &app.context.facts.settings.global_rules;
    let all_rules = app.spec.ignore_rules().iter().chain(globals.iter().map(|global| &global.rule));
    let whole = LazyCell::new(|| IgnoredWhole::new(all_rules));
    let lost = |rule: &IgnoreRule, list: &List| !whole.contains(rule, list.steps);

    // Names are compared exactly, so a rule with a `*` there selects nothing.
    let selects_something = |rule: &IgnoreRule| !rule.name.contains('*') && !rule.namespace.contains('*');
    for entry in entries(app).filter(|entry| entry.has_fixed_kind() && selects_something(entry.rule)) {
        let selection = Selection::of(entry.rule);
        for (index, path) in entry.paths() {
            let Some(list) = frozen(&selection, &path).find(|list| lost(entry.rule, list)) else { continue };
            let problem = format!("{} {}", quoted(path.text), harm(entry.rule, list));
            let fix = format!(
                "remove this path (if it hides a default, write that value in Git), or remove `{RESPECT}`, or \
                 ignore all of {} if Git should not manage it",
                quoted(&spell(list.steps))
            );
            let (place, value) = (entry.place_of(index, &path), path_value(entry.rule, &path));
            findings.add(place, value, problem, fix).doubtful_if(list.doubtful);
        }
    }

    let deployed = LazyCell::new(|| app.status.resource_ids());
    let may_apply =
        |rule: &IgnoreRule| deployed.as_ref().is_none_or(|all| all.iter().any(|id| rule.selects(id)));
    for global in globals {
        let selection = Selection::of(&global.rule);
        for path in global.rule.paths() {
            let list = frozen(&selection, &path).find(|list| lost(&global.rule, list));
            let Some(list) = list.filter(|_| may_apply(&global.rule)) else { continue };
            let key = quoted(&global.key);
            let problem = format!(
                "the key {key} of `argocd-cm` applies to every Application, and its path {} {}",
                quoted(path.text),
                harm(&global.rule, list)
            );
            let fix = format!(
                "remove `{RESPECT}`, or move that path from `argocd-cm` to the Applications that need it; if \
                 this one deploys no such resource, have it exempted from this rule"
            );
            let place = app.path("spec.syncPolicy.syncOptions").index(option);
            let value = format!("argocd-cm {}", path_value(&global.rule, &path));
            findings.add(place, value, problem, fix).doubtful_if(list.doubtful);
        }
    }
}

fn frozen<'r>(selection: &'r Selection, path: &'r IgnorePath) -> impl Iterator<Item = List<'r>> {
    let lists = path.routes().iter().filter_map(|route| selection.frozen(route));
    // A pointer that leads nowhere removes nothing, so nothing is copied back.
    lists.filter(|_| path.syntax == Syntax::Jq || pointer::flaw(path.text).is_none())
}

fn harm(rule: &IgnoreRule, list: List) -> String {
    format!(
        "goes inside {}, {} list with no merge key, in {}, so with `{RESPECT}` each sync puts the whole live \
         list back: what you edit, add or remove there in Git is dropped, and the sync still reports success",
        quoted(&spell(list.steps)),
        if list.doubtful { "which may be a" } else { "a" },
        resources(rule)
    )
}
