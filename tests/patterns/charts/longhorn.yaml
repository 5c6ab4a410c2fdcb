# Measured on longhorn/longhorn at f349c091c507.
chart: longhorn
version: "1.12.1"
repositories: [https://charts.longhorn.io]
namespace: ns1
renders:
  - {release: longhorn}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
