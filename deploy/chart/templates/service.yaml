apiVersion: v1
kind: Service
metadata:
  {{- include "syncguard.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "syncguard.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: {{ .Values.service.port }}
      targetPort: webhook
    - name: metrics
      port: {{ .Values.ports.probes }}
      targetPort: probes
