# Measured on elastic/cloud-on-k8s at 0ef8d5e3bb40.
pattern: eck-operator
chart: eck-operator
version: "2.7.0"
repositories: [https://helm.elastic.co]
namespace: ns1
renders:
  - release: eck-operator
    tiers: [freeze]
    unstable: &default
      ValidatingWebhookConfiguration/elastic-operator.ns1.k8s.elastic.co: [/webhooks/*/clientConfig/caBundle]
    resources:
      ClusterRole: [elastic-operator, elastic-operator-view, elastic-operator-edit]
      ClusterRoleBinding: [elastic-operator]
      ConfigMap: [elastic-operator]
      Secret: [elastic-operator-webhook-cert]
      Service: [elastic-operator-webhook]
      ServiceAccount: [elastic-operator]
      StatefulSet: [elastic-operator]
      ValidatingWebhookConfiguration: [elastic-operator.ns1.k8s.elastic.co]
  - release: prod
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable: *default
