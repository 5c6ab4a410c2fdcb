# Measured on cowboysysop/charts at a6488f38c2ee.
pattern: vpa-cowboysysop
chart: vertical-pod-autoscaler
version: "11.1.1"
repositories: [https://cowboysysop.github.io/charts/, oci://ghcr.io/cowboysysop/charts]
namespace: ns1
days: 365
renders:
  - release: vertical-pod-autoscaler
    tiers: [freeze]
    unstable:
      Secret/vertical-pod-autoscaler-admission-controller-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Deployment/vertical-pod-autoscaler-admission-controller: [/spec/template/metadata/annotations/checksum~1tls-secret]
  - release: prod
    tiers: [freeze]
    unstable: &release-unrelated
      Secret/prod-vertical-pod-autoscaler-admission-controller-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Deployment/prod-vertical-pod-autoscaler-admission-controller: [/spec/template/metadata/annotations/checksum~1tls-secret]
    resources:
      ClusterRole: [prod-vertical-pod-autoscaler-admission-controller, prod-vertical-pod-autoscaler-recommender,
        prod-vertical-pod-autoscaler-updater, prod-vertical-pod-autoscaler-crds]
      ClusterRoleBinding: [prod-vertical-pod-autoscaler-admission-controller,
        prod-vertical-pod-autoscaler-recommender, prod-vertical-pod-autoscaler-updater,
        prod-vertical-pod-autoscaler-crds]
      ConfigMap: [prod-vertical-pod-autoscaler-crds]
      Deployment: [prod-vertical-pod-autoscaler-admission-controller, prod-vertical-pod-autoscaler-recommender,
        prod-vertical-pod-autoscaler-updater]
      Job: [prod-vertical-pod-autoscaler-crds]
      Secret: [prod-vertical-pod-autoscaler-admission-controller-tls]
      Service: [prod-vertical-pod-autoscaler-admission-controller-metrics, vpa-webhook,
        prod-vertical-pod-autoscaler-recommender-metrics, prod-vertical-pod-autoscaler-updater-metrics]
      ServiceAccount: [prod-vertical-pod-autoscaler-admission-controller, prod-vertical-pod-autoscaler-recommender,
        prod-vertical-pod-autoscaler-updater, prod-vertical-pod-autoscaler-crds]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      Secret/fn-admission-controller-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Deployment/fn-admission-controller: [/spec/template/metadata/annotations/checksum~1tls-secret]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [freeze]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-vertical-p: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      # All three Deployments get this name. The admission controller's has the checksum.
      Deployment/team-payments-production-eu-west-1-platform-services-vertical-p: [/spec/template/metadata/annotations/checksum~1tls-secret]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [freeze]
    unstable: *release-unrelated
  - release: prod
    values: {admissionController: {tls: {existingSecret: s}}}
  - release: prod
    values: {admissionController: {tls: {caCert: placeholder, cert: placeholder, key: placeholder}}}
  - release: prod
    values: {admissionController: {enabled: false}}
