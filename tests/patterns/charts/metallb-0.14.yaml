# Measured on metallb/metallb at 5765ee504d21.
pattern: metallb
chart: metallb
version: "0.14.9"
repositories: [https://metallb.github.io/metallb, oci://quay.io/metallb/chart]
namespace: ns1
renders:
  - release: metallb
    tiers: [freeze]
    unstable: &default
      CustomResourceDefinition/bgppeers.metallb.io: [/spec/conversion/webhook/clientConfig/caBundle]
    resources:
      ClusterRole: [metallb-frr-k8s-controller, "metallb:controller", "metallb:speaker"]
      ClusterRoleBinding: [metallb-frr-k8s-controller, "metallb:controller", "metallb:speaker"]
      ConfigMap: [metallb-frr-k8s-frr-startup, metallb-excludel2, metallb-frr-startup]
      CustomResourceDefinition: [bgppeers.metallb.io]
      DaemonSet: [metallb-frr-k8s, metallb-speaker]
      Deployment: [metallb-frr-k8s-webhook-server, metallb-controller]
      Role: [metallb-frr-k8s-controller, metallb-pod-lister, metallb-controller]
      RoleBinding: [metallb-frr-k8s-controller, metallb-pod-lister, metallb-controller]
      Secret: [frr-k8s-webhook-server-cert, metallb-webhook-cert]
      Service: [frr-k8s-webhook-service, metallb-webhook-service]
      ServiceAccount: [metallb-frr-k8s-controller, metallb-controller, metallb-speaker]
      ValidatingWebhookConfiguration: [frr-k8s-validating-webhook-configuration, metallb-webhook-configuration]
  - release: prod
    tiers: [freeze]
    unstable: *default
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [freeze]
    unstable: *default
