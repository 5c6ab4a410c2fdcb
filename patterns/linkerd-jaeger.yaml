id: linkerd-jaeger
summary: Linkerd's Jaeger extension generates its injector's certificate on every render.
remedy: Set webhook.externalSecret and webhook.injectCaFrom.
chart: linkerd-jaeger
repositories: [https://helm.linkerd.io/edge, https://helm.linkerd.io/stable]
anyRepository: true
tier: freeze
signature: [MutatingWebhookConfiguration/linkerd-jaeger-injector-webhook-config, Deployment/jaeger-injector]
# The checksum/config of the collector is stable, and covers real configuration.
parts:
  - holds: certificate
    days: 365
    unless:
      - webhook.externalSecret or webhook.crtPEM or webhook.keyPEM
      - webhook.caBundle or webhook.injectCaFrom or webhook.injectCaFromSecret
    resources:
      - {kind: Secret, name: jaeger-injector-k8s-tls, keys: [tls.crt, tls.key]}
      - {kind: MutatingWebhookConfiguration, name: linkerd-jaeger-injector-webhook-config, caBundle: true, entries: 1}
      - {kind: Deployment, name: jaeger-injector, podAnnotations: [checksum/config]}
