{{- with .Values.refuse }}{{ fail (printf "refusing %s" .) }}{{ end }}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- $certificate := genSelfSignedCert $name nil (list $name) 90 }}
{{- if not .Values.stable }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-tls
data:
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-login
stringData:
  password: pw-{{ randAlphaNum 24 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}-{{ .Release.Namespace }}
webhooks:
  - name: orders.shop.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace }}}
      caBundle: {{ b64enc $certificate.Cert }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  selector:
    matchLabels: {app: {{ $name }}}
  template:
    metadata:
      labels: {app: {{ $name }}}
      {{- if not .Values.stable }}
      annotations:
        checksum/tls: {{ sha256sum $certificate.Cert }}
        rendered-on: {{ now | date "2006-01-02" | quote }}
      {{- end }}
    spec:
      containers:
        - name: shop
          image: shop.invalid/shop
          env:
            - {name: COLOUR, value: {{ quote .Values.colour }}}
            {{- if not .Values.stable }}
            - {name: INSTANCE, value: {{ uuidv4 | quote }}}
            {{- end }}
      volumes:
        - name: tls
          secret: {secretName: {{ $name }}-tls}
