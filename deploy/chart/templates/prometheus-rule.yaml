{{- if .Values.prometheusRule.enabled }}
{{- /* The labels that the ServiceMonitor gives every series. */}}
{{- $ours := printf "{namespace=%q,job=%q}" .Release.Namespace (include "syncguard.name" .) -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "syncguard.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: syncguard
      rules:
        - alert: SyncguardDown
          expr: absent(up{{ $ours }} == 1)
          for: 5m
          labels:
            severity: {{ ternary "critical" "warning" (eq (include "syncguard.failurePolicy" .) "Fail") }}
          annotations:
            summary: No replica answers, so spec changes are {{ ternary "refused" "admitted unchecked" (eq (include "syncguard.failurePolicy" .) "Fail") }}{{ ternary ", and Applications with a held password may not sync" "" (eq .Values.holdFailurePolicy "Fail") }}.
        - alert: SyncguardInstallationFault
          expr: max by (part) (syncguard_installation_fault{{ $ours }}) == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A part of the installation does not work, so writes may pass unchecked. `syncguard status` has the fix.
        - alert: SyncguardCertificateExpiring
          expr: syncguard_certificate_expiry_timestamp_seconds{{ $ours }} - time() < {{ .Values.prometheusRule.certificateHoursLeft }} * 3600
          for: 15m
          labels:
            severity: critical
          annotations:
            summary: The webhook's own certificate should have been renewed by now. The pod's log says why it was not.
        {{- if eq .Values.tls.mode "managed" }}
        - alert: SyncguardBundleOutOfStep
          expr: syncguard_ca_bundle_in_step{{ $ours }} == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A webhook configuration's caBundle differs from the CA Secret and has not been repaired.
        {{- end }}
        - alert: SyncguardFrozenCertificateExpiring
          expr: >-
            min by (app_namespace, application) (syncguard_frozen_certificate_expiry_timestamp_seconds{{ $ours }})
            - time() < {{ .Values.prometheusRule.frozenCertificateDaysLeft }} * 86400
          for: 1h
          labels:
            severity: critical
          annotations:
            summary: Ignore rules hold a certificate of this Application that will soon expire. See its Events and `syncguard renew`.
        - alert: SyncguardSyncLoop
          expr: max by (app_namespace, application) (syncguard_sync_loops{{ $ours }}) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: Resources of this Application keep going OutOfSync with no change in Git. See its Events.
        {{- if include "syncguard.render" . }}
        - alert: SyncguardRenderingPaused
          expr: syncguard_rendering_paused{{ $ours }} == 1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Argo CD's repo server is down, too slow or refuses, so new loops are not ended. The pod's log says which.
        {{- end }}
        {{- $denials := printf "syncguard_project_decisions_total%s,verdict=\"deny\"}" (trimSuffix "}" $ours) }}
        # A counter appears with its first denial, which increase() does not see.
        - alert: SyncguardWritesDenied
          expr: >-
            sum by (project) (
            ({{ $denials }} unless max_over_time({{ $denials }}[1h] offset 15m))
            or increase({{ $denials }}[15m])
            ) > 0
          labels:
            severity: warning
          annotations:
            summary: Writes in this project were denied, so a change in Git may not have arrived. See `syncguard audit`.
        - alert: SyncguardPolicyRefused
          expr: syncguard_policy_valid{{ $ours }} == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The policy file has an error. An older policy is in force, and a new pod would not start.
        - alert: SyncguardRequestsRefused
          expr: sum by (reason) (rate(syncguard_requests_refused_total{{ $ours }}[5m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Requests keep being turned away without a review.
        - alert: SyncguardAuditRecordsLost
          expr: increase(syncguard_audit_records_lost_total{{ $ours }}[15m]) > 0
          labels:
            severity: warning
          annotations:
            summary: Standard output is blocked or too slow, and audit records were dropped.
{{- end }}
