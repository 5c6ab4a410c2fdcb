# Measured on linkerd/linkerd2 at 1ea6b271718f.
pattern: linkerd-control-plane
chart: linkerd-control-plane
version: "1.16.11"
repositories: [https://helm.linkerd.io/stable]
namespace: linkerd
days: 365
renders:
  - release: linkerd-control-plane
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}}
    tiers: [freeze]
    unstable: &default
      Secret/linkerd-policy-validator-k8s-tls: [/data/tls.crt, /data/tls.key]
      Secret/linkerd-proxy-injector-k8s-tls: [/data/tls.crt, /data/tls.key]
      Secret/linkerd-sp-validator-k8s-tls: [/data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/linkerd-proxy-injector-webhook-config: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/linkerd-policy-validator-webhook-config: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/linkerd-sp-validator-webhook-config: [/webhooks/*/clientConfig/caBundle]
      Deployment/linkerd-destination: [/spec/template/metadata/annotations/checksum~1config]
      Deployment/linkerd-proxy-injector: [/spec/template/metadata/annotations/checksum~1config]
      CronJob/linkerd-heartbeat: [/spec/schedule]
  - release: prod
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}}
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}, fullnameOverride: fn}
    tiers: [freeze]
    unstable: *default
  - release: team-payments-production-eu-west-1-platform-services
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}}
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}, namespaceOverride: other}
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}, proxyInjector: {externalSecret: true, injectCaFrom: ns1/cert}, profileValidator: {externalSecret: true, injectCaFrom: ns1/cert}, policyValidator: {externalSecret: true, injectCaFrom: ns1/cert}, disableHeartBeat: true}
