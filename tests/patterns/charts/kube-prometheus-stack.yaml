# Measured on prometheus-community/helm-charts at cf408a290aec.
pattern: kube-prometheus-stack
chart: kube-prometheus-stack
version: "88.5.3"
repositories: [https://prometheus-community.github.io/helm-charts, oci://ghcr.io/prometheus-community/charts]
namespace: ns1
configurationChecksums: [checksum/secret]
renders:
  - release: kube-prometheus-stack
    tiers: [protect]
    unstable:
      Secret/kube-prometheus-stack-grafana: [/data/admin-password]
      Deployment/kube-prometheus-stack-grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    tiers: [protect]
    unstable: &release-unrelated
      Secret/prod-grafana: [/data/admin-password]
      Deployment/prod-grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [protect]
    unstable: *release-unrelated
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [protect]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-grafana: [/data/admin-password]
      Deployment/team-payments-production-eu-west-1-platform-services-grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [protect]
    unstable: *release-unrelated
  - release: prod
    values: {grafana: {admin: {existingSecret: s}}}
  - release: prod
    values: {grafana: {adminPassword: placeholder}}
  - release: prod
    values: {grafana: {enabled: false}}
  - release: prod
    values: {grafana: {fullnameOverride: fn}}
    tiers: [protect]
    unstable:
      Secret/fn: [/data/admin-password]
      Deployment/fn: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {prometheusOperator: {admissionWebhooks: {certManager: {enabled: true}}}, grafana: {enabled: false}}
