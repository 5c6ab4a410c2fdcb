# Measured on mariadb-operator/mariadb-operator at 8970edf8368c.
chart: mariadb-operator
version: "26.6.0"
repositories: [https://mariadb-operator.github.io/mariadb-operator, oci://ghcr.io/mariadb-operator/charts]
namespace: ns1
renders:
  - {release: mariadb-operator}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {webhook: {cert: {certManager: {enabled: true}}}}
  - release: prod
    values: {crds: {enabled: true}}
