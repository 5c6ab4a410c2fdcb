# Measured on linkerd/linkerd2 at 1ea6b271718f.
pattern: linkerd-viz
chart: linkerd-viz
version: "30.12.11"
repositories: [https://helm.linkerd.io/stable]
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
