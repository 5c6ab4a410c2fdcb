# Measured on DataDog/helm-charts at 79f7c74fd252.
pattern: datadog
chart: datadog
version: "3.240.0"
repositories: [https://helm.datadoghq.com]
namespace: ns1
renders:
  - release: datadog
    values: {datadog: {apiKeyExistingSecret: dd-keys}}
    tiers: [freeze]
    unstable:
      ConfigMap/datadog-kpi-telemetry-configmap: [/data/install_id, /data/install_time]
      Secret/datadog-cluster-agent: [/data/token]
      DaemonSet/datadog: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
      Deployment/datadog-cluster-agent: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
  - release: prod
    values: {datadog: {apiKeyExistingSecret: dd-keys}}
    tiers: [freeze]
    unstable: &release-unrelated
      ConfigMap/prod-datadog-kpi-telemetry-configmap: [/data/install_id, /data/install_time]
      Secret/prod-datadog-cluster-agent: [/data/token]
      DaemonSet/prod-datadog: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
      Deployment/prod-datadog-cluster-agent: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
    resources:
      ClusterRole: [prod-datadog-cluster-agent, prod-datadog-ksm-core, prod-datadog-orchestrator-explorer,
        prod-datadog]
      ClusterRoleBinding: [prod-datadog-cluster-agent, prod-datadog-ksm-core, prod-datadog-orchestrator-explorer,
        prod-datadog]
      ConfigMap: [prod-datadog-cluster-agent-confd, prod-endpoint-config, prod-datadog-installinfo,
        prod-datadog-kpi-telemetry-configmap, prod-datadog-system-probe-config, prod-datadog-security]
      DaemonSet: [prod-datadog]
      Deployment: [prod-datadog-cluster-agent]
      Role: [prod-datadog-cluster-agent-main, prod-datadog-dca-flare]
      RoleBinding: [prod-datadog-cluster-agent-main, prod-datadog-dca-flare]
      Secret: [prod-datadog-cluster-agent]
      Service: [prod-datadog-cluster-agent, prod-datadog-cluster-agent-admission-controller, prod-datadog]
      ServiceAccount: [prod-datadog-cluster-agent, prod-datadog]
  - release: prod
    values: {datadog: {apiKeyExistingSecret: dd-keys}, fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      ConfigMap/fn-kpi-telemetry-configmap: [/data/install_id, /data/install_time]
      Secret/fn-cluster-agent: [/data/token]
      DaemonSet/fn: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
      Deployment/fn-cluster-agent: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
  - release: team-payments-production-eu-west-1-platform-services
    values: {datadog: {apiKeyExistingSecret: dd-keys}}
    tiers: [freeze]
    unstable:
      ConfigMap/team-payments-production-eu-west-1-platform-services-datadog-kpi-telemetry-configmap: [/data/install_id, /data/install_time]
      Secret/team-payments-production-eu-west-1-platform-services-datadog-cluster-agent: [/data/token]
      DaemonSet/team-payments-production-eu-west-1-platform-services-datadog: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
      Deployment/team-payments-production-eu-west-1-platform-services-datadog-cluster-agent: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
  - release: prod
    values: {datadog: {apiKeyExistingSecret: dd-keys}, namespaceOverride: other}
    tiers: [freeze]
    unstable: *release-unrelated
  - release: prod
    values: {datadog: {apiKeyExistingSecret: dd-keys, apm: {instrumentation: {skipKPITelemetry: true}}}, clusterAgent: {tokenExistingSecret: s}}
  - release: prod
    values: {datadog: {apiKeyExistingSecret: dd-keys, apm: {instrumentation: {skipKPITelemetry: true}}}, clusterAgent: {token: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
  - release: prod
    values: {datadog: {apiKeyExistingSecret: dd-keys}, clusterAgent: {tokenExistingSecret: s}}
    tiers: [freeze]
    unstable:
      ConfigMap/prod-datadog-kpi-telemetry-configmap: [/data/install_id, /data/install_time]
  - release: prod
    values: {datadog: {apiKeyExistingSecret: dd-keys}, clusterChecksRunner: {enabled: true}}
    tiers: [freeze]
    unstable:
      ConfigMap/prod-datadog-kpi-telemetry-configmap: [/data/install_id, /data/install_time]
      Secret/prod-datadog-cluster-agent: [/data/token]
      DaemonSet/prod-datadog: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
      Deployment/prod-datadog-cluster-agent: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
      Deployment/prod-datadog-clusterchecks: [/spec/template/metadata/annotations/checksum~1clusteragent_token]
  - release: prod
    values: {datadog: {apiKeyExistingSecret: dd-keys, appKeyExistingSecret: s}, clusterAgent: {metricsProvider: {enabled: true}}}
    tiers: [freeze]
    unstable: *release-unrelated
