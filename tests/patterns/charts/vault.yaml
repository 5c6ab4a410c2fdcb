# Measured on hashicorp/vault-helm at aa1c92e4addd.
pattern: vault
chart: vault
version: "0.34.1"
repositories: [https://helm.releases.hashicorp.com]
namespace: ns1
renders:
  - release: vault
    tiers: [freeze]
    unstable:
      MutatingWebhookConfiguration/vault-agent-injector-cfg: [/webhooks/*/clientConfig/caBundle]
  - release: prod
    tiers: [freeze]
    unstable:
      MutatingWebhookConfiguration/prod-vault-agent-injector-cfg: [/webhooks/*/clientConfig/caBundle]
    resources:
      ClusterRole: [prod-vault-agent-injector-clusterrole]
      ClusterRoleBinding: [prod-vault-agent-injector-binding, prod-vault-server-binding]
      ConfigMap: [prod-vault-config]
      Deployment: [prod-vault-agent-injector]
      MutatingWebhookConfiguration: [prod-vault-agent-injector-cfg]
      Service: [prod-vault-agent-injector-svc, prod-vault-internal, prod-vault]
      ServiceAccount: [prod-vault-agent-injector, prod-vault]
      StatefulSet: [prod-vault]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable:
      MutatingWebhookConfiguration/fn-agent-injector-cfg: [/webhooks/*/clientConfig/caBundle]
