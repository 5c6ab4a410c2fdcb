# Measured on prometheus-community/helm-charts at 2ec74f2c7803.
pattern: kube-prometheus-stack
chart: kube-prometheus-stack
version: "78.5.0"
repositories: [https://prometheus-community.github.io/helm-charts, oci://ghcr.io/prometheus-community/charts]
namespace: ns1
renders:
  - {release: kube-prometheus-stack}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {grafana: {adminPassword: ""}}
    tiers: [protect]
    unstable:
      Secret/prod-grafana: [/data/admin-password]
      Deployment/prod-grafana: [/spec/template/metadata/annotations/checksum~1secret]
