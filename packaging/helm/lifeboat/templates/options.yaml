{{- if .Values.stateful }}
{{ include "lifeboat.copy" (list . "components/stateful/rbac.yaml") }}
{{- end }}
{{- if eq (toString .Values.controller.config.divertTraffic) "true" }}
{{ include "lifeboat.copy" (list . "components/divert-traffic/rbac.yaml") }}
{{- end }}
{{- if .Values.networkPolicy }}
{{ include "lifeboat.copy" (list . "components/network-policy/policy.yaml") }}
{{- end }}

{{- if include "lifeboat.monitoring" . }}
{{- $runbook := "file:///usr/share/doc/lifeboat/monitoring.md" }}
{{ include "lifeboat.copy" (list . "components/monitoring/*.yaml") | replace $runbook (.Values.monitoring.runbookURL | default $runbook) }}
{{- if and .Values.monitoring.agents .Values.agent.enabled }}
{{ include "lifeboat.copy" (list . "components/agent-metrics/podmonitor.yaml") }}
{{- end }}
{{- end }}

{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: lifeboat-dashboard
  namespace: lifeboat
  labels: {grafana_dashboard: "1"}
data:
  lifeboat.json: {{ .Files.Get "manifests/components/dashboard/lifeboat.json" | toJson }}
{{- end }}
