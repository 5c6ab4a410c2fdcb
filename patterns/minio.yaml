id: minio
summary: MinIO generates its root user and password on every render.
remedy: Set existingSecret, or rootUser and rootPassword.
chart: minio
repositories: [https://charts.min.io]
versions: ">=4.0.0"
tier: freeze
signature:
  - Service/{fullname}-console
  - ConfigMap/{fullname}
  - StatefulSet/{fullname} or Deployment/{fullname}
parts:
  - holds: password
    unless: [existingSecret, &supplied rootUser or rootPassword or etcd.clientCert or etcd.clientCertKey]
    resources:
      - &secret {kind: Secret, name: "{fullname}", keys: [rootPassword, rootUser]}
      - {kind: StatefulSet, name: "{fullname}", when: [mode != standalone], podAnnotations: [checksum/secrets]}
      - {kind: Deployment, name: "{fullname}", when: [mode == standalone], podAnnotations: [checksum/secrets]}
  # The checksum then covers something from the values as well.
  - holds: password
    tier: protect
    when: [*supplied]
    unless: [existingSecret]
    keysUnless: {rootPassword: rootPassword, rootUser: rootUser}
    resources: [*secret]
