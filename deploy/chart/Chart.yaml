apiVersion: v2
name: syncguard
description: An admission webhook that stops Argo CD from dropping changes and from syncing in loops
type: application
version: 0.1.0
appVersion: 0.1.0
# The webhooks' matchConditions need it.
kubeVersion: ">=1.30.0-0"
keywords: [argocd, admission, webhook, gitops]
annotations:
  artifacthub.io/license: Apache-2.0
