# Measured on project-mirrors/gitea-helm-chart at 2d7a0d658f45.
pattern: gitea
chart: gitea
version: "12.4.0"
repositories: [https://dl.gitea.com/charts/, oci://docker.gitea.com/charts, oci://registry-1.docker.io/giteacharts]
namespace: ns1
renders:
  - {release: gitea}
  - {release: prod}
  - release: prod
    values: {fullnameOverride: fn}
  - release: prod
    values: {namespaceOverride: other}
  - release: prod
    values: {postgresql-ha: {enabled: false}, postgresql: {enabled: true}, valkey-cluster: {enabled: false}, valkey: {enabled: true}}
    tiers: [freeze]
    unstable:
      Secret/prod-postgresql: [/data/postgres-password]
  - release: prod
    values: {postgresql-ha: {enabled: false}}
  - release: prod
    values: {postgresql-ha: {enabled: false}, postgresql: {enabled: true, global: {postgresql: {auth: {postgresPassword: placeholder}}}}, valkey-cluster: {enabled: false}, valkey: {enabled: true}}
