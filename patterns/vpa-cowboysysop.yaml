id: vpa-cowboysysop
summary: The cowboysysop Vertical Pod Autoscaler generates its admission controller's certificate on every render.
remedy: Set admissionController.tls.existingSecret, or caCert, cert and key under admissionController.tls.
chart: vertical-pod-autoscaler
repositories: [https://cowboysysop.github.io/charts, oci://ghcr.io/cowboysysop/charts]
tier: freeze
defaults:
  admissionController.enabled: true
signature:
  - Deployment/{fullname}-admission-controller | trunc 63
  - Deployment/{fullname}-recommender | trunc 63
# The controller registers its own webhook, so no CA bundle is rendered.
parts:
  - holds: certificate
    days: 365
    when: [admissionController.enabled]
    unless:
      - admissionController.tls.existingSecret
      - admissionController.tls.caCert or admissionController.tls.cert or admissionController.tls.key
    resources:
      - kind: Secret
        name: "{fullname}-admission-controller-tls | trunc 63"
        keys: [ca.crt, tls.crt, tls.key]
      - kind: Deployment
        name: "{fullname}-admission-controller | trunc 63"
        podAnnotations: [checksum/tls-secret]
