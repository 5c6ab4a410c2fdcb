# Measured on bitnami/charts at 5165628ae066.
pattern: bitnami-mysql
chart: mysql
version: "14.0.5"
repositories: [oci://registry-1.docker.io/bitnamicharts, https://charts.bitnami.com/bitnami]
namespace: ns1
renders:
  - release: mysql
    tiers: [freeze]
    unstable:
      Secret/mysql: [/data/mysql-password, /data/mysql-root-password]
  - release: prod
    tiers: [freeze]
    unstable: &release-unrelated
      Secret/prod-mysql: [/data/mysql-password, /data/mysql-root-password]
    resources:
      ConfigMap: [prod-mysql]
      NetworkPolicy: [prod-mysql]
      PodDisruptionBudget: [prod-mysql]
      Secret: [prod-mysql]
      Service: [prod-mysql-headless, prod-mysql]
      ServiceAccount: [prod-mysql]
      StatefulSet: [prod-mysql]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      Secret/fn: [/data/mysql-password, /data/mysql-root-password]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [freeze]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-mysql: [/data/mysql-password, /data/mysql-root-password]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [freeze]
    unstable: *release-unrelated
  - release: prod
    values: {auth: {existingSecret: s}}
  - release: prod
    values: {auth: {rootPassword: placeholder}}
    tiers: [freeze]
    unstable:
      Secret/prod-mysql: [/data/mysql-password]
  - release: prod
    values: {auth: {rootPassword: placeholder, password: placeholder}}
  - release: prod
    values: {architecture: replication}
    tiers: [freeze]
    unstable:
      Secret/prod-mysql: [/data/mysql-password, /data/mysql-replication-password, /data/mysql-root-password]
