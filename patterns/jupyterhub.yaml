id: jupyterhub
summary: JupyterHub generates its proxy token, cookie secret and encryption keys on every render.
remedy: Set ConfigurableHTTPProxy.auth_token, JupyterHub.cookie_secret and CryptKeeper.keys under hub.config.
chart: jupyterhub
repositories: [https://hub.jupyter.org/helm-chart, https://jupyterhub.github.io/helm-chart]
versions: ">=1.0.0"
# The hub's Secret, and so its checksum, also holds all of the chart's values.
tier: protect
names:
  prefix: ["{.fullnameOverride}-", ""]
signature: ["Service/{prefix}proxy-public", "Service/{prefix}proxy-api", "Deployment/{prefix}hub"]
# hub.existingSecret is no switch: the chart still renders its own Secret.
parts:
  - holds: password
    keysUnless:
      hub.config.ConfigurableHTTPProxy.auth_token: hub.config.ConfigurableHTTPProxy.auth_token or proxy.secretToken
      hub.config.CryptKeeper.keys: hub.config.CryptKeeper.keys
      hub.config.JupyterHub.cookie_secret: hub.config.JupyterHub.cookie_secret or hub.cookieSecret
    resources:
      - kind: Secret
        name: "{prefix}hub"
        keys:
          - hub.config.ConfigurableHTTPProxy.auth_token
          - hub.config.CryptKeeper.keys
          - hub.config.JupyterHub.cookie_secret
