version: 1
mode: enforce
mutation: on
argocd: {namespace: argocd, version: "3.4", serverSideDiff: false}
renewal: {enabled: true, before: 30d}
rules: {allow-empty: deny, replace-app-wide: off}
overrides:
  - match: {projects: [def*], namespaces: [argocd]}
    mode: warn
  - match: {labels: {tier: production}}
    rules: {allow-empty: deny}
exemptions:
  - {match: {projects: [default], names: [shop]}, rules: [destination-invalid], reason: Soon., expires: 2030-01-31}
exemptableByAnnotation: [allow-empty]
mirrors:
  - {url: "https://charts.example.com/linkerd", of: "https://helm.linkerd.io/edge"}
patterns:
  - id: shop
    summary: It makes a certificate.
    remedy: Set tls.existingSecret.
    chart: shop
    repositories: [https://charts.example.com]
    tier: freeze
    parts:
      - holds: certificate
        days: 365
        unless: [tls.existingSecret or tls.key]
        resources:
          - {kind: Secret, name: shop-tls, keys: [tls.crt]}
