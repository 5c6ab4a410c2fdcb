{{/* Refuses the mistakes in `config` that its schema cannot express. A pod would refuse them only as it starts. */}}
{{- define "syncguard.checkPolicy" -}}
{{- $config := .Values.config -}}
{{- $severities := .Files.Get "rules.yaml" | fromYaml -}}
{{- range $config.customRules -}}
{{- if hasKey $severities .id -}}
{{- fail (printf "config.customRules: another rule has the id %q" .id) -}}
{{- end -}}
{{- $_ := set $severities .id .severity -}}
{{- end -}}

{{- $named := concat (keys ($config.rules | default dict)) ($config.exemptableByAnnotation | default list) -}}
{{- range $config.overrides -}}
{{- $named = concat $named (keys (.rules | default dict)) -}}
{{- end -}}
{{- range $config.exemptions -}}
{{- $named = concat $named .rules -}}
{{- end -}}
{{- range $named -}}
{{- if not (hasKey $severities .) -}}
{{- fail (printf "config: there is no rule %q; `syncguard explain` lists them" .) -}}
{{- end -}}
{{- end -}}

{{- /* YAML reads `on` and `off` as booleans. */ -}}
{{- $rank := dict "off" 0 "false" 0 "audit" 1 "advise" 1 "warn" 2 "deny" 3 "enforce" 3 "on" 3 "true" 3 -}}
{{- range $index, $override := $config.overrides -}}
{{- $confined := false -}}
{{- range list .match.namespaces .match.projects -}}
{{- $confined = or $confined (and . (not (has "*" .))) -}}
{{- end -}}
{{- range $key, $value := merge (pick . "mode" "mutation") (.rules | default dict) -}}
{{- $global := "on" -}}
{{- range list $severities ($config.rules | default dict) (pick $config "mode" "mutation") -}}
{{- $global = ternary (toString (get . $key)) $global (hasKey $rank (toString (get . $key))) -}}
{{- end -}}
{{- if and (not $confined) (hasKey $rank (toString $value)) (lt (get $rank (toString $value)) (get $rank $global)) -}}
{{- fail (printf "config.overrides[%d] loosens %q, so it must name namespaces or projects in match, and not just *" $index $key) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/*
The value `failurePolicy`, or its default. A tenant who keeps the API server busy can make a call time out, so a policy that
enforces denials of its own fails closed. The guard on data is left out, as it always fails open.
*/}}
{{- define "syncguard.failurePolicy" -}}
{{- $config := .Values.config -}}
{{- $severities := dict -}}
{{- range $config.customRules -}}
{{- $_ := set $severities .id .severity -}}
{{- end -}}
{{- $global := dict "mode" ($config.mode | default "enforce") "rules" (mergeOverwrite $severities ($config.rules | default dict)) -}}
{{- $denies := false -}}
{{- $enforces := false -}}
{{- range append ($config.overrides | default list) $global -}}
{{- $denies = or $denies (omit (.rules | default dict) "house-confirm-data-loss" | values | has "deny") -}}
{{- $enforces = or $enforces (eq (toString .mode) "enforce") -}}
{{- end -}}
{{- .Values.failurePolicy | default (ternary "Fail" "Ignore" (and $denies $enforces)) -}}
{{- end }}

{{/* "true" if the policy sets house-confirm-data-loss to deny anywhere. */}}
{{- define "syncguard.guardsData" -}}
{{- $denies := false -}}
{{- range append (.Values.config.overrides | default list) .Values.config -}}
{{- $denies = or $denies (eq (toString (get (.rules | default dict) "house-confirm-data-loss")) "deny") -}}
{{- end -}}
{{- if $denies }}true{{ end -}}
{{- end }}

{{/* The names of the policy's dataKinds and of the given kinds, as a list in CEL. Takes the root, then those kinds. */}}
{{- define "syncguard.dataKinds" -}}
{{- $root := first . -}}
{{- $entries := $root.Values.config.dataKinds -}}
{{- if kindIs "invalid" $entries -}}
{{- $entries = ($root.Files.Get "data-kinds.yaml" | fromYaml).dataKinds -}}
{{- end -}}
{{- $kinds := rest . -}}
{{- range $entries -}}
{{- $kinds = append $kinds .kind -}}
{{- end -}}
{{- toJson $kinds -}}
{{- end }}

{{/* CEL: the write starts an automated sync that prunes, of an Application that has data or children, or may have. */}}
{{- define "syncguard.mayPruneData" -}}
(oldObject != null && has(object.operation) && !has(oldObject.operation)
&& object.operation.?initiatedBy.?automated.orValue(false) && object.operation.?sync.?prune.orValue(false)
&& (oldObject.?status.?sync.?status.orValue('') in ['', 'Unknown'] || oldObject.status.?resources.orValue([])
.exists(resource, resource.?kind.orValue('') in {{ include "syncguard.dataKinds" (list . "Application" "ApplicationSet") }})))
{{- end }}

{{/* "true" if the policy has rules of its own, or may have changed a severity. */}}
{{- define "syncguard.hasOwnRules" -}}
{{- if or .Values.config.customRules .Values.config.rules .Values.config.overrides }}true{{ end -}}
{{- end }}

{{/* CEL: the writer is syncguard, the application controller or one of the given accounts. Takes the root, then those. */}}
{{- define "syncguard.byAccount" -}}
{{- $root := first . -}}
{{- $ours := printf "system:serviceaccount:%s:%s" $root.Release.Namespace (include "syncguard.name" $root) -}}
{{- $controller := ($root.Values.config.argocd).controllerAccount | default "argocd-application-controller" -}}
{{- $accounts := concat (list $controller ".*application-controller") (last .) | join "|" -}}
request.userInfo.username.matches('^({{ $ours }}|system:serviceaccount:{{ include "syncguard.argocdNamespace" $root }}:({{ $accounts }}))$')
{{- end }}

{{/* CEL: the writer is Argo CD at its own work. A manifest from Git comes under its field manager, like anyone's write. */}}
{{- define "syncguard.byArgoCd" -}}
{{- $agents := concat .Values.argocdServiceAccounts (list ".*argocd-server" ".*applicationset-controller") | uniq -}}
({{ include "syncguard.byAccount" (list . $agents) }} && request.options.?fieldManager.orValue('') != 'argocd-controller')
{{- end }}

{{/* CEL: an update changes the parts of the status that a sync or a rollback deploys from, or the record of what syncguard added. */}}
{{- define "syncguard.newPast" -}}
(request.kind.kind == 'Application' && (has(object.status)
&& (object.status.?history != oldObject.?status.?history
|| (has(object.status.operationState) && object.status.?operationState != oldObject.?status.?operationState))
{{- if include "syncguard.hasOwnRules" . }}
|| ['revision', 'revisions'].exists(key, object.?status.?sync[?key].hasValue() && object.status.sync[?key] != oldObject.?status.?sync[?key])
|| object.metadata.?annotations[?'syncguard.dev/added'] != oldObject.metadata.?annotations[?'syncguard.dev/added']
{{- end }}))
{{- end }}

{{/* Not empty if a custom rule names an Application's operation. */}}
{{- define "syncguard.readsOperation" -}}
{{- range .Values.config.customRules -}}
{{- if contains "operation" (replace "request.operation" " " .expression) }}true{{ end -}}
{{- end -}}
{{- end }}

{{/* CEL: an update has the status say that the running sync prunes, and its request may say otherwise. */}}
{{- define "syncguard.prunesUnasked" -}}
(oldObject != null && has(object.operation)
&& object.?status.?operationState.?operation.?sync.?prune.orValue(false)
&& object.status.operationState.?operation != oldObject.?status.?operationState.?operation
&& object.status.operationState.operation != object.operation)
{{- end }}
