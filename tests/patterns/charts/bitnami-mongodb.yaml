# Measured on bitnami/charts at 5165628ae066.
pattern: bitnami-mongodb
chart: mongodb
version: "17.0.2"
repositories: [oci://registry-1.docker.io/bitnamicharts, https://charts.bitnami.com/bitnami]
namespace: ns1
days: 3650
renders:
  - release: mongodb
    tiers: [freeze]
    unstable:
      Secret/mongodb: [/data/mongodb-root-password]
  - release: prod
    tiers: [freeze]
    unstable: &release-unrelated
      Secret/prod-mongodb: [/data/mongodb-root-password]
    resources:
      ConfigMap: [prod-mongodb-common-scripts]
      Deployment: [prod-mongodb]
      NetworkPolicy: [prod-mongodb]
      PersistentVolumeClaim: [prod-mongodb]
      PodDisruptionBudget: [prod-mongodb]
      Secret: [prod-mongodb]
      Service: [prod-mongodb]
      ServiceAccount: [prod-mongodb]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      Secret/fn: [/data/mongodb-root-password]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [freeze]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-mongodb: [/data/mongodb-root-password]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [freeze]
    unstable: *release-unrelated
  - release: prod
    values: {auth: {existingSecret: s}}
  - release: prod
    values: {auth: {rootPassword: placeholder}}
  - release: prod
    values: {architecture: replicaset, auth: {usernames: [a], databases: [d]}}
    tiers: [freeze]
    unstable:
      Secret/prod-mongodb: [/data/mongodb-passwords, /data/mongodb-replica-set-key, /data/mongodb-root-password]
  - release: prod
    values: {tls: {enabled: true}, auth: {existingSecret: s}}
    tiers: [freeze]
    unstable:
      Secret/prod-mongodb-ca: [/data/mongodb-ca-cert, /data/mongodb-ca-key]
  - release: prod
    values: {global: {namespaceOverride: other}}
    tiers: [freeze]
    unstable: *release-unrelated
