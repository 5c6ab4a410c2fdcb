# Measured on linkerd/linkerd2 at 19a0d90d5a4a.
pattern: linkerd-control-plane
chart: linkerd-control-plane
version: "2026.8.3"
repositories: [https://helm.linkerd.io/edge]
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
    resources:
      ClusterRole: [linkerd-linkerd-destination, linkerd-policy, linkerd-heartbeat, linkerd-linkerd-identity,
        linkerd-linkerd-proxy-injector]
      ClusterRoleBinding: [linkerd-linkerd-destination, linkerd-destination-policy, linkerd-heartbeat,
        linkerd-linkerd-identity, linkerd-linkerd-proxy-injector]
      ConfigMap: [linkerd-config]
      CronJob: [linkerd-heartbeat]
      Deployment: [linkerd-destination, linkerd-identity, linkerd-proxy-injector]
      MutatingWebhookConfiguration: [linkerd-proxy-injector-webhook-config]
      Role: [ext-namespace-metadata-linkerd-config, remote-discovery, linkerd-heartbeat]
      RoleBinding: [linkerd-destination-remote-discovery, linkerd-heartbeat]
      Secret: [linkerd-sp-validator-k8s-tls, linkerd-policy-validator-k8s-tls, linkerd-proxy-injector-k8s-tls]
      Service: [linkerd-dst, linkerd-dst-headless, linkerd-sp-validator, linkerd-policy, linkerd-policy-validator,
        linkerd-identity, linkerd-identity-headless, linkerd-proxy-injector]
      ServiceAccount: [linkerd-destination, linkerd-heartbeat, linkerd-identity, linkerd-proxy-injector]
      ValidatingWebhookConfiguration: [linkerd-sp-validator-webhook-config, linkerd-policy-validator-webhook-config]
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
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}, proxyInjector: {externalSecret: true, injectCaFrom: ns1/cert}, profileValidator: {externalSecret: true, injectCaFrom: ns1/cert}, policyValidator: {externalSecret: true, injectCaFrom: ns1/cert}, heartbeatSchedule: "1 2 * * *"}
  - release: prod
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}, proxyInjector: {externalSecret: true, injectCaFrom: ns1/cert}, profileValidator: {externalSecret: true, injectCaFrom: ns1/cert}, policyValidator: {externalSecret: true, injectCaFrom: ns1/cert}}
    tiers: [freeze]
    unstable:
      CronJob/linkerd-heartbeat: [/spec/schedule]
  - release: prod
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}, proxyInjector: {crtPEM: placeholder, keyPEM: placeholder, caBundle: placeholder}, profileValidator: {crtPEM: placeholder, keyPEM: placeholder, caBundle: placeholder}, policyValidator: {crtPEM: placeholder, keyPEM: placeholder, caBundle: placeholder}, disableHeartBeat: true}
  - release: prod
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}, proxyInjector: {externalSecret: true, injectCaFrom: ns1/cert}}
    tiers: [freeze]
    unstable:
      Secret/linkerd-policy-validator-k8s-tls: [/data/tls.crt, /data/tls.key]
      Secret/linkerd-sp-validator-k8s-tls: [/data/tls.crt, /data/tls.key]
      ValidatingWebhookConfiguration/linkerd-policy-validator-webhook-config: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/linkerd-sp-validator-webhook-config: [/webhooks/*/clientConfig/caBundle]
      Deployment/linkerd-destination: [/spec/template/metadata/annotations/checksum~1config]
      CronJob/linkerd-heartbeat: [/spec/schedule]
  - release: prod
    values: {identity: {externalCA: true, issuer: {scheme: kubernetes.io/tls}}, profileValidator: {externalSecret: true, injectCaFrom: ns1/cert}}
    tiers: [freeze]
    unstable:
      Secret/linkerd-policy-validator-k8s-tls: [/data/tls.crt, /data/tls.key]
      Secret/linkerd-proxy-injector-k8s-tls: [/data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/linkerd-proxy-injector-webhook-config: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/linkerd-policy-validator-webhook-config: [/webhooks/*/clientConfig/caBundle]
      Deployment/linkerd-destination: [/spec/template/metadata/annotations/checksum~1config]
      Deployment/linkerd-proxy-injector: [/spec/template/metadata/annotations/checksum~1config]
      CronJob/linkerd-heartbeat: [/spec/schedule]
