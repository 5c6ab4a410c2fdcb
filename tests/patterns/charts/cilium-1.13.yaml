# Measured on the package of 1.13.0 in cilium/charts.
pattern: cilium
chart: cilium
version: "1.13.0"
repositories: [https://helm.cilium.io]
namespace: ns1
# The pattern's lifetime, which is that of later versions. These last 1095 days.
days: 365
renders:
  - release: prod
    tiers: [quiet]
    unstable:
      Secret/cilium-ca: [/data/ca.crt, /data/ca.key]
      Secret/hubble-ca-secret: [/data/ca.crt, /data/ca.key]
      Secret/hubble-server-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
