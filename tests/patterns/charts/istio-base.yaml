# Measured on istio/istio at 56df41f63e51.
pattern: istio-base
chart: base
version: "1.30.3"
repositories: [https://istio-release.storage.googleapis.com/charts, oci://registry.istio.io/release/charts, oci://gcr.io/istio-release/charts]
namespace: istio-system
renders:
  - release: base
    tiers: [freeze]
    unstable: &default
      ValidatingWebhookConfiguration/istiod-default-validator: [/webhooks/*/failurePolicy]
  - release: prod
    tiers: [freeze]
    unstable: *default
    resources:
      ServiceAccount: [istio-reader-service-account]
      ValidatingWebhookConfiguration: [istiod-default-validator]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {base: {validationFailurePolicy: Fail}}
