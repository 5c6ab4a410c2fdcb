id: gitea
summary: With its single PostgreSQL switched on, Gitea generates the postgres user's password on every render.
remedy: Set postgresql.global.postgresql.auth.existingSecret or postgresql.global.postgresql.auth.postgresPassword.
chart: gitea
repositories:
  - https://dl.gitea.com/charts
  - https://dl.gitea.io/charts
  - oci://docker.gitea.com/charts
  - oci://registry-1.docker.io/giteacharts
tier: freeze
subcharts:
  - pattern: bitnami-postgresql
    versions: ">=8.0.0"
    when: [postgresql.enabled]
    defaults: {global.postgresql.auth.username: gitea, global.postgresql.auth.password: fixed}
