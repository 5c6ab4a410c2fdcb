# Measured on VictoriaMetrics/helm-charts at 5823471ac22e.
pattern: victoria-metrics-operator
chart: victoria-metrics-operator
version: "0.67.2"
repositories: [https://victoriametrics.github.io/helm-charts/, oci://ghcr.io/victoriametrics/helm-charts]
namespace: ns1
days: 3650
renders:
  - release: victoria-metrics-operator
    tiers: [quiet]
    unstable:
      Secret/victoria-metrics-operator-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/victoria-metrics-operator-admission: [/webhooks/*/clientConfig/caBundle]
  - release: prod
    tiers: [quiet]
    unstable: &release-unrelated
      Secret/prod-victoria-metrics-operator-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/prod-victoria-metrics-operator-admission: [/webhooks/*/clientConfig/caBundle]
    resources:
      ClusterRole: [prod-victoria-metrics-operator, prod-victoria-metrics-operator-victoriametrics-admin,
        prod-victoria-metrics-operator-victoriametrics-view]
      ClusterRoleBinding: [prod-victoria-metrics-operator]
      Deployment: [prod-victoria-metrics-operator]
      Role: [prod-victoria-metrics-operator]
      RoleBinding: [prod-victoria-metrics-operator]
      Secret: [prod-victoria-metrics-operator-validation]
      Service: [prod-victoria-metrics-operator]
      ServiceAccount: [prod-victoria-metrics-operator]
      ValidatingWebhookConfiguration: [prod-victoria-metrics-operator-admission]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [quiet]
    unstable:
      Secret/fn-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/fn-admission: [/webhooks/*/clientConfig/caBundle]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [quiet]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-victoria-m-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/team-payments-production-eu-west-1-platform-services-victoria-m-admission: [/webhooks/*/clientConfig/caBundle]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [quiet]
    unstable: *release-unrelated
  - release: prod
    values: {admissionWebhooks: {certManager: {enabled: true}}}
  - release: prod
    values: {admissionWebhooks: {enabled: false}}
  - release: prod
    values: {admissionWebhooks: {tls: {caCert: placeholder, cert: placeholder, key: placeholder}}}
  - release: prod
    values: {global: {fullnameOverride: gfn}}
    tiers: [quiet]
    unstable:
      Secret/gfn-validation: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/gfn-admission: [/webhooks/*/clientConfig/caBundle]
