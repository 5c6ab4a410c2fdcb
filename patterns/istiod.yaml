id: istiod
summary: istiod's validating webhook is rendered with failurePolicy Ignore, and istiod changes it to Fail.
remedy: Set base.validationFailurePolicy to Fail.
chart: istiod
repositories:
  - https://istio-release.storage.googleapis.com/charts
  - oci://registry.istio.io/release/charts
  - oci://gcr.io/istio-release/charts
anyRepository: true
tier: freeze
defaults:
  global.configValidation: true
names:
  revision: ["-{.revision}", ""]
  istioNamespace: ["{.global.istioNamespace}", istio-system]
signature:
  - Deployment/istiod{revision}
  - ValidatingWebhookConfiguration/istio-validator{revision}-{istioNamespace}
parts:
  - holds: runtime
    when: [global.configValidation]
    unless: [base.validationFailurePolicy, base.validationCABundle]
    resources:
      - kind: ValidatingWebhookConfiguration
        name: istio-validator{revision}-{istioNamespace}
        jq: [".webhooks[]?.failurePolicy"]
        entries: 1
