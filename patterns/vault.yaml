id: vault
summary: Vault's injector webhook is rendered with an empty CA bundle, which the injector then fills in.
remedy: Set injector.certs.secretName and injector.certs.caBundle, or set injector.enabled to false.
chart: vault
repositories: [https://helm.releases.hashicorp.com]
tier: freeze
defaults:
  global.enabled: true
  injector.enabled: "-"
signature:
  - MutatingWebhookConfiguration/{fullname}-agent-injector-cfg
  - Service/{fullname}-agent-injector-svc
parts:
  - holds: runtime
    when: [injector.enabled == true or injector.enabled == - and global.enabled == true]
    unless: [injector.certs.caBundle]
    resources:
      - {kind: MutatingWebhookConfiguration, name: "{fullname}-agent-injector-cfg", caBundle: true, entries: 1}
