# Measured on kubernetes/ingress-nginx at dbb11b92ddb7.
chart: ingress-nginx
version: "4.15.1"
repositories: [https://kubernetes.github.io/ingress-nginx]
namespace: ns1
renders:
  - {release: ingress-nginx}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {controller: {admissionWebhooks: {certManager: {enabled: true}}}}
