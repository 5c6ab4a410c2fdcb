# Measured on kedacore/charts at 1444d00d90d7.
chart: keda
version: "2.20.2"
repositories: [https://kedacore.github.io/charts]
namespace: ns1
renders:
  - {release: keda}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {certificates: {certManager: {enabled: true}}}
