# Measured on jupyterhub/zero-to-jupyterhub-k8s at 5c5f5df75158.
pattern: jupyterhub
chart: jupyterhub
version: "4.4.0"
repositories: [https://hub.jupyter.org/helm-chart/]
namespace: ns1
configurationChecksums: [checksum/secret]
renders:
  - release: jupyterhub
    tiers: [protect]
    unstable: &default
      Secret/hub: [/data/hub.config.ConfigurableHTTPProxy.auth_token, /data/hub.config.CryptKeeper.keys, /data/hub.config.JupyterHub.cookie_secret]
      Deployment/hub: [/spec/template/metadata/annotations/checksum~1secret]
      Deployment/proxy: [/spec/template/metadata/annotations/checksum~1auth-token]
  - release: prod
    tiers: [protect]
    unstable: *default
    resources:
      ClusterRole: [prod-user-scheduler]
      ClusterRoleBinding: [prod-user-scheduler]
      ConfigMap: [hub, user-scheduler]
      DaemonSet: [continuous-image-puller, hook-image-puller]
      Deployment: [hub, proxy, user-scheduler]
      Job: [hook-image-awaiter]
      NetworkPolicy: [hub, proxy, singleuser]
      PersistentVolumeClaim: [hub-db-dir]
      PodDisruptionBudget: [user-placeholder, user-scheduler]
      Role: [hub, hook-image-awaiter]
      RoleBinding: [hub, hook-image-awaiter]
      Secret: [hub]
      Service: [hub, proxy-api, proxy-public]
      ServiceAccount: [hub, continuous-image-puller, user-scheduler, hook-image-puller, hook-image-awaiter]
      StatefulSet: [user-placeholder]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [protect]
    unstable:
      Secret/fn-hub: [/data/hub.config.ConfigurableHTTPProxy.auth_token, /data/hub.config.CryptKeeper.keys, /data/hub.config.JupyterHub.cookie_secret]
      Deployment/fn-hub: [/spec/template/metadata/annotations/checksum~1secret]
      Deployment/fn-proxy: [/spec/template/metadata/annotations/checksum~1auth-token]
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [protect]
    unstable: *default
  - release: prod
    values: {namespaceOverride: other}
    tiers: [protect]
    unstable: *default
  - release: prod
    values: {hub: {config: {ConfigurableHTTPProxy: {auth_token: placeholder}, JupyterHub: {cookie_secret: placeholder}, CryptKeeper: {keys: [placeholder]}}}}
  - release: prod
    values: {hub: {existingSecret: s}}
    tiers: [protect]
    unstable: *default
