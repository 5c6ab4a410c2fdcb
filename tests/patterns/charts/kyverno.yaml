# Measured on kyverno/kyverno at ee97ce09538b.
pattern: kyverno
chart: kyverno
version: "3.9.0"
repositories: [https://kyverno.github.io/kyverno/, oci://ghcr.io/kyverno/charts]
namespace: ns1
days: 1024
renders:
  - {release: kyverno}
  - release: kyverno
    values: {admissionController: {createSelfSignedCert: true}, cleanupController: {createSelfSignedCert: true}}
    tiers: [freeze]
    unstable:
      Secret/kyverno-cleanup-controller.ns1.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/kyverno-cleanup-controller.ns1.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
      Secret/kyverno-svc.ns1.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/kyverno-svc.ns1.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
  - release: prod
    values: {admissionController: {createSelfSignedCert: true}, cleanupController: {createSelfSignedCert: true}}
    tiers: [freeze]
    unstable: &release-unrelated
      Secret/kyverno-cleanup-controller.ns1.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/kyverno-cleanup-controller.ns1.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
      Secret/prod-kyverno-svc.ns1.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/prod-kyverno-svc.ns1.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
    resources:
      ClusterRole: ["prod-kyverno:admission-controller", "prod-kyverno:admission-controller:core",
        "prod-kyverno:background-controller", "prod-kyverno:background-controller:core",
        "prod-kyverno:cleanup-controller", "prod-kyverno:cleanup-controller:core", "prod-kyverno:rbac:admin:policies",
        "prod-kyverno:rbac:view:policies", "prod-kyverno:rbac:admin:policyreports",
        "prod-kyverno:rbac:view:policyreports", "prod-kyverno:rbac:admin:reports", "prod-kyverno:rbac:view:reports",
        "prod-kyverno:rbac:admin:updaterequests", "prod-kyverno:rbac:view:updaterequests",
        "prod-kyverno:reports-controller", "prod-kyverno:reports-controller:core", "prod-kyverno:migrate-resources"]
      ClusterRoleBinding: ["prod-kyverno:admission-controller", "prod-kyverno:admission-controller:view",
        "prod-kyverno:background-controller", "prod-kyverno:background-controller:view",
        "prod-kyverno:cleanup-controller", "prod-kyverno:reports-controller", "prod-kyverno:reports-controller:view",
        "prod-kyverno:migrate-resources"]
      ConfigMap: [prod-kyverno, prod-kyverno-metrics]
      Deployment: [kyverno-admission-controller, kyverno-background-controller, kyverno-cleanup-controller,
        kyverno-reports-controller]
      Job: [prod-kyverno-migrate-resources, prod-kyverno-rm-webhooks, prod-kyverno-scale-to-zero]
      Role: ["prod-kyverno:admission-controller", "prod-kyverno:background-controller",
        "prod-kyverno:cleanup-controller", "prod-kyverno:reports-controller"]
      RoleBinding: ["prod-kyverno:admission-controller", "prod-kyverno:background-controller",
        "prod-kyverno:cleanup-controller", "prod-kyverno:reports-controller"]
      Secret: [prod-kyverno-svc.ns1.svc.kyverno-tls-ca, prod-kyverno-svc.ns1.svc.kyverno-tls-pair,
        kyverno-cleanup-controller.ns1.svc.kyverno-tls-ca, kyverno-cleanup-controller.ns1.svc.kyverno-tls-pair]
      Service: [prod-kyverno-svc, prod-kyverno-svc-metrics, kyverno-background-controller-metrics,
        kyverno-cleanup-controller, kyverno-cleanup-controller-metrics, kyverno-reports-controller-metrics]
      ServiceAccount: [kyverno-admission-controller, kyverno-background-controller, kyverno-cleanup-controller,
        kyverno-reports-controller, prod-kyverno-migrate-resources]
  - release: prod
    values: {admissionController: {createSelfSignedCert: true}, cleanupController: {createSelfSignedCert: true}, fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      Secret/fn-svc.ns1.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/fn-svc.ns1.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
      Secret/kyverno-cleanup-controller.ns1.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/kyverno-cleanup-controller.ns1.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
  - release: team-payments-production-eu-west-1-platform-services
    values: {admissionController: {createSelfSignedCert: true}, cleanupController: {createSelfSignedCert: true}}
    tiers: [freeze]
    unstable:
      Secret/kyverno-cleanup-controller.ns1.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/kyverno-cleanup-controller.ns1.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
      Secret/team-payments-production-eu-west-1-platform-services-kyverno-sv.ns1.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/team-payments-production-eu-west-1-platform-services-kyverno-sv.ns1.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
  - release: prod
    values: {admissionController: {createSelfSignedCert: true}, cleanupController: {createSelfSignedCert: true}, namespaceOverride: other}
    tiers: [freeze]
    unstable:
      Secret/kyverno-cleanup-controller.other.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/kyverno-cleanup-controller.other.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
      Secret/prod-kyverno-svc.other.svc.kyverno-tls-ca: [/data/tls.crt, /data/tls.key]
      Secret/prod-kyverno-svc.other.svc.kyverno-tls-pair: [/data/tls.crt, /data/tls.key]
  - release: prod
    values: {admissionController: {createSelfSignedCert: true}, cleanupController: {createSelfSignedCert: true}}
    tiers: [freeze]
    unstable: *release-unrelated
