# Helm values: take the webhook's certificate from an existing cert-manager issuer.
tls:
  mode: certManager
  certManager:
    # It must fill in ca.crt, which cert-manager copies to the webhook configurations. ACME issuers do not.
    issuerRef:
      kind: ClusterIssuer
      name: internal-ca
