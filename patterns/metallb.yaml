id: metallb
summary: Before 0.15.0, MetalLB's BGPPeer CRD is rendered with a dummy CA bundle, which the controller replaces.
remedy: Upgrade the chart to 0.15.0 or later.
chart: metallb
repositories: [https://metallb.github.io/metallb, oci://quay.io/metallb/chart]
versions: ">=0.13.0, <0.15.0"
tier: freeze
defaults:
  crds.enabled: true
signature: [CustomResourceDefinition/bgppeers.metallb.io, Service/metallb-webhook-service]
parts:
  - holds: runtime
    when: [crds.enabled]
    resources:
      - {kind: CustomResourceDefinition, name: bgppeers.metallb.io, caBundle: true}
      - {kind: CustomResourceDefinition, name: addresspools.metallb.io, versions: "<0.14.0", caBundle: true}
