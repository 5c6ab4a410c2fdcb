# Measured on kubernetes-sigs/metrics-server at 5ed5d3a2cf94.
pattern: metrics-server
chart: metrics-server
version: "3.13.1"
repositories: [https://kubernetes-sigs.github.io/metrics-server/]
namespace: ns1
days: 365
renders:
  - {release: metrics-server}
  - release: metrics-server
    values: {tls: {type: helm}}
    tiers: [freeze]
    unstable:
      Secret/metrics-server: [/data/tls.crt, /data/tls.key]
      APIService/v1beta1.metrics.k8s.io: [/spec/caBundle]
  - release: prod
    values: {tls: {type: helm}}
    tiers: [freeze]
    unstable: &release-unrelated
      Secret/prod-metrics-server: [/data/tls.crt, /data/tls.key]
      APIService/v1beta1.metrics.k8s.io: [/spec/caBundle]
    resources:
      APIService: [v1beta1.metrics.k8s.io]
      ClusterRole: ["system:prod-metrics-server-aggregated-reader", "system:prod-metrics-server"]
      ClusterRoleBinding: ["prod-metrics-server:system:auth-delegator", "system:prod-metrics-server"]
      Deployment: [prod-metrics-server]
      RoleBinding: [prod-metrics-server-auth-reader]
      Secret: [prod-metrics-server]
      Service: [prod-metrics-server]
      ServiceAccount: [prod-metrics-server]
  - release: prod
    values: {tls: {type: helm}, fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      Secret/fn: [/data/tls.crt, /data/tls.key]
      APIService/v1beta1.metrics.k8s.io: [/spec/caBundle]
  - release: team-payments-production-eu-west-1-platform-services
    values: {tls: {type: helm}}
    tiers: [freeze]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-metrics-se: [/data/tls.crt, /data/tls.key]
      APIService/v1beta1.metrics.k8s.io: [/spec/caBundle]
  - release: prod
    values: {tls: {type: helm}, namespaceOverride: other}
    tiers: [freeze]
    unstable: *release-unrelated
  - release: prod
    values: {tls: {type: helm}}
    tiers: [freeze]
    unstable: *release-unrelated
  - release: prod
    values: {tls: {type: cert-manager}}
