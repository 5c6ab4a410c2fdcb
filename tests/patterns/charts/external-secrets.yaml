# Measured on external-secrets/external-secrets at cc5bfbc2234a.
chart: external-secrets
version: "2.9.0"
repositories: [https://charts.external-secrets.io, oci://ghcr.io/external-secrets/charts]
namespace: ns1
renders:
  - {release: external-secrets}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {crds: {conversion: {enabled: true}}}
  - release: prod
    values: {webhook: {certManager: {enabled: true}}}
