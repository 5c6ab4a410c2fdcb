#!/usr/bin/env bash
# Prints deploy/install.yaml: a namespace and the chart with its default values.
set -euo pipefail
cd "$(dirname "$0")/.."

cat <<'YAML'
# Generated from deploy/chart by `make manifests`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: syncguard
  labels:
    pod-security.kubernetes.io/enforce: restricted
YAML
helm template syncguard deploy/chart --namespace syncguard
