# Measured on cloudapp-suites/cloudapps-catalog at 7646596fc423.
pattern: airflow
chart: airflow
version: "1.18.0"
repositories: [https://airflow.apache.org]
namespace: ns1
renders:
  - release: airflow
    tiers: [advise]
    unstable:
      Secret/airflow-api-secret-key: [/data/api-secret-key]
      Secret/airflow-broker-url: [/data/connection]
      Secret/airflow-fernet-key: [/data/fernet-key]
      Secret/airflow-jwt-secret: [/data/jwt-secret]
      Secret/airflow-redis-password: [/data/password]
  - release: prod
    tiers: [advise]
    unstable: &release-unrelated
      Secret/prod-api-secret-key: [/data/api-secret-key]
      Secret/prod-broker-url: [/data/connection]
      Secret/prod-fernet-key: [/data/fernet-key]
      Secret/prod-jwt-secret: [/data/jwt-secret]
      Secret/prod-redis-password: [/data/password]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [advise]
    unstable: *release-unrelated
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [advise]
    unstable:
      Secret/team-payments-production-eu-west-1-platform-services-api-secret-key: [/data/api-secret-key]
      Secret/team-payments-production-eu-west-1-platform-services-broker-url: [/data/connection]
      Secret/team-payments-production-eu-west-1-platform-services-fernet-key: [/data/fernet-key]
      Secret/team-payments-production-eu-west-1-platform-services-jwt-secret: [/data/jwt-secret]
      Secret/team-payments-production-eu-west-1-platform-services-redis-password: [/data/password]
  - release: prod
    values: {namespaceOverride: other}
    tiers: [advise]
    unstable: *release-unrelated
  - release: prod
    values: {airflowVersion: "2.10.5"}
    tiers: [advise]
    unstable:
      Secret/prod-broker-url: [/data/connection]
      Secret/prod-fernet-key: [/data/fernet-key]
      Secret/prod-redis-password: [/data/password]
      Secret/prod-webserver-secret-key: [/data/webserver-secret-key]
      Deployment/prod-webserver: [/spec/template/metadata/annotations/checksum~1webserver-secret-key]
      StatefulSet/prod-worker: [/spec/template/metadata/annotations/checksum~1webserver-secret-key]
  - release: prod
    values: {fernetKeySecretName: s, jwtSecretName: s, apiSecretKeySecretName: s, redis: {passwordSecretName: s}, data: {brokerUrlSecretName: s}}
  - release: prod
    values: {fernetKey: placeholder, jwtSecret: placeholder, apiSecretKey: placeholder, redis: {password: placeholder}}
  - release: prod
    values: {useStandardNaming: true}
    tiers: [advise]
    unstable:
      Secret/prod-airflow-api-secret-key: [/data/api-secret-key]
      Secret/prod-broker-url: [/data/connection]
      Secret/prod-fernet-key: [/data/fernet-key]
      Secret/prod-jwt-secret: [/data/jwt-secret]
      Secret/prod-redis-password: [/data/password]
