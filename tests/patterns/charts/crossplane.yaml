# Measured on crossplane/crossplane at c2670a735103.
chart: crossplane
version: "2.3.4"
repositories: [https://charts.crossplane.io/stable]
namespace: ns1
renders:
  - {release: crossplane}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
