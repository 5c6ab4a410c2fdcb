# Measured on grafana-community/helm-charts at 3386a1156177.
pattern: grafana
chart: grafana
version: "12.11.1"
repositories: [https://grafana-community.github.io/helm-charts, oci://ghcr.io/grafana-community/helm-charts, https://grafana.github.io/helm-charts]
namespace: ns1
configurationChecksums: [checksum/secret]
renders:
  - release: grafana
    tiers: [protect]
    unstable:
      Secret/grafana: [/data/admin-password]
      Deployment/grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    tiers: [protect]
    unstable: &release-unrelated
      Secret/prod-grafana: [/data/admin-password]
      Deployment/prod-grafana: [/spec/template/metadata/annotations/checksum~1secret]
    resources:
      ClusterRole: [prod-grafana-clusterrole]
      ClusterRoleBinding: [prod-grafana-clusterrolebinding]
      ConfigMap: [prod-grafana]
      Deployment: [prod-grafana]
      Secret: [prod-grafana]
      Service: [prod-grafana]
      ServiceAccount: [prod-grafana]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [protect]
    unstable:
      Secret/fn: [/data/admin-password]
      Deployment/fn: [/spec/template/metadata/annotations/checksum~1secret]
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
    values: {admin: {existingSecret: s}}
  - release: prod
    values: {adminPassword: placeholder}
  - release: prod
    values: {useStatefulSet: true, persistence: {enabled: true}}
    tiers: [protect]
    unstable:
      Secret/prod-grafana: [/data/admin-password]
      StatefulSet/prod-grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {imageRenderer: {enabled: true}}
    tiers: [protect]
    unstable:
      Secret/prod-grafana: [/data/admin-password]
      Secret/prod-grafana-image-renderer: [/data/token]
      Deployment/prod-grafana: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {imageRenderer: {enabled: true}, adminPassword: placeholder}
    tiers: [freeze]
    unstable:
      Secret/prod-grafana-image-renderer: [/data/token]
