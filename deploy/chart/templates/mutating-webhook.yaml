{{- $renders := include "syncguard.render" . | fromYaml }}
{{- /* Conditions in CEL. */}}
{{- $record := "metadata.?annotations[?'syncguard.dev/added']" }}
{{- $holdsPassword := printf "%s.orValue('').contains('\"holds\":\"password\"')" $record }}
{{- $startsSync := "has(object.operation) && !has(oldObject.operation)" }}
{{- /* With rendering on, the second sync of an Application with a Secret may wait for the first render. */}}
{{- $isYoung := "false" }}
{{- if $renders }}
{{- $isYoung = printf "(oldObject != null && %s && size(oldObject.?status.?history.orValue([])) == 1 && object.operation.?initiatedBy.?automated.orValue(false) && oldObject.status.?resources.orValue([]).exists(resource, resource.?kind.orValue('') == 'Secret'))" $startsSync }}
{{- end }}
{{- $forPolicy := list }}
{{- /* The writes that the validator would deny for their status, also during a deletion. */}}
{{- $mayBeDenied := list }}
{{- /* Under the guard a sync that may prune data waits for its status, and a confirmation brings a refresh. */}}
{{- if include "syncguard.guardsData" . }}
{{- $approval := "metadata.?annotations[?'argocd.argoproj.io/deletion-approved']" }}
{{- $forPolicy = list (include "syncguard.mayPruneData" . | replace "\n" " ") (printf "(oldObject != null && object.%s != oldObject.%s)" $approval $approval) }}
{{- end }}
{{- /* Parts of the status that Argo CD would deploy from are removed where a rule denies them. */}}
{{- if include "syncguard.hasOwnRules" . }}
{{- $forPolicy = append $forPolicy (printf "(oldObject != null && %s && object.?status.?operationState.hasValue())" $startsSync) }}
{{- $forPolicy = append $forPolicy (printf "(oldObject == null ? has(object.status) : !%s && %s)" (include "syncguard.byArgoCd" .) (include "syncguard.newPast" . | replace "\n" " ")) }}
{{- if include "syncguard.readsOperation" . }}
{{- $mayBeDenied = append $mayBeDenied (include "syncguard.prunesUnasked" . | replace "\n" " ") }}
{{- end }}
{{- $mayBeDenied = append $mayBeDenied (include "syncguard.newSourcesInStatus" . | replace "\n" " ") }}
{{- $mayBeDenied = append $mayBeDenied "(oldObject != null && object.?status.?history.hasValue() && ['project', 'destination'].exists(key, object.?spec[?key] != oldObject.?spec[?key]))" }}
{{- $forPolicy = concat $forPolicy $mayBeDenied }}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "syncguard.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: mutate.syncguard.dev
    {{- include "syncguard.webhook" (list . "/mutate") | nindent 4 }}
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
          || (oldObject != null && object.{{ $record }}.hasValue()
          && object.{{ $record }} != oldObject.{{ $record }})
          {{- range $mayBeDenied }}
          || {{ . }}
          {{- end }}
      # Only a named chart or one of our annotations can lead to a patch, so a plain Git path costs no call.
      # An empty ignoreDifferences is the exception: it is put back when Argo CD drops it, so that we never fill it.
      - name: names-a-chart-or-is-annotated
        expression: >-
          ['syncguard.dev/added', 'syncguard.dev/patterns'].exists(key, object.metadata.?annotations[?key].hasValue())
          || (oldObject != null && oldObject.metadata.?annotations[?'syncguard.dev/added'].hasValue())
          || (oldObject != null && oldObject.?spec.?ignoreDifferences.optMap(rules, size(rules) == 0).orValue(false))
          || (object.?spec.?sources.orValue([]) + [object.?spec.?source.orValue({})])
          .exists(source, has(source.chart) || source.?repoURL.orValue('').startsWith('oci://'))
          {{- if $renders }}
          || {{ $isYoung }}
          {{- end }}
          {{- range $forPolicy }}
          || {{ . }}
          {{- end }}
      # Applications have no status subresource, so most updates are status writes. They stop here.
      - name: new-spec-or-annotation-or-sync-of-a-patched-application
        expression: >-
          oldObject == null
          || object.?spec != oldObject.?spec
          || ['syncguard.dev/added', 'syncguard.dev/patterns', 'syncguard.dev/exempt', 'syncguard.dev/exempt-reason']
          .exists(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
          || (has(object.operation) != has(oldObject.operation)
          && (object.{{ $record }}.hasValue() || oldObject.{{ $record }}.hasValue()))
          {{- if $renders }}
          || {{ $isYoung }}
          {{- end }}
          {{- range $forPolicy }}
          || {{ . }}
          {{- end }}
  # The API server names this entry when it refuses a write. It sees what the one above has patched, so while a replica
  # answers it has next to nothing to do.
  - name: held-password-waits-for.syncguard.dev
    {{- include "syncguard.webhook" (list . "/mutate") | nindent 4 }}
    failurePolicy: {{ .Values.holdFailurePolicy }}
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
          oldObject.{{ $holdsPassword }}
          && !request.?dryRun.orValue(false)
          && !has(object.metadata.deletionTimestamp)
          && !object.metadata.?annotations[?'syncguard.dev/patterns'].orValue('').matches('(^|,) *none *(,|$)')
          && (!object.{{ $holdsPassword }}
          || (object.?spec.?ignoreDifferences != oldObject.?spec.?ignoreDifferences
          && oldObject.?spec.?ignoreDifferences.orValue([])
          .exists(rule, rule.kind == 'Secret' && !(rule in object.?spec.?ignoreDifferences.orValue([]))))
          || ({{ $startsSync }} && !object.operation.?sync.?dryRun.orValue(false)
          && (!('RespectIgnoreDifferences=true' in object.operation.?sync.?syncOptions.orValue([]))
          || object.?spec.?ignoreDifferences.orValue([]).exists(rule, has(rule.jsonPointers)
          && !('/data' in rule.jsonPointers) && rule.jsonPointers.exists(path, path.startsWith('/stringData/'))))))
          {{- with .Values.selfApplication.name }}
          && !(request.namespace == '{{ $.Values.selfApplication.namespace | default (include "syncguard.argocdNamespace" $) }}' && object.metadata.name == '{{ . }}')
          {{- end }}
          && !oldObject.?status.?resources.orValue([]).exists(resource,
          resource.?kind.orValue('') == 'MutatingWebhookConfiguration' && resource.?name.orValue('') == '{{ include "syncguard.name" . }}')
  {{- include "syncguard.probe" (list . "mutating-webhook" "/mutate") | nindent 2 }}
