# Measured on istio/istio at 56df41f63e51.
pattern: istiod
chart: istiod
version: "1.30.3"
repositories: [https://istio-release.storage.googleapis.com/charts, oci://registry.istio.io/release/charts, oci://gcr.io/istio-release/charts]
namespace: istio-system
renders:
  - release: istiod
    tiers: [freeze]
    unstable: &default
      ValidatingWebhookConfiguration/istio-validator-istio-system: [/webhooks/*/failurePolicy]
  - release: prod
    tiers: [freeze]
    unstable: *default
    resources:
      ClusterRole: [istiod-clusterrole-istio-system, istiod-gateway-controller-istio-system,
        istio-reader-clusterrole-istio-system]
      ClusterRoleBinding: [istiod-clusterrole-istio-system, istiod-gateway-controller-istio-system,
        istio-reader-clusterrole-istio-system]
      ConfigMap: [values, istio, istio-sidecar-injector]
      Deployment: [istiod]
      HorizontalPodAutoscaler: [istiod]
      MutatingWebhookConfiguration: [istio-sidecar-injector]
      Role: [istiod]
      RoleBinding: [istiod]
      Service: [istiod]
      ServiceAccount: [istiod]
      ValidatingWebhookConfiguration: [istio-validator-istio-system]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {revision: canary}
    tiers: [freeze]
    unstable:
      ValidatingWebhookConfiguration/istio-validator-canary-istio-system: [/webhooks/*/failurePolicy]
  - release: prod
    values: {base: {validationFailurePolicy: Fail}}
