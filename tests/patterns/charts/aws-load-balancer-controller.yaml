# Measured on aws/eks-charts at 5239609242f3.
pattern: aws-load-balancer-controller
chart: aws-load-balancer-controller
version: "3.5.0"
repositories: [https://aws.github.io/eks-charts]
namespace: ns1
days: 3650
renders:
  - release: aws-load-balancer-controller
    values: {clusterName: demo}
    tiers: [quiet]
    unstable: &default
      Secret/aws-load-balancer-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      MutatingWebhookConfiguration/aws-load-balancer-webhook: [/webhooks/*/clientConfig/caBundle]
      ValidatingWebhookConfiguration/aws-load-balancer-webhook: [/webhooks/*/clientConfig/caBundle]
  - release: prod
    values: {clusterName: demo}
    tiers: [quiet]
    unstable: *default
    resources:
      ClusterRole: [prod-aws-load-balancer-controller-role]
      ClusterRoleBinding: [prod-aws-load-balancer-controller-rolebinding]
      CustomResourceDefinition: [targetgroupbindings.elbv2.k8s.aws]
      Deployment: [prod-aws-load-balancer-controller]
      MutatingWebhookConfiguration: [aws-load-balancer-webhook]
      Role: [prod-aws-load-balancer-controller-leader-election-role]
      RoleBinding: [prod-aws-load-balancer-controller-leader-election-rolebinding]
      Secret: [aws-load-balancer-tls]
      Service: [aws-load-balancer-webhook-service]
      ServiceAccount: [prod-aws-load-balancer-controller]
      ValidatingWebhookConfiguration: [aws-load-balancer-webhook]
  - release: prod
    values: {clusterName: demo, fullnameOverride: fn}
    tiers: [quiet]
    unstable: *default
  - release: team-payments-production-eu-west-1-platform-services
    values: {clusterName: demo}
    tiers: [quiet]
    unstable: *default
  - release: prod
    values: {clusterName: demo, namespaceOverride: other}
    tiers: [quiet]
    unstable: *default
  - release: prod
    values: {clusterName: demo, enableCertManager: true}
  - release: prod
    values: {clusterName: demo, webhookTLS: {caCert: placeholder, cert: placeholder, key: placeholder}}
  - release: prod
    values: {clusterName: demo, keepTLSSecret: true}
    tiers: [quiet]
    unstable: *default
  - release: prod
    values: {clusterName: demo, enableServiceMutatorWebhook: false}
    tiers: [quiet]
    unstable: *default
