# Measured on cert-manager/cert-manager at 24e33194fb39.
chart: cert-manager
version: "v1.21.1"
repositories: [https://charts.jetstack.io, oci://quay.io/jetstack/charts]
namespace: ns1
renders:
  - release: cert-manager
    values: {crds: {enabled: true}}
  - release: prod
    values: {crds: {enabled: true}}
  - release: prod
    values: {crds: {enabled: true}, fullnameOverride: fn}
