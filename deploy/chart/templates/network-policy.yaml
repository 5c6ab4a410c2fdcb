{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "syncguard.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "syncguard.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $peers := dict "webhook" .Values.networkPolicy.webhookFrom "probes" .Values.networkPolicy.metricsFrom }}
    - ports:
        - port: {{ get $.Values.ports $port }}
          protocol: TCP
      {{- with $peers }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
