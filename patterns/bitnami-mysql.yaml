id: bitnami-mysql
summary: Bitnami's MySQL generates its passwords on every render, and the database keeps the first ones.
remedy: Set auth.existingSecret.
chart: mysql
repositories: [oci://registry-1.docker.io/bitnamicharts, https://charts.bitnami.com/bitnami]
versions: ">=8.0.0"
tier: freeze
signature:
  - Service/{fullname}-headless or Service/{fullname}-primary-headless
  - StatefulSet/{fullname} or StatefulSet/{fullname}-primary
  - ConfigMap/{fullname} or ConfigMap/{fullname}-primary
nameContains: mysql
parts:
  - holds: password
    unless: [auth.existingSecret, auth.customPasswordFiles]
    keysUnless:
      mysql-root-password: auth.rootPassword
      mysql-password: auth.password
      mysql-replication-password: auth.replicationPassword or architecture != replication
    resources:
      - {kind: Secret, name: "{fullname}", keys: [mysql-password, mysql-replication-password, mysql-root-password]}
  # Service bindings repeat the passwords, and would stop matching held ones.
  - holds: password
    tier: advise
    when: [serviceBindings.enabled]
    unless: [auth.existingSecret, auth.customPasswordFiles]
    resources:
      - {kind: Secret, name: "{fullname}-svcbind-root", unless: [auth.rootPassword], keys: [password, uri]}
      - kind: Secret
        name: "{fullname}-svcbind-custom-user"
        when: [auth.username, not auth.password]
        keys: [password, uri]
