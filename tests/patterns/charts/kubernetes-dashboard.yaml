# Measured on kubernetes/dashboard at 2f3f7b01a3e2.
pattern: kubernetes-dashboard
chart: kubernetes-dashboard
version: "7.13.0"
repositories: [https://kubernetes.github.io/dashboard/]
namespace: ns1
renders:
  - release: kubernetes-dashboard
    tiers: [freeze]
    unstable:
      Secret/kubernetes-dashboard-csrf: [/data/private.key]
      Deployment/kubernetes-dashboard-api: [/spec/template/metadata/annotations/checksum~1config]
      Deployment/kubernetes-dashboard-auth: [/spec/template/metadata/annotations/checksum~1config]
  - release: prod
    tiers: [freeze]
    unstable: &release-unrelated
      Secret/prod-kubernetes-dashboard-csrf: [/data/private.key]
      Deployment/prod-kubernetes-dashboard-api: [/spec/template/metadata/annotations/checksum~1config]
      Deployment/prod-kubernetes-dashboard-auth: [/spec/template/metadata/annotations/checksum~1config]
    resources:
      ClusterRole: [prod-kubernetes-dashboard-metrics-scraper]
      ClusterRoleBinding: [prod-kubernetes-dashboard-metrics-scraper]
      ConfigMap: [kong-dbless-config, prod-kubernetes-dashboard-web-settings]
      Deployment: [prod-kubernetes-dashboard-api, prod-kubernetes-dashboard-auth,
        prod-kubernetes-dashboard-metrics-scraper, prod-kubernetes-dashboard-web]
      Role: [prod-kubernetes-dashboard-api, prod-kubernetes-dashboard-web]
      RoleBinding: [prod-kubernetes-dashboard-api, prod-kubernetes-dashboard-web]
      Secret: [prod-kubernetes-dashboard-csrf]
      Service: [prod-kubernetes-dashboard-api, prod-kubernetes-dashboard-auth,
        prod-kubernetes-dashboard-metrics-scraper, prod-kubernetes-dashboard-web]
      ServiceAccount: [prod-kubernetes-dashboard-api, prod-kubernetes-dashboard-metrics-scraper,
        prod-kubernetes-dashboard-web]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      Secret/fn-csrf: [/data/private.key]
      Deployment/fn-api: [/spec/template/metadata/annotations/checksum~1config]
      Deployment/fn-auth: [/spec/template/metadata/annotations/checksum~1config]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [freeze]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-kubernetes-csrf: [/data/private.key]
      Deployment/team-payments-production-eu-west-1-platform-services-kubernetes-api: [/spec/template/metadata/annotations/checksum~1config]
      Deployment/team-payments-production-eu-west-1-platform-services-kubernetes-auth: [/spec/template/metadata/annotations/checksum~1config]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [freeze]
    unstable: *release-unrelated
  - release: prod
    values: {app: {security: {csrfKey: placeholder}}}
