{{- $deployment := .Files.Get "manifests/controller/deployment.yaml" | fromYaml }}
{{- $pod := $deployment.spec.template.spec }}
{{- include "lifeboat.configure" (list . "controller" $deployment.spec.template) }}
{{- $_ := set $deployment.spec "replicas" .Values.controller.replicas }}
{{- $_ = set $pod "tolerations" (concat $pod.tolerations .Values.controller.tolerations) }}
{{ toYaml $deployment }}
---
{{- $budget := .Files.Get "manifests/controller/disruption-budget.yaml" | fromYaml }}
{{- if include "lifeboat.pre130" . }}{{ $_ = unset $budget.spec "unhealthyPodEvictionPolicy" }}{{ end }}
{{ toYaml $budget }}
