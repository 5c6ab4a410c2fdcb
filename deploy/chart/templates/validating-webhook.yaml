{{- $argocd := include "syncguard.argocdNamespace" . }}
{{- $failurePolicy := include "syncguard.failurePolicy" . }}

{{- /* Conditions in CEL, which several entries share. One that fails or costs too much skips the call, so each loop is
limited. */}}
{{- $byArgoCd := include "syncguard.byArgoCd" . }}
{{- $startsSync := printf "(oldObject != null && has(object.operation) && !has(oldObject.operation) && %s)" $byArgoCd }}
{{- $newSpec := "(oldObject == null || object.?spec != oldObject.?spec)" }}
{{- $stepsRollout := printf "(%s && request.userInfo.username.endsWith('applicationset-controller'))" $startsSync }}
{{- /* The stored object is asked. A server-side apply can create one with a timestamp and a grace period, which then stays. */}}
{{- $isDeleting := "(oldObject != null && has(oldObject.metadata.deletionTimestamp))" }}
{{- $endsDeletion := printf "(%s && oldObject.metadata.?deletionGracePeriodSeconds.orValue(0) == 0 && size(object.metadata.?finalizers.orValue([])) == 0)" $isDeleting }}
{{- $createsDefault := printf "(oldObject == null && request.kind.kind == 'AppProject' && request.namespace == '%s' && object.metadata.name == 'default')" $argocd }}
{{- $isSelf := "false" }}
{{- with .Values.selfApplication.name }}
{{- $isSelf = printf "(request.kind.kind == 'Application' && request.namespace == '%s' && object.metadata.name == '%s' && object.?spec.?destination.?namespace.orValue('') == '%s')" ($.Values.selfApplication.namespace | default $argocd) . $.Release.Namespace }}
{{- end }}
{{- $mustPass := printf "(%s || %s || %s || (%s && %s))" $createsDefault $isSelf $startsSync $isDeleting $byArgoCd }}

{{- define "syncguard.newMetadata" -}}
(object.metadata.?labels != oldObject.metadata.?labels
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
{{- end }}

{{- /* A new sync request with sources, manifests or revisions of its own. The controller and the rest of Argo CD ask for
what they have resolved the spec's revision to. Under a custom rule that reads the request, it is any but the controller's
for the spec as it stands. A bulky one must be refused now, or the controller could not record its result. Takes the root. */}}
{{- define "syncguard.newOverride" -}}
{{- $byController := include "syncguard.byAccount" (list . list) -}}
(object.?operation != oldObject.?operation && (
{{- if include "syncguard.hasOwnRules" . -}}
[object.?operation.?info, object.?operation.?sync.?resources, object.?operation.?sync.?syncOptions]
.exists(list, size(list.orValue([])) > 1000) ||
{{ end -}}
object.?operation.?sync.optMap(sync, has(sync.manifests)
{{- if include "syncguard.readsOperation" . }}
|| !({{ $byController }} && request.options.?fieldManager.orValue('') != 'argocd-controller')
|| (sync.?prune.orValue(false) && !object.?spec.?syncPolicy.?automated
.optMap(it, it.?prune.orValue(false) && it.?enabled.orValue(true)).orValue(false))
{{- end }}
|| (size(sync.?sources.orValue([])) > 0 ? sync.?sources != object.?spec.?sources
: has(sync.source) && (sync.?source != object.?spec.?source
|| object.?spec.?sources.hasValue() || object.?spec.?sourceHydrator.hasValue()))
|| ((has(sync.revision) || has(sync.revisions)) && !({{ include "syncguard.byArgoCd" . }}
&& ({{ $byController }}
|| (!has(sync.revisions) && size(sync.revision) == 40 && sync.revision.matches('^[0-9a-f]*$'))))))
.orValue(false)))
{{- end }}

{{- $newMetadata := include "syncguard.newMetadata" . }}
{{- $newOverride := include "syncguard.newOverride" . }}
{{- $newPast := include "syncguard.newPast" . }}
{{- /* A sync starts, and the last one's state, which it would deploy from, has not been removed. */}}
{{- $keepsState := "" }}
{{- if include "syncguard.hasOwnRules" . }}
{{- $keepsState = "(has(object.operation) && !has(oldObject.operation) && object.?status.?operationState.hasValue())" }}
{{- end }}

{{- $readsMetadata := not (empty .Values.config.customRules) }}
{{- range concat (.Values.config.overrides | default list) (.Values.config.exemptions | default list) }}
{{- $readsMetadata = or $readsMetadata (not (empty .match.labels)) }}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "syncguard.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: validate.syncguard.dev
    {{- include "syncguard.webhook" (list . "/validate") | nindent 4 }}
    failurePolicy: {{ $failurePolicy }}
    {{- include "syncguard.rules" "CREATE, UPDATE" | nindent 4 }}
    matchConditions:
      - name: new-spec-that-can-wait-for-the-end-of-an-outage
        expression: >-
          {{ $newSpec }}
          && !{{ $endsDeletion }}
          && !{{ $mustPass }}
  # Apart from the above, so that no outage ever blocks a deletion.
  - name: delete.syncguard.dev
    {{- include "syncguard.webhook" (list . "/validate") | nindent 4 }}
    failurePolicy: Ignore
    {{- include "syncguard.rules" "DELETE" | nindent 4 }}
  # The other updates that can alter a verdict. An outage blocks them only under a policy that reads metadata.
  - name: update.syncguard.dev
    {{- include "syncguard.webhook" (list . "/validate") | nindent 4 }}
    failurePolicy: {{ ternary $failurePolicy "Ignore" $readsMetadata }}
    {{- include "syncguard.rules" "UPDATE" | nindent 4 }}
    matchConditions:
      # Under RollingSync, a set's controller brings the new spec in the write that starts the sync.
      - name: new-metadata-or-a-tenants-sync-or-status-or-a-step-of-a-rollout
        expression: >-
          {{- /* A forced sync only gets a warning, so it is sent only where an outage cannot block it. */}}
          {{- if or (not $readsMetadata) (eq $failurePolicy "Ignore") }}
          has(object.operation) && !has(oldObject.operation) && !{{ $newSpec }}
          && (object.operation.?sync.?syncStrategy.?hook.?force.orValue(false)
          || object.operation.?sync.?syncStrategy.?apply.?force.orValue(false))
          && !{{ $newOverride | indent 10 | trim }} ? true :
          {{- end }}
          ({{ $newMetadata | indent 10 | trim }}
          || ({{ $stepsRollout }} && {{ $newSpec }})
          {{- with $keepsState }}
          || {{ . }}
          {{- end }}
          || (!{{ $byArgoCd }}
          && ({{ $newOverride | indent 10 | trim }}
          || {{ $newPast | indent 10 | trim }})))
          && ({{ $stepsRollout }}
          || (!{{ $newSpec }} && !{{ $endsDeletion }}
          && !{{ $mustPass }}))
  # What Argo CD needs to work and to mend an outage: its own syncs and deletions, the project without which
  # argocd-server does not start, and the Application that installs syncguard. They are judged whenever a replica answers.
  - name: argocd.syncguard.dev
    {{- include "syncguard.webhook" (list . "/validate") | nindent 4 }}
    failurePolicy: Ignore
    {{- include "syncguard.rules" "CREATE, UPDATE" | nindent 4 }}
    matchConditions:
      - name: a-change-that-no-outage-may-block
        expression: >-
          oldObject == null
          ? {{ $isSelf }}
          || ({{ $createsDefault }} && !{{ $byArgoCd }})
          : (({{ $newOverride | indent 10 | trim }}
          && ({{ $byArgoCd }} || {{ $isSelf }}))
          {{- if include "syncguard.hasOwnRules" . }}
          || ({{ $byArgoCd }} && !{{ $newSpec }}
          && {{ include "syncguard.newSourcesInStatus" . | indent 10 | trim }})
          {{- end }}
          {{- if include "syncguard.readsOperation" . }}
          || ({{ $byArgoCd }} && !{{ $newSpec }}
          && {{ include "syncguard.prunesUnasked" . | indent 10 | trim }})
          {{- end }}
          || ({{ $mustPass }}
          && ({{ $newSpec }} || {{ $newMetadata | indent 10 | trim }}
          {{- with $keepsState }}
          || {{ . }}
          {{- end }}
          || (!{{ $byArgoCd }}
          && {{ $newPast | indent 10 | trim }}))
          && !{{ $stepsRollout }}))
          && !{{ $endsDeletion }}
  # The spec changes that are always allowed, so that each leaves an audit record.
  - name: record.syncguard.dev
    {{- include "syncguard.webhook" (list . "/record") | nindent 4 }}
    failurePolicy: Ignore
    {{- include "syncguard.rules" "CREATE, UPDATE" | nindent 4 }}
    matchConditions:
      - name: new-spec-that-is-not-validated
        expression: >-
          ({{ $endsDeletion }} && {{ $newSpec }})
          || ({{ $createsDefault }} && {{ $byArgoCd }})
  # house-confirm-data-loss. Unless the policy sets it to deny, this is called only once data has been pruned.
  - name: data.syncguard.dev
    {{- include "syncguard.webhook" (list . "/guard") | nindent 4 }}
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
          {{- $pruned := printf "?status.?operationState.?syncResult.?resources.orValue([]).filter(resource, resource.?status.orValue('') == 'Pruned' && resource.?kind.orValue('') in %s).size()" (include "syncguard.dataKinds" (list .)) }}
          (oldObject.?operation.?initiatedBy.?automated.orValue(false)
          && object.{{ $pruned }}
          > oldObject.{{ $pruned }})
          {{- if include "syncguard.guardsData" . }}
          || {{ include "syncguard.mayPruneData" . | indent 10 | trim }}
          {{- end }}
  {{- include "syncguard.probe" (list . "validating-webhook" "/record") | nindent 2 }}
