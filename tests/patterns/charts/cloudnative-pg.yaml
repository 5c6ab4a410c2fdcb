# Measured on cloudnative-pg/charts at b21ad2dac799.
chart: cloudnative-pg
version: "0.29.0"
repositories: [https://cloudnative-pg.github.io/charts, oci://ghcr.io/cloudnative-pg/charts]
namespace: ns1
renders:
  - {release: cloudnative-pg}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
