id: victoria-metrics-k8s-stack
summary: The VictoriaMetrics stack generates its operator's certificate and Grafana's admin password on every render.
remedy: Set victoria-metrics-operator.admissionWebhooks.certManager.enabled and grafana.admin.existingSecret.
chart: victoria-metrics-k8s-stack
repositories: [https://victoriametrics.github.io/helm-charts, oci://ghcr.io/victoriametrics/helm-charts]
anyRepository: true
tier: quiet
defaults:
  grafana.enabled: true
  victoria-metrics-operator.enabled: true
subcharts:
  - {pattern: victoria-metrics-operator, versions: ">=0.25.0", when: [victoria-metrics-operator.enabled]}
  - {pattern: grafana, when: [grafana.enabled]}
