id: metrics-server
summary: With tls.type set to helm, Metrics Server generates its certificate on every render.
remedy: Set tls.type to metrics-server, cert-manager or existingSecret.
chart: metrics-server
repositories: [https://kubernetes-sigs.github.io/metrics-server]
versions: ">=3.13.0"
tier: freeze
defaults:
  apiService.create: true
signature: [APIService/v1beta1.metrics.k8s.io, "RoleBinding/{fullname}-auth-reader", "Deployment/{fullname}"]
parts:
  - holds: certificate
    days: 365
    daysFrom: tls.helm.certDurationDays
    when: [tls.type == helm]
    unless: [apiService.caBundle]
    resources:
      - {kind: Secret, name: "{fullname}", keys: [tls.crt, tls.key]}
      - {kind: APIService, name: v1beta1.metrics.k8s.io, when: [apiService.create], caBundle: true}
