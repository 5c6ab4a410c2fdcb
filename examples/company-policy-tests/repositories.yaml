# expect: deny team-repositories
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/other/deploy.git', path: shop, targetRevision: main}
---
# expect: deny team-repositories - another organisation with the same beginning
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/acme-shop-evil/deploy.git', path: shop, targetRevision: main}
---
# expect: deny team-repositories - Git resolves the dots
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/acme-shop/../other/deploy.git', path: shop, targetRevision: main}
---
# expect: allow - the rule is for the teams' projects
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: sandbox
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: 'https://git.example.com/other/deploy.git', path: shop, targetRevision: main}
---
# expect: deny team-repositories - a hydrator deploys from its sync source
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: shop}
  sourceHydrator:
    drySource: {repoURL: 'https://git.example.com/acme-shop/deploy.git', path: shop, targetRevision: main}
    syncSource: {repoURL: 'https://git.example.com/other/deploy.git', path: shop, targetBranch: live}
---
# expect: deny team-repositories - a sync request with a source of its own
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
---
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
operation:
  sync:
    source: {repoURL: 'https://git.example.com/other/deploy.git', path: shop}
---
# expect: deny team-repositories - a component from another repository
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: blog
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: blog}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: blog
    targetRevision: main
    kustomize: {components: ['https://git.example.com/other/deploy.git//extra']}
---
# expect: deny team-repositories - a patch that is a URL
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: wiki
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: wiki}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: wiki
    targetRevision: main
    kustomize: {patches: [{path: 'https://example.org/patch.yaml'}]}
---
# expect: deny team-repositories - Kustomize reads this dotted capital as an i
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: forum
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: forum}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: forum
    targetRevision: main
    kustomize: {components: ['gİthub.com/other/deploy.git//extra']}
---
# expect: deny team-repositories - Helm reads a second file out of the name
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: search
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: search}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: apps/search
    targetRevision: main
    helm: {fileParameters: [{name: 'extra=https://example.org/a.yaml,b', path: b.txt}]}
---
# expect: deny team-repositories - a component that may be outside the repository
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: cart
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: cart}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: apps/cart
    targetRevision: main
    kustomize: {components: [../../../other/extra]}
---
# expect: allow - one below the path
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: basket
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: basket}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: apps/basket
    targetRevision: main
    kustomize: {components: [./components/extra]}
---
# expect: deny team-repositories - Jsonnet code that imports a file
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: prices
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: prices}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: prices
    targetRevision: main
    directory: {jsonnet: {tlas: [{name: more, code: true, value: 'import "/other/prices.json"'}]}}
---
# expect: allow - Jsonnet code with a longer word
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: prices
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: prices}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: prices
    targetRevision: main
    directory: {jsonnet: {tlas: [{name: more, code: true, value: '{tier: "important"}'}]}}
---
# expect: deny team-repositories - Helm splits the path of a values file at a comma
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: stock
  labels: {owner: shop}
  annotations: {notifications.argoproj.io/subscribe.on-sync-failed.slack: shop}
spec:
  project: team-shop
  destination: {name: in-cluster, namespace: stock}
  source:
    repoURL: https://git.example.com/acme-shop/deploy.git
    path: stock,/other
    targetRevision: main
    helm: {valueFiles: [values.yaml]}
