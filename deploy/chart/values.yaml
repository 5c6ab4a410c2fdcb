image:
  # No image is published: build the Dockerfile and name your copy here.
  repository: localhost/syncguard
  # The chart's appVersion if empty.
  tag: ""
  # Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# The policy file; see docs/configuration.md. Running pods reload it.
config:
  version: 1
  argocd:
    namespace: argocd

# The namespaces whose Applications, ApplicationSets and AppProjects this installation looks after. All if empty.
# With one installation for each of several Argo CDs, give each its own.
namespaceSelector: {}

# What happens to a spec change while no replica answers: Ignore admits it unchecked, Fail refuses it.
# Empty means Ignore, or Fail if `config` sets a rule to deny and has mode enforce anywhere.
failurePolicy: ""
# The same for just the syncs and writes that would lose a held password: Fail makes them wait, Ignore lets it change.
holdFailurePolicy: Fail
timeoutSeconds: 5

# The Application that installs this chart. No outage blocks it, so it can mend one.
selfApplication:
  name: syncguard
  # Argo CD's namespace if empty.
  namespace: ""

# Argo CD's ServiceAccounts that start syncs, besides the application controller's.
argocdServiceAccounts:
  - argocd-server
  - argocd-applicationset-controller

rbac:
  # Lets syncguard repair existing Applications and renew frozen certificates.
  patchApplications: true

# Asks Argo CD's repo server what each Application really renders, and so ends the loops of charts that syncguard does
# not know. syncguard then sees every rendered manifest, Secrets included. See docs/rendering.md.
render:
  enabled: false
  # HOST:PORT. If empty, argocd-repo-server.NAMESPACE.svc:8081 in Argo CD's namespace.
  repoServer: ""
  # The repository Secrets and credential templates, in Argo CD's namespace, that syncguard may read.
  repositorySecrets: []
  tls:
    # For a repo server that runs with --disable-tls.
    plaintext: false
    # As PEM. If empty, the repo server's certificate is not verified, which is also Argo CD's default.
    ca: ""
    # A kubernetes.io/tls Secret in the release's namespace, for a repo server that requires a client certificate.
    clientSecret: ""
  # Lets syncguard through a NetworkPolicy that already guards the repo server, as Argo CD's own manifests have.
  # WARNING: where no NetworkPolicy selects the repo server yet, this one would cut Argo CD off from it.
  networkPolicy:
    enabled: false
    # The labels of the repo server's pods. If empty, app.kubernetes.io/name: argocd-repo-server.
    podLabels: {}
    port: 8081

tls:
  # managed: syncguard keeps a CA in a Secret and rotates it. certManager and secret: it reads files.
  mode: managed
  managed:
    # The binary's defaults if empty.
    caLifetime: ""
    leafLifetime: ""
    caSettle: ""
  certManager:
    # An issuer that fills in ca.crt. If empty, the chart makes a CA issuer of its own.
    issuerRef: {}
  secret:
    # A kubernetes.io/tls Secret with a certificate for NAME.NAMESPACE.svc.
    name: ""
    # Its CA as PEM. Leave it empty if something else injects the bundle.
    caBundle: ""
  # As PEM. If set, only clients with a certificate from this CA are served.
  clientCA: ""

service:
  port: 443
# The container's.
ports:
  webhook: 8443
  probes: 8080
# For API servers that cannot reach the pod network.
hostNetwork: false

# error, warn, info or debug. Debug says why each Application was or was not patched.
logLevel: info

# How long a terminating pod goes on serving while it is taken out of the Service.
drainDelay: 5s
terminationGracePeriodSeconds: 30

resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    # Above the peak under the largest allowed requests: `make bench SCENARIOS=largest`.
    memory: 512Mi

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach the webhook port: the API servers. Anyone if empty.
  webhookFrom: []
  # Peers that may read the metrics. Anyone if empty.
  metricsFrom: []

# These two need the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  # Alerts when the webhook's own certificate has less left. Keep it under a third of the certificate's lifetime.
  certificateHoursLeft: 24
  # The same for an Application's frozen certificate. Keep it under the policy's renewal.before.
  frozenCertificateDaysLeft: 14
  labels: {}

# A ConfigMap with dashboard.json, for the sidecar of Grafana's chart.
dashboard:
  enabled: false
  # The release's namespace if empty.
  namespace: ""
  labels:
    grafana_dashboard: "1"

# The name of every resource. If empty, the release's name, with "-syncguard" unless it has that already.
fullnameOverride: ""
webhookAnnotations: {}
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
priorityClassName: ""
nodeSelector: {}
tolerations: []
# If empty, replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []
extraArgs: []
extraEnv: []
