# Measured on kubernetes/autoscaler at 55c37cd5eb55.
chart: vertical-pod-autoscaler
version: "0.11.0"
repositories: [https://kubernetes.github.io/autoscaler]
namespace: ns1
renders:
  - {release: vertical-pod-autoscaler}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {admissionController: {certGen: {enabled: false}, tls: {create: true}, registerWebhook: true}}
  - release: prod
    values: {admissionController: {certGen: {enabled: false}, certManager: {enabled: true, createSelfSignedIssuer: {enabled: true}}}}
