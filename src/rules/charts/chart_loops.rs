use crate::argo::sync_options::RESPECT;
use crate::review::mutation::{shortfalls, wording};
use crate::rules::{App, Check, Findings, Rule, Severity};

pub static RULE: Rule = Rule {
    id: "chart-loops",
    default: Severity::Warn,
    summary: "A known chart renders differently every time, and nothing deals with it",
    explanation: "\
Argo CD renders charts without `lookup`, so a chart that generates a certificate or a password generates a new \
one on every render. The app goes OutOfSync, syncs, restarts its pods, and does it again.

The webhook adds the missing `ignoreDifferences` rules where that is safe, and then this rule is silent. It \
reports what is left: a manifest in a file, a list that a parent declares in Git, an app under RollingSync, or a \
chart whose fields cannot be ignored safely. The message gives the exact rules, which `syncguard check --fix` \
writes for you, and the values that remove the cause.

The annotation `syncguard.dev/patterns: none` switches patterns off for one Application.",
    bad: "\
kind: Application
metadata: {name: linkerd}
spec:
  source:
    repoURL: https://helm.linkerd.io/edge
    chart: linkerd-control-plane
    targetRevision: 2026.8.3
",
    good: "\
kind: Application
metadata: {name: linkerd}
spec:
  source:
    repoURL: https://helm.linkerd.io/edge
    chart: linkerd-control-plane
    targetRevision: 2026.8.3
    helm:
      valuesObject:
        disableHeartBeat: true
        proxyInjector: {externalSecret: true, injectCaFrom: linkerd/proxy-injector}
        profileValidator: {externalSecret: true, injectCaFrom: linkerd/sp-validator}
        policyValidator: {externalSecret: true, injectCaFrom: linkerd/policy-validator}
",
    checks: &[Check::App(check)],
};

fn check(app: &App, findings: &mut Findings) {
    // What a patch or a generator supplies may hold the rules, or the values that end the loop.
    if app.partial {
        return;
    }
    for outcome in shortfalls(app) {
        // The webhook fixes each generated Application, except under RollingSync.
        if app.set.is_some_and(|set| !set.spec.rolls_out_in_steps()) && outcome.tier.is_ok() {
            continue;
        }
        let (problem, fix) =
            wording::shortfall(&outcome, app.spec.has_option(RESPECT), &app.context.policy.catalogue);
        findings.add(super::sources_path(app), outcome.matched.pattern, problem, fix);
    }
}
