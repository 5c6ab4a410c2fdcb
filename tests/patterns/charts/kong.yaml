# Measured on Kong/charts at e76b80031abf.
pattern: kong
chart: kong
version: "3.4.1"
repositories: [https://charts.konghq.com]
namespace: ns1
days: 3650
renders:
  - release: kong
    tiers: [quiet]
    unstable:
      Secret/kong-kong-validation-webhook-ca-keypair: [/data/tls.crt, /data/tls.key]
      Secret/kong-kong-validation-webhook-keypair: [/data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/kong-kong-ns1-validations: [/webhooks/*/clientConfig/caBundle]
  - release: prod
    tiers: [quiet]
    unstable: &release-unrelated
      Secret/prod-kong-validation-webhook-ca-keypair: [/data/tls.crt, /data/tls.key]
      Secret/prod-kong-validation-webhook-keypair: [/data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/prod-kong-ns1-validations: [/webhooks/*/clientConfig/caBundle]
    resources:
      ClusterRole: [prod-kong]
      ClusterRoleBinding: [prod-kong]
      Deployment: [prod-kong]
      Role: [prod-kong]
      RoleBinding: [prod-kong]
      Secret: [prod-kong-validation-webhook-ca-keypair, prod-kong-validation-webhook-keypair]
      Service: [prod-kong-validation-webhook, prod-kong-metrics, prod-kong-manager, prod-kong-proxy]
      ServiceAccount: [prod-kong]
      ValidatingWebhookConfiguration: [prod-kong-ns1-validations]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [quiet]
    unstable:
      Secret/fn-validation-webhook-ca-keypair: [/data/tls.crt, /data/tls.key]
      Secret/fn-validation-webhook-keypair: [/data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/fn-ns1-validations: [/webhooks/*/clientConfig/caBundle]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [quiet]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-kong-validation-webhook-ca-keypair: [/data/tls.crt, /data/tls.key]
      Secret/team-payments-production-eu-west-1-platform-services-kong-validation-webhook-keypair: [/data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/team-payments-production-eu-west-1-platform-services-kong-ns1-validations: [/webhooks/*/clientConfig/caBundle]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [quiet]
    unstable: *release-unrelated
  - release: prod
    values: {ingressController: {admissionWebhook: {certificate: {provided: true, secretName: s}}}}
  - release: prod
    values: {ingressController: {admissionWebhook: {enabled: false}}}
  - release: prod
    values: {ingressController: {enabled: false}}
  - release: prod
    values: {ingressController: {adminApi: {tls: {client: {enabled: true}}}}, admin: {enabled: true}}
    tiers: [quiet]
    unstable:
      Secret/prod-kong-admin-api-ca-keypair: [/data/tls.crt, /data/tls.key]
      Secret/prod-kong-admin-api-keypair: [/data/tls.crt, /data/tls.key]
      Secret/prod-kong-validation-webhook-ca-keypair: [/data/tls.crt, /data/tls.key]
      Secret/prod-kong-validation-webhook-keypair: [/data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/prod-kong-ns1-validations: [/webhooks/*/clientConfig/caBundle]
  - release: prod
    values: {namespace: other}
    tiers: [quiet]
    unstable:
      Secret/prod-kong-validation-webhook-ca-keypair: [/data/tls.crt, /data/tls.key]
      Secret/prod-kong-validation-webhook-keypair: [/data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/prod-kong-other-validations: [/webhooks/*/clientConfig/caBundle]
