# Generated from deploy/chart by `make manifests`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: syncguard
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: syncguard/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: syncguard
  namespace: "syncguard"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # After the pods: Argo CD would wait on the budget's health, which is poor until they are ready.
    argocd.argoproj.io/sync-wave: "1"
spec:
  maxUnavailable: 1
  # A broken pod must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: syncguard
      app.kubernetes.io/instance: "syncguard"
---
# Source: syncguard/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: syncguard
  namespace: "syncguard"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
---
# Source: syncguard/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: syncguard
  namespace: "syncguard"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
data:
  policy.yaml: |
    argocd:
      namespace: argocd
    version: 1
---
# Source: syncguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: syncguard
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # A frozen chart's expiry date is read from the caBundle in one of these, so that no Secret need be read.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [syncguard]
    verbs: [get, list, watch, patch]
---
# Source: syncguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: syncguard
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: syncguard
subjects:
  - kind: ServiceAccount
    name: syncguard
    namespace: "syncguard"
---
# Source: syncguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: syncguard-settings
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-cm]
    verbs: [get, list, watch]
  # Argo CD's release is read from the tag of this workload's image.
  - apiGroups: [apps]
    resources: [statefulsets, deployments]
    resourceNames: [argocd-application-controller]
    verbs: [get, list, watch]
---
# Source: syncguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: syncguard
  namespace: "syncguard"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
rules:
  # The Secret is created by server-side apply, so even `create` can be limited to one name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [syncguard-ca]
    verbs: [get, list, watch, create, patch]
---
# Source: syncguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: syncguard-settings
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: syncguard-settings
subjects:
  - kind: ServiceAccount
    name: syncguard
    namespace: "syncguard"
---
# Source: syncguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: syncguard
  namespace: "syncguard"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: syncguard
subjects:
  - kind: ServiceAccount
    name: syncguard
    namespace: "syncguard"
---
# Source: syncguard/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: syncguard
  namespace: "syncguard"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: metrics
      port: 8080
      targetPort: probes
---
# Source: syncguard/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: syncguard
  namespace: "syncguard"
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: syncguard
      app.kubernetes.io/instance: "syncguard"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: syncguard
        app.kubernetes.io/name: syncguard
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: syncguard
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: syncguard
                    app.kubernetes.io/instance: "syncguard"
      containers:
        - name: syncguard
          image: "localhost/syncguard:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --name=syncguard
            - --namespace=syncguard
            - --config=/etc/syncguard/policy.yaml
            - --listen=$(POD_IP):8443
            - --probe-listen=$(POD_IP):8080
            - --drain-delay=5s
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: webhook
              containerPort: 8443
            - name: probes
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # Whole directories, because the kubelet never updates a subPath.
          volumeMounts:
            - name: config
              mountPath: /etc/syncguard
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: syncguard
---
# Source: syncguard/templates/mutating-webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: syncguard
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
  annotations:
    argocd.argoproj.io/sync-wave: "1"
webhooks:
  - name: mutate.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /mutate
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: not-being-deleted-unless-the-record-changes
        expression: >-
          !has(object.metadata.deletionTimestamp)
          || (oldObject != null && object.metadata.?annotations[?'syncguard.dev/added'].hasValue()
          && object.metadata.?annotations[?'syncguard.dev/added'] != oldObject.metadata.?annotations[?'syncguard.dev/added'])
      # Only a named chart or one of our annotations can lead to a patch, so a plain Git path costs no call.
      # An empty ignoreDifferences is the exception: it is put back when Argo CD drops it, so that we never fill it.
      - name: names-a-chart-or-is-annotated
        expression: >-
          ['syncguard.dev/added', 'syncguard.dev/patterns'].exists(key, object.metadata.?annotations[?key].hasValue())
          || (oldObject != null && oldObject.metadata.?annotations[?'syncguard.dev/added'].hasValue())
          || (oldObject != null && oldObject.?spec.?ignoreDifferences.optMap(rules, size(rules) == 0).orValue(false))
          || (object.?spec.?sources.orValue([]) + [object.?spec.?source.orValue({})])
          .exists(source, has(source.chart) || source.?repoURL.orValue('').startsWith('oci://'))
      # Applications have no status subresource, so most updates are status writes. They stop here.
      - name: new-spec-or-annotation-or-sync-of-a-patched-application
        expression: >-
          oldObject == null
          || object.?spec != oldObject.?spec
          || ['syncguard.dev/added', 'syncguard.dev/patterns', 'syncguard.dev/exempt', 'syncguard.dev/exempt-reason']
          .exists(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
          || (has(object.operation) != has(oldObject.operation)
          && (object.metadata.?annotations[?'syncguard.dev/added'].hasValue() || oldObject.metadata.?annotations[?'syncguard.dev/added'].hasValue()))
  # The API server names this entry when it refuses a write. It sees what the one above has patched, so while a replica
  # answers it has next to nothing to do.
  - name: held-password-waits-for.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /mutate
    failurePolicy: Fail
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications]
        operations: [UPDATE]
        scope: Namespaced
    matchConditions:
      # A parent with server-side diff makes dry runs, and would fail as a whole.
      - name: would-lose-a-held-password
        expression: >-
          oldObject.metadata.?annotations[?'syncguard.dev/added'].orValue('').contains('"holds":"password"')
          && !request.?dryRun.orValue(false)
          && !has(object.metadata.deletionTimestamp)
          && !object.metadata.?annotations[?'syncguard.dev/patterns'].orValue('').matches('(^|,) *none *(,|$)')
          && (!object.metadata.?annotations[?'syncguard.dev/added'].orValue('').contains('"holds":"password"')
          || (object.?spec.?ignoreDifferences != oldObject.?spec.?ignoreDifferences
          && oldObject.?spec.?ignoreDifferences.orValue([])
          .exists(rule, rule.kind == 'Secret' && !(rule in object.?spec.?ignoreDifferences.orValue([]))))
          || (has(object.operation) && !has(oldObject.operation) && !object.operation.?sync.?dryRun.orValue(false)
          && (!('RespectIgnoreDifferences=true' in object.operation.?sync.?syncOptions.orValue([]))
          || object.?spec.?ignoreDifferences.orValue([]).exists(rule, has(rule.jsonPointers)
          && !('/data' in rule.jsonPointers) && rule.jsonPointers.exists(path, path.startsWith('/stringData/'))))))
          && !(request.namespace == 'argocd' && object.metadata.name == 'syncguard')
          && !oldObject.?status.?resources.orValue([]).exists(resource,
          resource.?kind.orValue('') == 'MutatingWebhookConfiguration' && resource.?name.orValue('') == 'syncguard')
  - name: probe.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /mutate
    failurePolicy: Fail
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "syncguard"
    objectSelector:
      matchLabels:
        syncguard.dev/probe: mutating-webhook
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [events]
        operations: [CREATE]
        scope: Namespaced
    matchConditions:
      - name: a-dry-run
        expression: request.?dryRun.orValue(false)
---
# Source: syncguard/templates/validating-webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: syncguard
  labels:
    app.kubernetes.io/name: syncguard
    app.kubernetes.io/instance: "syncguard"
    app.kubernetes.io/version: "0.1.0"
  annotations:
    argocd.argoproj.io/sync-wave: "1"
webhooks:
  - name: validate.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /validate
    failurePolicy: Ignore
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications, applicationsets, appprojects]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: new-spec-that-can-wait-for-the-end-of-an-outage
        expression: >-
          (oldObject == null || object.?spec != oldObject.?spec)
          && !((oldObject != null && has(oldObject.metadata.deletionTimestamp)) && oldObject.metadata.?deletionGracePeriodSeconds.orValue(0) == 0 && size(object.metadata.?finalizers.orValue([])) == 0)
          && !((oldObject == null && request.kind.kind == 'AppProject' && request.namespace == 'argocd' && object.metadata.name == 'default') || (request.kind.kind == 'Application' && request.namespace == 'argocd' && object.metadata.name == 'syncguard' && object.?spec.?destination.?namespace.orValue('') == 'syncguard') || (oldObject != null && has(object.operation) && !has(oldObject.operation) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')) || ((oldObject != null && has(oldObject.metadata.deletionTimestamp)) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')))
  # Apart from the above, so that no outage ever blocks a deletion.
  - name: delete.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /validate
    failurePolicy: Ignore
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications, applicationsets, appprojects]
        operations: [DELETE]
        scope: Namespaced
  # The other updates that can alter a verdict. An outage blocks them only under a policy that reads metadata.
  - name: update.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /validate
    failurePolicy: Ignore
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications, applicationsets, appprojects]
        operations: [UPDATE]
        scope: Namespaced
    matchConditions:
      # Under RollingSync, a set's controller brings the new spec in the write that starts the sync.
      - name: new-metadata-or-a-tenants-sync-or-status-or-a-step-of-a-rollout
        expression: >-
          has(object.operation) && !has(oldObject.operation) && !(oldObject == null || object.?spec != oldObject.?spec)
          && (object.operation.?sync.?syncStrategy.?hook.?force.orValue(false)
          || object.operation.?sync.?syncStrategy.?apply.?force.orValue(false))
          && !(object.?operation != oldObject.?operation && (object.?operation.?sync.optMap(sync, has(sync.manifests)
          || (size(sync.?sources.orValue([])) > 0 ? sync.?sources != object.?spec.?sources
          : has(sync.source) && (sync.?source != object.?spec.?source
          || object.?spec.?sources.hasValue() || object.?spec.?sourceHydrator.hasValue()))
          || ((has(sync.revision) || has(sync.revisions)) && !((request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')
          && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller))$')
          || (!has(sync.revisions) && size(sync.revision) == 40 && sync.revision.matches('^[0-9a-f]*$'))))))
          .orValue(false))) ? true :
          ((object.metadata.?labels != oldObject.metadata.?labels
          || (object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
          && !(request.userInfo.username in
          ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']))
          || (object.metadata.?annotations != oldObject.metadata.?annotations
          && [object.metadata.?annotations.orValue({}), oldObject.metadata.?annotations.orValue({})]
          .exists(annotations, size(annotations) > 1000 || annotations.exists(key, !(key in [
          'argocd.argoproj.io/application-set-refresh', 'argocd.argoproj.io/hydrate',
          'argocd.argoproj.io/hydrate-timestamp', 'argocd.argoproj.io/refresh', 'argocd.argoproj.io/refresh-timestamp',
          'argocd.argoproj.io/tracking-id', 'kubectl.kubernetes.io/last-applied-configuration',
          'notified.notifications.argoproj.io', 'syncguard.dev/added'])
          && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))))
          || (((oldObject != null && has(object.operation) && !has(oldObject.operation) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')) && request.userInfo.username.endsWith('applicationset-controller')) && (oldObject == null || object.?spec != oldObject.?spec))
          || (!(request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')
          && ((object.?operation != oldObject.?operation && (object.?operation.?sync.optMap(sync, has(sync.manifests)
          || (size(sync.?sources.orValue([])) > 0 ? sync.?sources != object.?spec.?sources
          : has(sync.source) && (sync.?source != object.?spec.?source
          || object.?spec.?sources.hasValue() || object.?spec.?sourceHydrator.hasValue()))
          || ((has(sync.revision) || has(sync.revisions)) && !((request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')
          && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller))$')
          || (!has(sync.revisions) && size(sync.revision) == 40 && sync.revision.matches('^[0-9a-f]*$'))))))
          .orValue(false)))
          || (request.kind.kind == 'Application' && (has(object.status)
          && (object.status.?history != oldObject.?status.?history
          || (has(object.status.operationState) && object.status.?operationState != oldObject.?status.?operationState)))))))
          && (((oldObject != null && has(object.operation) && !has(oldObject.operation) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')) && request.userInfo.username.endsWith('applicationset-controller'))
          || (!(oldObject == null || object.?spec != oldObject.?spec) && !((oldObject != null && has(oldObject.metadata.deletionTimestamp)) && oldObject.metadata.?deletionGracePeriodSeconds.orValue(0) == 0 && size(object.metadata.?finalizers.orValue([])) == 0)
          && !((oldObject == null && request.kind.kind == 'AppProject' && request.namespace == 'argocd' && object.metadata.name == 'default') || (request.kind.kind == 'Application' && request.namespace == 'argocd' && object.metadata.name == 'syncguard' && object.?spec.?destination.?namespace.orValue('') == 'syncguard') || (oldObject != null && has(object.operation) && !has(oldObject.operation) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')) || ((oldObject != null && has(oldObject.metadata.deletionTimestamp)) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')))))
  # What Argo CD needs to work and to mend an outage: its own syncs and deletions, the project without which
  # argocd-server does not start, and the Application that installs syncguard. They are judged whenever a replica answers.
  - name: argocd.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /validate
    failurePolicy: Ignore
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications, applicationsets, appprojects]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: a-change-that-no-outage-may-block
        expression: >-
          oldObject == null
          ? (request.kind.kind == 'Application' && request.namespace == 'argocd' && object.metadata.name == 'syncguard' && object.?spec.?destination.?namespace.orValue('') == 'syncguard')
          || ((oldObject == null && request.kind.kind == 'AppProject' && request.namespace == 'argocd' && object.metadata.name == 'default') && !(request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller'))
          : (((object.?operation != oldObject.?operation && (object.?operation.?sync.optMap(sync, has(sync.manifests)
          || (size(sync.?sources.orValue([])) > 0 ? sync.?sources != object.?spec.?sources
          : has(sync.source) && (sync.?source != object.?spec.?source
          || object.?spec.?sources.hasValue() || object.?spec.?sourceHydrator.hasValue()))
          || ((has(sync.revision) || has(sync.revisions)) && !((request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')
          && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller))$')
          || (!has(sync.revisions) && size(sync.revision) == 40 && sync.revision.matches('^[0-9a-f]*$'))))))
          .orValue(false)))
          && ((request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller') || (request.kind.kind == 'Application' && request.namespace == 'argocd' && object.metadata.name == 'syncguard' && object.?spec.?destination.?namespace.orValue('') == 'syncguard')))
          || (((oldObject == null && request.kind.kind == 'AppProject' && request.namespace == 'argocd' && object.metadata.name == 'default') || (request.kind.kind == 'Application' && request.namespace == 'argocd' && object.metadata.name == 'syncguard' && object.?spec.?destination.?namespace.orValue('') == 'syncguard') || (oldObject != null && has(object.operation) && !has(oldObject.operation) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')) || ((oldObject != null && has(oldObject.metadata.deletionTimestamp)) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')))
          && ((oldObject == null || object.?spec != oldObject.?spec) || (object.metadata.?labels != oldObject.metadata.?labels
          || (object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
          && !(request.userInfo.username in
          ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']))
          || (object.metadata.?annotations != oldObject.metadata.?annotations
          && [object.metadata.?annotations.orValue({}), oldObject.metadata.?annotations.orValue({})]
          .exists(annotations, size(annotations) > 1000 || annotations.exists(key, !(key in [
          'argocd.argoproj.io/application-set-refresh', 'argocd.argoproj.io/hydrate',
          'argocd.argoproj.io/hydrate-timestamp', 'argocd.argoproj.io/refresh', 'argocd.argoproj.io/refresh-timestamp',
          'argocd.argoproj.io/tracking-id', 'kubectl.kubernetes.io/last-applied-configuration',
          'notified.notifications.argoproj.io', 'syncguard.dev/added'])
          && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))))
          || (!(request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')
          && (request.kind.kind == 'Application' && (has(object.status)
          && (object.status.?history != oldObject.?status.?history
          || (has(object.status.operationState) && object.status.?operationState != oldObject.?status.?operationState))))))
          && !((oldObject != null && has(object.operation) && !has(oldObject.operation) && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller')) && request.userInfo.username.endsWith('applicationset-controller'))))
          && !((oldObject != null && has(oldObject.metadata.deletionTimestamp)) && oldObject.metadata.?deletionGracePeriodSeconds.orValue(0) == 0 && size(object.metadata.?finalizers.orValue([])) == 0)
  # The spec changes that are always allowed, so that each leaves an audit record.
  - name: record.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /record
    failurePolicy: Ignore
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications, applicationsets, appprojects]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: new-spec-that-is-not-validated
        expression: >-
          (((oldObject != null && has(oldObject.metadata.deletionTimestamp)) && oldObject.metadata.?deletionGracePeriodSeconds.orValue(0) == 0 && size(object.metadata.?finalizers.orValue([])) == 0) && (oldObject == null || object.?spec != oldObject.?spec))
          || ((oldObject == null && request.kind.kind == 'AppProject' && request.namespace == 'argocd' && object.metadata.name == 'default') && (request.userInfo.username.matches('^(system:serviceaccount:syncguard:syncguard|system:serviceaccount:argocd:(argocd-application-controller|.*application-controller|argocd-server|argocd-applicationset-controller|.*argocd-server|.*applicationset-controller))$') && request.options.?fieldManager.orValue('') != 'argocd-controller'))
  # house-confirm-data-loss. Unless the policy sets it to deny, this is called only once data has been pruned.
  - name: data.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /guard
    failurePolicy: Ignore
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications]
        operations: [UPDATE]
        scope: Namespaced
    matchConditions:
      - name: an-automated-sync-prunes-data
        expression: >-
          (oldObject.?operation.?initiatedBy.?automated.orValue(false)
          && object.?status.?operationState.?syncResult.?resources.orValue([]).filter(resource, resource.?status.orValue('') == 'Pruned' && resource.?kind.orValue('') in ["PersistentVolumeClaim","PersistentVolume","Namespace","CustomResourceDefinition","postgresql","ClickHouseInstallation","Elasticsearch","MariaDB","Kafka","MongoDBCommunity","InnoDBCluster","PerconaPGCluster","PostgresCluster","Cluster","PerconaServerMongoDB","PerconaXtraDBCluster","RabbitmqCluster"]).size()
          > oldObject.?status.?operationState.?syncResult.?resources.orValue([]).filter(resource, resource.?status.orValue('') == 'Pruned' && resource.?kind.orValue('') in ["PersistentVolumeClaim","PersistentVolume","Namespace","CustomResourceDefinition","postgresql","ClickHouseInstallation","Elasticsearch","MariaDB","Kafka","MongoDBCommunity","InnoDBCluster","PerconaPGCluster","PostgresCluster","Cluster","PerconaServerMongoDB","PerconaXtraDBCluster","RabbitmqCluster"]).size())
  - name: probe.syncguard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        name: syncguard
        namespace: "syncguard"
        port: 443
        path: /record
    failurePolicy: Fail
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "syncguard"
    objectSelector:
      matchLabels:
        syncguard.dev/probe: validating-webhook
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [events]
        operations: [CREATE]
        scope: Namespaced
    matchConditions:
      - name: a-dry-run
        expression: request.?dryRun.orValue(false)
