{{- if eq .Values.tls.mode "certManager" }}
{{- $name := include "syncguard.name" . -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "syncguard.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "syncguard.tlsSecret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    {{- .Values.tls.certManager.issuerRef | default (dict "name" $name) | toYaml | nindent 4 }}
{{- if not .Values.tls.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "syncguard.metadata" . | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-root
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-root
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "syncguard.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: syncguard
  secretName: {{ $name }}-root
  duration: 87600h0m0s
  # cert-manager does not wait for a new CA to be trusted. With the same key, old and new certificates both verify.
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  issuerRef:
    name: {{ $name }}-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-root
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "syncguard.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
