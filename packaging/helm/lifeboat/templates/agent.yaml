{{- if .Values.agent.enabled }}
{{- $set := .Files.Get "manifests/agent/daemonset.yaml" | fromYaml }}
{{- $scc := .Files.Get "manifests/components/openshift/scc.yaml" | fromYaml }}
{{- $template := $set.spec.template }}
{{- $agent := first $template.spec.containers }}
{{- $security := $agent.securityContext }}
{{- include "lifeboat.configure" (list . "agent" $template) }}
{{- $_ := set $set.spec.updateStrategy.rollingUpdate "maxUnavailable" .Values.agent.maxUnavailable }}

{{- range $template.spec.volumes }}
{{- if eq .name "hooks" }}{{ $_ = set .hostPath "path" $.Values.agent.hooksDir }}{{ end }}
{{- end }}

{{- if include "lifeboat.openshift" . }}
{{- $_ = set $security "seLinuxOptions" $scc.seLinuxContext.seLinuxOptions }}
{{- $_ = set $security "seccompProfile" (dict "type" "Unconfined") }}
{{- range $agent.volumeMounts }}
{{- if eq .name "containerd-bundles" }}{{ $_ = set $agent "volumeMounts" (without $agent.volumeMounts .) }}{{ end }}
{{- end }}
{{- range $template.spec.volumes }}
{{- if eq .name "containerd-bundles" }}{{ $_ = set $template.spec "volumes" (without $template.spec.volumes .) }}{{ end }}
{{- end }}
{{- end }}

{{- if include "lifeboat.pre130" . }}
{{- $_ = unset $security "appArmorProfile" }}
{{- $_ = set $template.metadata.annotations "container.apparmor.security.beta.kubernetes.io/agent" "unconfined" }}
{{- end }}

{{- if include "lifeboat.oldKernel" . }}
{{- $_ = set $security.capabilities "add" (include "lifeboat.capabilities" . | fromJsonArray) }}
{{- $_ = set $scc "allowedCapabilities" $security.capabilities.add }}
{{- end }}

{{- if .Values.stateful }}
{{- $_ = set $agent "securityContext" (dict "privileged" true "runAsUser" 0 "runAsGroup" 0 "readOnlyRootFilesystem" true) }}
{{- $_ = set (set $scc "allowPrivilegedContainer" true) "allowPrivilegeEscalation" true }}
{{- end }}

{{- if .Values.monitoring.agents }}
{{- $_ = set $agent "ports" (list (dict "name" "metrics" "containerPort" 9478)) }}
{{- $_ = set $agent "args" (append $agent.args "--metrics-address=:9478") }}
{{- end }}
{{ toYaml $set }}
{{- if include "lifeboat.openshift" . }}
---
{{ toYaml $scc }}
{{- end }}
{{- end }}
