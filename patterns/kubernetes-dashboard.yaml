id: kubernetes-dashboard
summary: The Kubernetes Dashboard generates its CSRF key on every render.
remedy: Set app.security.csrfKey.
chart: kubernetes-dashboard
repositories: [https://kubernetes.github.io/dashboard]
anyRepository: true
versions: ">=7.3.0"
tier: freeze
defaults:
  app.mode: dashboard
signature:
  - Secret/{fullname}-csrf
  - Deployment/{fullname}-api
  - Deployment/{fullname}-metrics-scraper or Deployment/{fullname}-web
# Despite its name, checksum/config covers only the CSRF Secret.
parts:
  - holds: password
    unless: [app.security.csrfKey]
    resources:
      - {kind: Secret, name: "{fullname}-csrf", keys: [private.key]}
      - {kind: Deployment, name: "{fullname}-api", podAnnotations: [checksum/config]}
      - {kind: Deployment, name: "{fullname}-auth", when: [app.mode == dashboard], podAnnotations: [checksum/config]}
