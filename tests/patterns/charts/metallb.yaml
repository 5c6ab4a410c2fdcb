# Measured on metallb/metallb at 791dfcc63ced.
pattern: metallb
chart: metallb
version: "0.16.1"
repositories: [https://metallb.github.io/metallb, oci://quay.io/metallb/chart]
namespace: ns1
renders:
  - {release: metallb}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
