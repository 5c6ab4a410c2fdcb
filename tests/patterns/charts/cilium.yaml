# Measured on cilium/charts at 009b5e958217.
pattern: cilium
chart: cilium
version: "1.20.0"
repositories: [https://helm.cilium.io, oci://quay.io/cilium/charts]
namespace: kube-system
days: 365
renders:
  - release: cilium
    tiers: [quiet]
    unstable: &default
      Secret/cilium-ca: [/data/ca.crt, /data/ca.key]
      Secret/hubble-server-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
  - release: prod
    tiers: [quiet]
    unstable: *default
    resources:
      ClusterRole: [cilium, cilium-operator]
      ClusterRoleBinding: [cilium, cilium-operator]
      ConfigMap: [cilium-config, cilium-envoy-config]
      DaemonSet: [cilium, cilium-envoy]
      Deployment: [cilium-operator]
      Namespace: [cilium-secrets]
      Role: [cilium-config-agent, cilium-tlsinterception-secrets, cilium-operator-tlsinterception-secrets,
        cilium-operator-ztunnel]
      RoleBinding: [cilium-config-agent, cilium-tlsinterception-secrets, cilium-operator-tlsinterception-secrets,
        cilium-operator-ztunnel]
      Secret: [cilium-ca, hubble-server-certs]
      Service: [cilium-envoy, hubble-peer]
      ServiceAccount: [cilium, cilium-envoy, cilium-operator]
  - release: prod
    values: {fullnameOverride: fn}
    tiers: [quiet]
    unstable: *default
  - release: team-payments-production-eu-west-1-platform-services
    tiers: [quiet]
    unstable: *default
  - release: prod
    values: {namespaceOverride: other}
    tiers: [quiet]
    unstable: *default
  - release: prod
    values: {hubble: {relay: {enabled: true}, ui: {enabled: true}}}
    tiers: [quiet]
    unstable:
      Secret/cilium-ca: [/data/ca.crt, /data/ca.key]
      Secret/hubble-relay-client-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/hubble-server-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
  - release: prod
    values: {hubble: {relay: {enabled: true, tls: {server: {enabled: true}}}, ui: {enabled: true}, metrics: {enabled: [dns], tls: {enabled: true}}}}
    tiers: [quiet]
    unstable:
      Secret/cilium-ca: [/data/ca.crt, /data/ca.key]
      Secret/hubble-metrics-server-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/hubble-relay-client-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/hubble-relay-server-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/hubble-server-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/hubble-ui-client-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
  - release: prod
    values: {clustermesh: {useAPIServer: true}, cluster: {name: c1, id: 1}}
    tiers: [quiet]
    unstable:
      Secret/cilium-ca: [/data/ca.crt, /data/ca.key]
      Secret/clustermesh-apiserver-admin-cert: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/clustermesh-apiserver-local-cert: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/clustermesh-apiserver-remote-cert: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/clustermesh-apiserver-server-cert: [/data/ca.crt, /data/tls.crt, /data/tls.key]
      Secret/hubble-server-certs: [/data/ca.crt, /data/tls.crt, /data/tls.key]
  - release: prod
    values: {hubble: {tls: {auto: {method: cronJob}}}}
  - release: prod
    values: {hubble: {enabled: false}}
  - release: prod
    values: {hubble: {tls: {enabled: false}}}
  - release: prod
    values: {hubble: {tls: {auto: {method: certmanager, certManagerIssuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: ca}}}}}
  - release: prod
    values: {tls: {ca: {cert: THROWAWAY-CA-LEFT-OUT, key: THROWAWAY-CA-LEFT-OUT}}}
    tiers: [quiet]
    unstable:
      Secret/hubble-server-certs: [/data/tls.crt, /data/tls.key]
