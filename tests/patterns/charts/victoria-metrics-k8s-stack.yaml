# Measured on VictoriaMetrics/helm-charts at 5823471ac22e.
pattern: victoria-metrics-k8s-stack
chart: victoria-metrics-k8s-stack
version: "0.91.2"
repositories: [https://victoriametrics.github.io/helm-charts/, oci://ghcr.io/victoriametrics/helm-charts]
namespace: ns1
days: 3650
configurationChecksums: [checksum/secret]
renders:
  - release: victoria-metrics-k8s-stack
    tiers: [quiet, protect]
    unstable:
      Secret/victoria-metrics-k8s-stack-grafana: [/data/admin-password]
      Secret/victoria-metrics-k8s-stack-victoria-metrics-operator-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/victoria-metrics-k8s-stack-victoria-metrics-operator-admission: [/webhooks/*/clientConfig/caBundle]
      Deployment/victoria-metrics-k8s-stack-grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    tiers: [quiet, protect]
    unstable: &release-unrelated
      Secret/prod-grafana: [/data/admin-password]
      Secret/prod-victoria-metrics-operator-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/prod-victoria-metrics-operator-admission: [/webhooks/*/clientConfig/caBundle]
      Deployment/prod-grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [quiet, protect]
    unstable: *release-unrelated
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [quiet, protect]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-grafana: [/data/admin-password]
      Secret/team-payments-production-eu-west-1-platform-services-victoria-m-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/team-payments-production-eu-west-1-platform-services-victoria-m-admission: [/webhooks/*/clientConfig/caBundle]
      Deployment/team-payments-production-eu-west-1-platform-services-grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [quiet, protect]
    unstable: *release-unrelated
  - release: prod
    values: {victoria-metrics-operator: {admissionWebhooks: {certManager: {enabled: true}}}, grafana: {admin: {existingSecret: s}}}
  - release: prod
    values: {global: {fullnameOverride: gfn}}
    tiers: [quiet, protect]
    unstable:
      Secret/gfn-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/prod-grafana: [/data/admin-password]
      ValidatingWebhookConfiguration/gfn-admission: [/webhooks/*/clientConfig/caBundle]
      Deployment/prod-grafana: [/spec/template/metadata/annotations/checksum~1secret]
