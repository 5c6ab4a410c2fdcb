# Measured on linkerd/linkerd2 at 50801b2c1d00.
pattern: linkerd-jaeger
chart: linkerd-jaeger
version: "2025.9.4"
repositories: [https://helm.linkerd.io/edge, https://helm.linkerd.io/stable]
namespace: ns1
days: 365
renders:
  - release: linkerd-jaeger
    tiers: [freeze]
    unstable: &default
      Secret/jaeger-injector-k8s-tls: [/data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/linkerd-jaeger-injector-webhook-config: [/webhooks/*/clientConfig/caBundle]
      Deployment/jaeger-injector: [/spec/template/metadata/annotations/checksum~1config]
  - release: prod
    tiers: [freeze]
    unstable: *default
    resources:
      AuthorizationPolicy: [jaeger-injector, collector-otlp, collector-otlp-http, collector-opencensus,
        collector-zipkin, collector-jaeger-thrift, collector-jaeger-grpc, jaeger-grpc, jaeger-admin, jaeger-ui]
      ClusterRole: [collector, linkerd-jaeger-injector]
      ClusterRoleBinding: [collector, linkerd-jaeger-injector]
      ConfigMap: [collector-config]
      Deployment: [jaeger-injector, collector, jaeger]
      Job: [namespace-metadata]
      MutatingWebhookConfiguration: [linkerd-jaeger-injector-webhook-config]
      NetworkAuthentication: [kube-api-server]
      Role: [namespace-metadata]
      RoleBinding: [namespace-metadata, jaeger-namespace-metadata-linkerd-config]
      Secret: [jaeger-injector-k8s-tls]
      Server: [jaeger-injector-webhook, collector-otlp, collector-otlp-http, collector-opencensus, collector-zipkin,
        collector-jaeger-thrift, collector-jaeger-grpc, collector-admin, jaeger-grpc, jaeger-admin, jaeger-ui]
      Service: [jaeger-injector, collector, jaeger]
      ServiceAccount: [collector, jaeger-injector, jaeger, namespace-metadata]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable: *default
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {namespaceOverride: other}
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {webhook: {externalSecret: true, injectCaFrom: ns1/cert}}
  - release: prod
    values: {webhook: {crtPEM: placeholder, keyPEM: placeholder, caBundle: placeholder}}
