# Measured on linkerd/linkerd2 at 19a0d90d5a4a.
chart: linkerd-multicluster
version: "2026.8.3"
repositories: [https://helm.linkerd.io/edge, https://helm.linkerd.io/stable]
namespace: ns1
renders:
  - {release: linkerd-multicluster}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
