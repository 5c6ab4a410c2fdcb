# expect: deny no-production-prune
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: production
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/acme-shop/deploy.git', path: shop, targetRevision: main}
  syncPolicy: {automated: {prune: true}}
---
# expect: allow
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: production
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/acme-shop/deploy.git', path: shop, targetRevision: main}
  syncPolicy: {automated: {selfHeal: true}}
---
# expect: allow
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/acme-shop/deploy.git', path: shop, targetRevision: main}
  syncPolicy: {automated: {prune: true}}
---
# expect: deny production-prune-is-manual - a step of a RollingSync
# user: system:serviceaccount:argocd:argocd-applicationset-controller
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: shops, uid: '1'}]
spec:
  project: production
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/acme-shop/deploy.git', path: shop, targetRevision: main}
  syncPolicy: {automated: {enabled: false, prune: true}}
operation: {sync: {prune: true}}
---
# expect: deny production-prune-is-manual - a parent's manifest that brings a running sync
# user: system:serviceaccount:argocd:argocd-application-controller
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: production
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/acme-shop/deploy.git', path: shop, targetRevision: main}
  syncPolicy: {automated: {enabled: false, prune: true}}
operation: {sync: {}}
status:
  operationState: {phase: Running, startedAt: '2030-01-01T00:00:00Z', operation: {sync: {prune: true}}}
---
# expect: deny no-production-prune-by-set - a set whose steps would prune
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shops
  labels: {owner: shop}
spec:
  generators: [{clusters: {}}]
  strategy: {type: RollingSync, rollingSync: {steps: [{matchExpressions: []}]}}
  template:
    metadata:
      name: 'shop-{{name}}'
      labels: {owner: shop}
      annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
    spec:
      project: '{{name}}'
      destination: {name: '{{name}}', namespace: shop}
      source: {repoURL: 'https://git.example.com/acme-shop/deploy.git', path: shop, targetRevision: main}
      syncPolicy: {automated: {prune: true}}
