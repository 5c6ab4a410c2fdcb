# Measured on open-telemetry/opentelemetry-helm-charts at dd5665c06f37.
pattern: opentelemetry-operator
chart: opentelemetry-operator
version: "0.122.0"
repositories: [https://open-telemetry.github.io/opentelemetry-helm-charts, oci://ghcr.io/open-telemetry/opentelemetry-helm-charts]
namespace: ns1
days: 365
renders:
  - {release: opentelemetry-operator}
  - release: opentelemetry-operator
    values: {admissionWebhooks: {certManager: {enabled: false}}}
    tiers: [advise]
    unstable:
      Secret/opentelemetry-operator-controller-manager-service-cert: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/opentelemetry-operator-mutation: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/opentelemetry-operator-validation: [/webhooks/*/clientConfig/caBundle]
      CustomResourceDefinition/opentelemetrycollectors.opentelemetry.io: [/spec/conversion/webhook/clientConfig/caBundle]
  - release: prod
    values: {admissionWebhooks: {certManager: {enabled: false}}}
    tiers: [advise]
    unstable: &release-unrelated
      Secret/prod-opentelemetry-operator-controller-manager-service-cert: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/prod-opentelemetry-operator-mutation: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/prod-opentelemetry-operator-validation: [/webhooks/*/clientConfig/caBundle]
      CustomResourceDefinition/opentelemetrycollectors.opentelemetry.io: [/spec/conversion/webhook/clientConfig/caBundle]
    resources:
      ClusterRole: [prod-opentelemetry-operator-manager, prod-opentelemetry-operator-metrics]
      ClusterRoleBinding: [prod-opentelemetry-operator-manager]
      CustomResourceDefinition: [opentelemetrycollectors.opentelemetry.io]
      Deployment: [prod-opentelemetry-operator]
      MutatingWebhookConfiguration: [prod-opentelemetry-operator-mutation]
      Role: [prod-opentelemetry-operator-leader-election]
      RoleBinding: [prod-opentelemetry-operator-leader-election]
      Secret: [prod-opentelemetry-operator-controller-manager-service-cert]
      Service: [prod-opentelemetry-operator, prod-opentelemetry-operator-webhook]
      ServiceAccount: [opentelemetry-operator]
      ValidatingWebhookConfiguration: [prod-opentelemetry-operator-validation]
  - release: prod
    values: {admissionWebhooks: {certManager: {enabled: false}}, fullnameOverride: fn}
    tiers: [advise]
    unstable:
      Secret/fn-controller-manager-service-cert: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/fn-mutation: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/fn-validation: [/webhooks/*/clientConfig/caBundle]
      CustomResourceDefinition/opentelemetrycollectors.opentelemetry.io: [/spec/conversion/webhook/clientConfig/caBundle]
  - release: team-payments-production-eu-west-1-platform-services
    values: {admissionWebhooks: {certManager: {enabled: false}}}
    tiers: [advise]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-openteleme-controller-manager-service-cert: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/team-payments-production-eu-west-1-platform-services-openteleme-mutation: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/team-payments-production-eu-west-1-platform-services-openteleme-validation: [/webhooks/*/clientConfig/caBundle]
      CustomResourceDefinition/opentelemetrycollectors.opentelemetry.io: [/spec/conversion/webhook/clientConfig/caBundle]
  - release: prod
    values: {admissionWebhooks: {certManager: {enabled: false}}, namespaceOverride: other}
    tiers: [advise]
    unstable: *release-unrelated
  - release: prod
    values: {admissionWebhooks: {certManager: {enabled: false}}}
    tiers: [advise]
    unstable: *release-unrelated
  - release: prod
    values: {admissionWebhooks: {certManager: {enabled: false}, autoGenerateCert: {recreate: false}}}
    tiers: [advise]
    unstable: *release-unrelated
  - release: prod
    values: {manager: {rolling: true}}
    tiers: [advise]
    unstable:
      Deployment/prod-opentelemetry-operator: [/spec/template/metadata/annotations/rollme]
  - release: prod
    values: {admissionWebhooks: {certManager: {enabled: false}, secretAnnotations: {helm.sh/hook: null, helm.sh/hook-delete-policy: null}}}
    tiers: [quiet]
    unstable: *release-unrelated
