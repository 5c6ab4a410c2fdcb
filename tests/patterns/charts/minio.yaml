# Measured on minio/minio at 7aac2a2c5b7c.
pattern: minio
chart: minio
version: "5.4.0"
repositories: [https://charts.min.io/]
namespace: ns1
renders:
  - release: minio
    tiers: [freeze]
    unstable:
      Secret/minio: [/data/rootPassword, /data/rootUser]
      StatefulSet/minio: [/spec/template/metadata/annotations/checksum~1secrets]
  - release: prod
    tiers: [freeze]
    unstable: &release-unrelated
      Secret/prod-minio: [/data/rootPassword, /data/rootUser]
      StatefulSet/prod-minio: [/spec/template/metadata/annotations/checksum~1secrets]
    resources:
      ConfigMap: [prod-minio]
      Job: [prod-minio-post-job]
      Secret: [prod-minio]
      Service: [prod-minio-console, prod-minio, prod-minio-svc]
      ServiceAccount: [minio-sa]
      StatefulSet: [prod-minio]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      Secret/fn: [/data/rootPassword, /data/rootUser]
      StatefulSet/fn: [/spec/template/metadata/annotations/checksum~1secrets]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [freeze]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-minio: [/data/rootPassword, /data/rootUser]
      StatefulSet/team-payments-production-eu-west-1-platform-services-minio: [/spec/template/metadata/annotations/checksum~1secrets]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [freeze]
    unstable: *release-unrelated
  - release: prod
    values: {existingSecret: s}
  - release: prod
    values: {rootUser: placeholder, rootPassword: placeholder}
  - release: prod
    values: {mode: standalone}
    tiers: [freeze]
    unstable:
      Secret/prod-minio: [/data/rootPassword, /data/rootUser]
      Deployment/prod-minio: [/spec/template/metadata/annotations/checksum~1secrets]
