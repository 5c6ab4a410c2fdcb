use super::entry::{entries, resources, selector_value};
use crate::argo::sync_options::RESPECT;
use crate::rules::{App, Check, Findings, Rule, Severity};

pub static RULE: Rule = Rule {
    id: "ignore-secret-rewritten",
    default: Severity::Warn,
    summary: "A Secret's data is ignored without RespectIgnoreDifferences=true, so a sync rewrites it unseen",
    explanation: "\
An ignore rule only hides a difference. Without `RespectIgnoreDifferences=true`, a sync still applies what \
was rendered. If a chart generates the value, the password or certificate changes while the Application \
shows Synced, and a partial sync can leave a certificate that no longer matches its CA bundle.

Add the option, or supply the Secret from outside the chart. The option applies to all of the app's ignore \
rules: none of their fields will follow Git any more.

Nothing is wrong if the manifest leaves the keys out and a controller fills them in. The rule is silent for \
Secrets that one of syncguard's patterns covers.",
    bad: application!(
        "
  ignoreDifferences:
    - kind: Secret
      name: shop-db
      jsonPointers:
        - /data/password
"
    ),
    good: application!(
        "
  syncPolicy:
    syncOptions:
      - RespectIgnoreDifferences=true
  ignoreDifferences:
    - kind: Secret
      name: shop-db
      jsonPointers:
        - /data/password
"
    ),
    checks: &[Check::App(check)],
};

fn check(app: &App, findings: &mut Findings) {
    if app.partial
        || app.spec.sync_options().iter().any(|option| option == RESPECT || app.is_templated(option))
    {
        return;
    }
    for entry in
        entries(app).filter(|entry| entry.rule.kind == "Secret" && entry.rule.selects_kind("", "Secret"))
    {
        let Some((index, path)) = entry.paths().find(|(_, path)| {
            path.routes()
                .iter()
                .any(|route| route.starts_with(&["data"]) || route.starts_with(&["stringData"]))
        }) else {
            continue;
        };
        findings.add(
            entry.place_of(index, &path),
            selector_value(entry.rule),
            format!(
                "the data of {} is hidden from the diff, but a sync still overwrites it with what was rendered",
                resources(entry.rule)
            ),
            format!("add {RESPECT} to the sync options, or supply the Secret from outside this app"),
        );
    }
}
