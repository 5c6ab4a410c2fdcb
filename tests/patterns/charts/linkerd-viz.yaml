# Measured on linkerd/linkerd2 at 19a0d90d5a4a.
pattern: linkerd-viz
chart: linkerd-viz
version: "2026.8.3"
repositories: [https://helm.linkerd.io/edge]
namespace: ns1
days: 365
renders:
  - release: linkerd-viz
    tiers: [freeze]
    unstable: &default
      Secret/tap-injector-k8s-tls: [/data/tls.crt, /data/tls.key]
      Secret/tap-k8s-tls: [/data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/linkerd-tap-injector-webhook-config: [/webhooks/*/clientConfig/caBundle]
      APIService/v1alpha1.tap.linkerd.io: [/spec/caBundle]
      Deployment/tap: [/spec/template/metadata/annotations/checksum~1config]
      Deployment/tap-injector: [/spec/template/metadata/annotations/checksum~1config]
  - release: prod
    tiers: [freeze]
    unstable: *default
    resources:
      APIService: [v1alpha1.tap.linkerd.io]
      AuthorizationPolicy: [metrics-api, prometheus-admin, tap-injector, tap]
      ClusterRole: [linkerd-ns1-metrics-api, linkerd-ns1-prometheus, linkerd-tap-injector, linkerd-ns1-tap,
        linkerd-ns1-tap-admin, linkerd-ns1-web-check, linkerd-ns1-web-api]
      ClusterRoleBinding: [linkerd-ns1-metrics-api, linkerd-ns1-prometheus, linkerd-tap-injector, linkerd-ns1-tap,
        linkerd-ns1-tap-auth-delegator, linkerd-ns1-web-check, linkerd-ns1-web-admin, linkerd-ns1-web-api]
      ConfigMap: [prometheus-config]
      Deployment: [metrics-api, prometheus, tap-injector, tap, web]
      Job: [namespace-metadata]
      MeshTLSAuthentication: [metrics-api-web]
      MutatingWebhookConfiguration: [linkerd-tap-injector-webhook-config]
      NetworkAuthentication: [kubelet, kube-api-server]
      Role: [web, namespace-metadata]
      RoleBinding: [linkerd-ns1-tap-auth-reader, web, namespace-metadata, viz-namespace-metadata-linkerd-config]
      Secret: [tap-injector-k8s-tls, tap-k8s-tls]
      Server: [metrics-api, prometheus-admin, tap-injector-webhook, tap-api]
      Service: [metrics-api, prometheus, tap-injector, tap, web]
      ServiceAccount: [metrics-api, prometheus, tap-injector, tap, web, namespace-metadata]
      ServiceProfile: [metrics-api.ns1.svc.cluster.local, prometheus.ns1.svc.cluster.local]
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
    values: {tap: {externalSecret: true, injectCaFrom: ns1/cert}, tapInjector: {externalSecret: true, injectCaFrom: ns1/cert}}
  - release: prod
    values: {tap: {crtPEM: placeholder, keyPEM: placeholder, caBundle: placeholder}, tapInjector: {crtPEM: placeholder, keyPEM: placeholder, caBundle: placeholder}}
