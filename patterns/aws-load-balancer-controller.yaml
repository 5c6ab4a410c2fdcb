id: aws-load-balancer-controller
summary: The AWS Load Balancer Controller generates its webhook certificate and CA on every render.
remedy: Set enableCertManager, or caCert, cert and key under webhookTLS.
chart: aws-load-balancer-controller
repositories: [https://aws.github.io/eks-charts]
anyRepository: true
# Releases add webhook entries, and each needs the CA.
tier: quiet
names:
  prefix: ["{.nameOverride} | trunc 42", aws-load-balancer]
signature:
  - Service/{prefix}-webhook-service
  - MutatingWebhookConfiguration/{prefix}-webhook
  - ValidatingWebhookConfiguration/{prefix}-webhook
  - CustomResourceDefinition/targetgroupbindings.elbv2.k8s.aws or IngressClassParams/alb
    or Service/aws-load-balancer-webhook-service
# keepTLSSecret is no switch: it relies on lookup, which finds nothing under Argo CD.
parts:
  - holds: certificate
    days: 3650
    unless: [enableCertManager, webhookTLS.caCert and webhookTLS.cert and webhookTLS.key]
    resources:
      - {kind: Secret, name: "{prefix}-tls", keys: [ca.crt, tls.crt, tls.key]}
      - {kind: MutatingWebhookConfiguration, name: "{prefix}-webhook", caBundle: true, entries: 6}
      - {kind: ValidatingWebhookConfiguration, name: "{prefix}-webhook", caBundle: true, entries: 3}
