# Measured on goharbor/harbor-helm at ae011519ef17.
pattern: harbor
chart: harbor
version: "1.19.1"
repositories: [https://helm.goharbor.io]
namespace: ns1
days: 365
configurationChecksums: [checksum/secret, checksum/secret-core, checksum/secret-jobservice]
renders:
  - release: harbor
    tiers: [protect]
    unstable:
      Secret/harbor-core: [/data/CSRF_KEY, /data/secret, /data/tls.crt, /data/tls.key]
      Secret/harbor-ingress: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/harbor-jobservice: [/data/JOBSERVICE_SECRET]
      Secret/harbor-registry: [/data/REGISTRY_HTTP_SECRET]
      Secret/harbor-registry-htpasswd: [/data/REGISTRY_HTPASSWD]
      Deployment/harbor-core: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-jobservice]
      Deployment/harbor-jobservice: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core]
      Deployment/harbor-registry: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core, /spec/template/metadata/annotations/checksum~1secret-jobservice]
  - release: prod
    tiers: [protect]
    unstable: &release-unrelated
      Secret/prod-harbor-core: [/data/CSRF_KEY, /data/secret, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-ingress: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-jobservice: [/data/JOBSERVICE_SECRET]
      Secret/prod-harbor-registry: [/data/REGISTRY_HTTP_SECRET]
      Secret/prod-harbor-registry-htpasswd: [/data/REGISTRY_HTPASSWD]
      Deployment/prod-harbor-core: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-jobservice]
      Deployment/prod-harbor-jobservice: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core]
      Deployment/prod-harbor-registry: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core, /spec/template/metadata/annotations/checksum~1secret-jobservice]
    resources:
      ConfigMap: [prod-harbor-core, prod-harbor-jobservice-env, prod-harbor-jobservice, prod-harbor-portal,
        prod-harbor-registry, prod-harbor-registryctl]
      Deployment: [prod-harbor-core, prod-harbor-jobservice, prod-harbor-portal, prod-harbor-registry]
      Ingress: [prod-harbor-ingress]
      PersistentVolumeClaim: [prod-harbor-jobservice, prod-harbor-registry]
      Secret: [prod-harbor-core, prod-harbor-database, prod-harbor-ingress, prod-harbor-jobservice,
        prod-harbor-registry, prod-harbor-registry-htpasswd, prod-harbor-registryctl, prod-harbor-trivy]
      Service: [prod-harbor-core, prod-harbor-database, prod-harbor-jobservice, prod-harbor-portal, prod-harbor-redis,
        prod-harbor-registry, prod-harbor-trivy]
      StatefulSet: [prod-harbor-database, prod-harbor-redis, prod-harbor-trivy]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [protect]
    unstable:
      Secret/fn-core: [/data/CSRF_KEY, /data/secret, /data/tls.crt, /data/tls.key]
      Secret/fn-ingress: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/fn-jobservice: [/data/JOBSERVICE_SECRET]
      Secret/fn-registry: [/data/REGISTRY_HTTP_SECRET]
      Secret/fn-registry-htpasswd: [/data/REGISTRY_HTPASSWD]
      Deployment/fn-core: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-jobservice]
      Deployment/fn-jobservice: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core]
      Deployment/fn-registry: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core, /spec/template/metadata/annotations/checksum~1secret-jobservice]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [protect]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-harbor-core: [/data/CSRF_KEY, /data/secret, /data/tls.crt, /data/tls.key]
      Secret/team-payments-production-eu-west-1-platform-services-harbor-ingress: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/team-payments-production-eu-west-1-platform-services-harbor-jobservice: [/data/JOBSERVICE_SECRET]
      Secret/team-payments-production-eu-west-1-platform-services-harbor-registry: [/data/REGISTRY_HTTP_SECRET]
      Secret/team-payments-production-eu-west-1-platform-services-harbor-registry-htpasswd: [/data/REGISTRY_HTPASSWD]
      Deployment/team-payments-production-eu-west-1-platform-services-harbor-core: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-jobservice]
      Deployment/team-payments-production-eu-west-1-platform-services-harbor-jobservice: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core]
      Deployment/team-payments-production-eu-west-1-platform-services-harbor-registry: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core, /spec/template/metadata/annotations/checksum~1secret-jobservice]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [protect]
    unstable: *release-unrelated
  - release: prod
    values: {core: {secret: placeholder, xsrfKey: placeholder, secretName: tok}, jobservice: {secret: placeholder}, registry: {secret: placeholder, credentials: {htpasswdString: placeholder}}, expose: {tls: {certSource: none}}}
  - release: prod
    values: {core: {existingSecret: s, existingXsrfSecret: s, secretName: s}, jobservice: {existingSecret: s}, registry: {existingSecret: s, credentials: {existingSecret: s}}, expose: {tls: {certSource: secret, secret: {secretName: s}}}}
  - release: prod
    values: {internalTLS: {enabled: true}, metrics: {enabled: true}}
    tiers: [protect]
    unstable:
      Secret/prod-harbor-core: [/data/CSRF_KEY, /data/secret, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-core-internal-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-ingress: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-jobservice: [/data/JOBSERVICE_SECRET]
      Secret/prod-harbor-jobservice-internal-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-portal-internal-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-registry: [/data/REGISTRY_HTTP_SECRET]
      Secret/prod-harbor-registry-htpasswd: [/data/REGISTRY_HTPASSWD]
      Secret/prod-harbor-registry-internal-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-trivy-internal-tls: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Deployment/prod-harbor-core: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-jobservice, /spec/template/metadata/annotations/checksum~1tls]
      Deployment/prod-harbor-exporter: [/spec/template/metadata/annotations/checksum~1tls]
      Deployment/prod-harbor-jobservice: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core, /spec/template/metadata/annotations/checksum~1tls]
      Deployment/prod-harbor-portal: [/spec/template/metadata/annotations/checksum~1tls]
      Deployment/prod-harbor-registry: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core, /spec/template/metadata/annotations/checksum~1secret-jobservice, /spec/template/metadata/annotations/checksum~1tls]
      StatefulSet/prod-harbor-trivy: [/spec/template/metadata/annotations/checksum~1tls]
  - release: prod
    values: {expose: {type: clusterIP, tls: {auto: {commonName: h.example}}}}
    tiers: [protect]
    unstable:
      Secret/prod-harbor-core: [/data/CSRF_KEY, /data/secret, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-jobservice: [/data/JOBSERVICE_SECRET]
      Secret/prod-harbor-nginx: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/prod-harbor-registry: [/data/REGISTRY_HTTP_SECRET]
      Secret/prod-harbor-registry-htpasswd: [/data/REGISTRY_HTPASSWD]
      Deployment/prod-harbor-core: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-jobservice]
      Deployment/prod-harbor-jobservice: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core]
      Deployment/prod-harbor-nginx: [/spec/template/metadata/annotations/checksum~1secret]
      Deployment/prod-harbor-registry: [/spec/template/metadata/annotations/checksum~1secret, /spec/template/metadata/annotations/checksum~1secret-core, /spec/template/metadata/annotations/checksum~1secret-jobservice]
