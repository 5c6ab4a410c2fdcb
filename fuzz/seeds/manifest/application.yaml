# A comment
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: &m {name: mesh, namespace: argocd, labels: {on: "é"}}
spec:
  project: default
  destination: {<<: {namespace: linkerd}, name: in-cluster}
  source:
    repoURL: 'https://helm.linkerd.io/edge'
    chart: linkerd-control-plane
    targetRevision: !!str 2025.1.1
    helm:
      values: |
        a: [0755, 1_000, ~]
  syncPolicy:
    syncOptions: [Prune=true, ] # why
  ignoreDifferences:
  - kind: Secret
    jsonPointers:
      - data/a
...
---
{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject",
  "metadata": {"name": "a"}, "spec": {"sourceRepos": ["!*"], "role": []}}]}
