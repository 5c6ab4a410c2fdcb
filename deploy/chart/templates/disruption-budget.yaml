{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "syncguard.metadata" . | nindent 2 }}
  annotations:
    # After the pods: Argo CD would wait on the budget's health, which is poor until they are ready.
    argocd.argoproj.io/sync-wave: "1"
spec:
  maxUnavailable: 1
  # A broken pod must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "syncguard.selector" . | nindent 6 }}
{{- end }}
