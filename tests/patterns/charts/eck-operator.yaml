# Measured on elastic/cloud-on-k8s at 386c7b14f2d1.
pattern: eck-operator
chart: eck-operator
version: "3.5.0"
repositories: [https://helm.elastic.co]
namespace: ns1
renders:
  - {release: eck-operator}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {webhook: {manageCerts: false, certManagerCert: c}}
