id: eck-operator
summary: Before 2.8.0, ECK's webhook is rendered with a placeholder CA bundle, which the operator replaces.
remedy: Upgrade the chart to 2.8.0 or later, or set webhook.caBundle.
chart: eck-operator
repositories: [https://helm.elastic.co]
anyRepository: true
versions: "<2.8.0"
tier: freeze
defaults:
  webhook.enabled: true
names:
  name: ["{.nameOverride} | trunc 63", elastic-operator]
signature: ["ValidatingWebhookConfiguration/{name}.{namespace}.k8s.elastic.co"]
parts:
  - holds: runtime
    when: [webhook.enabled]
    unless: [webhook.caBundle and webhook.caBundle != Cg==]
    resources:
      - {kind: ValidatingWebhookConfiguration, name: "{name}.{namespace}.k8s.elastic.co", caBundle: true, entries: 13}
