# Measured on open-policy-agent/gatekeeper at cdf332c3f276.
chart: gatekeeper
version: "3.23.0"
repositories: [https://open-policy-agent.github.io/gatekeeper/charts]
namespace: ns1
renders:
  - {release: gatekeeper}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
