{{- $argocd := include "syncguard.argocdNamespace" . }}
{{- $controller := (.Values.config.argocd).controllerAccount | default "argocd-application-controller" }}
{{- $users := list }}
{{- range prepend .Values.argocdServiceAccounts $controller | uniq }}
{{- $users = append $users (printf "system:serviceaccount:%s:%s" $argocd .) }}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "syncguard.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: validate.syncguard.dev
    {{- include "syncguard.webhook" (list . "/validate") | nindent 4 }}
    failurePolicy: {{ .Values.failurePolicy }}
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [applications, applicationsets, appprojects]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    # What these conditions leave out cannot be blocked by an outage.
    matchConditions:
      - name: new-spec
        expression: oldObject == null || object.?spec != oldObject.?spec
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
      # Argo CD's API server does not start until it has created this project.
      - name: not-creating-the-default-project
        expression: >-
          !(oldObject == null && request.kind.kind == 'AppProject' && object.metadata.name == 'default')
      {{- with .Values.selfApplication.name }}
      - name: not-the-application-that-installs-syncguard
        expression: >-
          !(request.kind.kind == 'Application'
          && request.namespace == {{ $.Values.selfApplication.namespace | default $argocd | quote }}
          && object.metadata.name == {{ quote . }})
      {{- end }}
      # Argo CD starts a sync by writing the whole object back, less its empty fields, which can look like a
      # new spec. A manifest that it applies from Git comes under its field manager, and is checked all the same.
      - name: not-argo-cd-starting-a-sync
        expression: >-
          !(oldObject != null && has(object.operation) && !has(oldObject.operation)
          && request.userInfo.username in {{ toJson $users }}
          && request.options.?fieldManager.orValue('') != 'argocd-controller')
  # Apart from the above, so that no outage ever blocks a deletion.
  - name: delete.syncguard.dev
    {{- include "syncguard.webhook" (list . "/validate") | nindent 4 }}
    failurePolicy: Ignore
    rules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [appprojects]
        operations: [DELETE]
        scope: Namespaced
