apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "syncguard.metadata" . | nindent 2 }}
data:
  policy.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
  {{- with .Values.tls.clientCA }}
  client-ca.crt: {{ quote . }}
  {{- end }}
