id: istio-base
summary: Istio's default validating webhook is rendered with failurePolicy Ignore, and istiod changes it to Fail.
remedy: Set base.validationFailurePolicy to Fail.
chart: base
repositories:
  - https://istio-release.storage.googleapis.com/charts
  - oci://registry.istio.io/release/charts
  - oci://gcr.io/istio-release/charts
tier: freeze
defaults:
  defaultRevision: default
signature: [ValidatingWebhookConfiguration/istiod-default-validator]
parts:
  - holds: runtime
    when: [defaultRevision]
    unless: [base.validationFailurePolicy, base.validationCABundle]
    resources:
      - kind: ValidatingWebhookConfiguration
        name: istiod-default-validator
        jq: [".webhooks[]?.failurePolicy"]
        entries: 1
