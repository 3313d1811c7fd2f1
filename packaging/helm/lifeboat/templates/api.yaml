{{- /* A chart cannot own the namespace that holds its release. */ -}}
{{- if ne .Release.Namespace "lifeboat" }}
{{- $namespace := .Files.Get "manifests/api/namespace.yaml" | fromYaml }}
{{- if and (include "lifeboat.openshift" .) .Values.agent.enabled }}
{{- $patches := (.Files.Get "manifests/components/openshift/kustomization.yaml" | fromYaml).patches }}
{{- $_ := mergeOverwrite $namespace (fromYaml (first $patches).patch) }}
{{- end }}
{{ toYaml $namespace }}
{{- end }}

{{- /* The CRDs are among these, and not in crds/, because Helm never upgrades that folder. */ -}}
{{- range splitList "\n---\n" (include "lifeboat.copy" (list . "api/*.yaml")) }}
{{- if or $.Values.agent.enabled (not (contains "kind: ClusterRoleBinding\nmetadata: {name: lifeboat-agent-pods}" .)) }}
---
{{ . }}
{{- end }}
{{- end }}
{{ include "lifeboat.copy" (list . "priority/quota.yaml") }}
{{- if not (include "lifeboat.pre130" .) }}
{{ include "lifeboat.copy" (list . "admission/*.yaml") }}
{{ include "lifeboat.copy" (list . "priority/flowschema.yaml") }}
{{- end }}
