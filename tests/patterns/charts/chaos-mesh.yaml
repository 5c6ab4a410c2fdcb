# Measured on chaos-mesh/chaos-mesh at 60ec97f1fd5d.
pattern: chaos-mesh
chart: chaos-mesh
version: "2.8.3"
repositories: [https://charts.chaos-mesh.org]
namespace: ns1
days: 1825
renders:
  - release: chaos-mesh
    tiers: [quiet]
    unstable: &default
      Secret/chaos-mesh-chaosd-client-certs: [/data/ca.crt, /data/ca.key, /data/tls.crt, /data/tls.key]
      Secret/chaos-mesh-daemon-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/chaos-mesh-daemon-client-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/chaos-mesh-webhook-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/chaos-mesh-mutation: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/chaos-mesh-validation: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/chaos-mesh-validation-auth: [/webhooks/*/clientConfig/caBundle]
      DaemonSet/chaos-daemon: [/spec/template/metadata/annotations/rollme]
      Deployment/chaos-controller-manager: [/spec/template/metadata/annotations/rollme]
  - release: prod
    tiers: [quiet]
    unstable: *default
    resources:
      ClusterRole: [prod-chaos-dashboard-cluster-level, prod-chaos-dashboard-target-namespace,
        prod-chaos-controller-manager-target-namespace, prod-chaos-controller-manager-cluster-level,
        prod-chaos-dns-server-target-namespace, prod-chaos-dns-server-cluster-level]
      ClusterRoleBinding: [prod-chaos-dashboard-cluster-level, prod-chaos-dashboard-target-namespace,
        prod-chaos-controller-manager-cluster-level, prod-chaos-controller-manager-target-namespace,
        prod-chaos-dns-server-cluster-level, prod-chaos-dns-server-target-namespace]
      ConfigMap: [dns-server-config]
      DaemonSet: [chaos-daemon]
      Deployment: [chaos-dashboard, chaos-controller-manager, chaos-dns-server]
      MutatingWebhookConfiguration: [chaos-mesh-mutation]
      Role: [prod-chaos-controller-manager-control-plane, prod-chaos-dns-server-control-plane]
      RoleBinding: [prod-chaos-controller-manager-control-plane, prod-chaos-dns-server-control-plane]
      Secret: [chaos-mesh-webhook-certs, chaos-mesh-daemon-certs, chaos-mesh-daemon-client-certs,
        chaos-mesh-chaosd-client-certs]
      Service: [chaos-daemon, chaos-dashboard, chaos-mesh-controller-manager, chaos-mesh-dns-server]
      ServiceAccount: [chaos-daemon, chaos-dashboard, chaos-controller-manager, chaos-dns-server]
      ValidatingWebhookConfiguration: [chaos-mesh-validation, chaos-mesh-validation-auth]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [quiet]
    unstable: *default
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [quiet]
    unstable: *default
  - release: prod
    values: {namespaceOverride: other}
    tiers: [quiet]
    unstable: *default
  - release: prod
    values: {webhook: {certManager: {enabled: true}}}
    tiers: [quiet]
    unstable:
      Secret/chaos-mesh-chaosd-client-certs: [/data/ca.crt, /data/ca.key, /data/tls.crt, /data/tls.key]
      DaemonSet/chaos-daemon: [/spec/template/metadata/annotations/rollme]
      Deployment/chaos-controller-manager: [/spec/template/metadata/annotations/rollme]
  - release: prod
    values: {webhook: {certManager: {enabled: true}}, controllerManager: {chaosdSecurityMode: false}, chaosDaemon: {mtls: {enabled: false}}}
    tiers: [quiet]
    unstable:
      Deployment/chaos-controller-manager: [/spec/template/metadata/annotations/rollme]
