# Measured on FairwindsOps/charts at 21a94b6700f7.
chart: vpa
version: "5.0.0"
repositories: [https://charts.fairwinds.com/stable]
namespace: ns1
renders:
  - {release: vpa}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {admissionController: {registerWebhook: true}}
