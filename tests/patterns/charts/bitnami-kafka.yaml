# Measured on bitnami/charts at 5165628ae066.
pattern: bitnami-kafka
chart: kafka
version: "32.4.4"
repositories: [oci://registry-1.docker.io/bitnamicharts, https://charts.bitnami.com/bitnami]
namespace: ns1
configurationChecksums: [checksum/secret]
renders:
  - release: kafka
    tiers: [protect]
    unstable:
      Secret/kafka-kraft: [/data/cluster-id, /data/controller-0-id, /data/controller-1-id, /data/controller-2-id]
      Secret/kafka-user-passwords: [/data/client-passwords, /data/controller-password, /data/inter-broker-password, /data/system-user-password]
      StatefulSet/kafka-controller: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    tiers: [protect]
    unstable: &release-unrelated
      Secret/prod-kafka-kraft: [/data/cluster-id, /data/controller-0-id, /data/controller-1-id, /data/controller-2-id]
      Secret/prod-kafka-user-passwords: [/data/client-passwords, /data/controller-password, /data/inter-broker-password, /data/system-user-password]
      StatefulSet/prod-kafka-controller: [/spec/template/metadata/annotations/checksum~1secret]
    resources:
      ConfigMap: [prod-kafka-controller-configuration]
      NetworkPolicy: [prod-kafka-controller]
      PodDisruptionBudget: [prod-kafka-broker, prod-kafka-controller]
      Secret: [prod-kafka-user-passwords, prod-kafka-kraft]
      Service: [prod-kafka-controller-headless, prod-kafka]
      ServiceAccount: [prod-kafka-provisioning, prod-kafka]
      StatefulSet: [prod-kafka-controller]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [protect]
    unstable:
      Secret/fn-kraft: [/data/cluster-id, /data/controller-0-id, /data/controller-1-id, /data/controller-2-id]
      Secret/fn-user-passwords: [/data/client-passwords, /data/controller-password, /data/inter-broker-password, /data/system-user-password]
      StatefulSet/fn-controller: [/spec/template/metadata/annotations/checksum~1secret]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [protect]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-kafka-kraft: [/data/cluster-id, /data/controller-0-id, /data/controller-1-id, /data/controller-2-id]
      Secret/team-payments-production-eu-west-1-platform-services-kafka-user-passwords: [/data/client-passwords, /data/controller-password, /data/inter-broker-password, /data/system-user-password]
      StatefulSet/team-payments-production-eu-west-1-platform-services-kafka-cont: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [protect]
    unstable: *release-unrelated
  - release: prod
    values: {sasl: {existingSecret: s}, existingKraftSecret: s}
  - release: prod
    values: {sasl: {client: {passwords: [placeholder]}, interbroker: {password: placeholder}, controller: {password: placeholder}}, clusterId: placeholder}
    tiers: [protect]
    unstable:
      Secret/prod-kafka-kraft: [/data/controller-0-id, /data/controller-1-id, /data/controller-2-id]
      StatefulSet/prod-kafka-controller: [/spec/template/metadata/annotations/checksum~1secret]
  - release: prod
    values: {controller: {replicaCount: 5}}
    tiers: [protect]
    unstable:
      Secret/prod-kafka-kraft: [/data/cluster-id, /data/controller-0-id, /data/controller-1-id, /data/controller-2-id, /data/controller-3-id, /data/controller-4-id]
      Secret/prod-kafka-user-passwords: [/data/client-passwords, /data/controller-password, /data/inter-broker-password, /data/system-user-password]
      StatefulSet/prod-kafka-controller: [/spec/template/metadata/annotations/checksum~1secret]
