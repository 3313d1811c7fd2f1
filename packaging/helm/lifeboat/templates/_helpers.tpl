{{/*
The chart has no copy of the manifests. It reads packaging/kubernetes through the link manifests/, and makes the changes
that the kustomize components make there. tests/packaging/chart_test.py holds the two results equal.
*/}}

{{/* Each of these four gives "true" or "". */}}
{{- define "lifeboat.openshift" -}}
{{- include "lifeboat.choose" (list .Values.openshift (.Capabilities.APIVersions.Has "security.openshift.io/v1")) -}}
{{- end -}}

{{- define "lifeboat.pre130" -}}
{{- include "lifeboat.choose" (list .Values.pre130 (semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version)) -}}
{{- end -}}

{{- define "lifeboat.oldKernel" -}}
{{- $rhel8 := and (include "lifeboat.openshift" .) (semverCompare "<1.26.0-0" .Capabilities.KubeVersion.Version) -}}
{{- include "lifeboat.choose" (list .Values.oldKernel $rhel8) -}}
{{- end -}}

{{- define "lifeboat.monitoring" -}}
{{- include "lifeboat.choose" (list .Values.monitoring.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1")) -}}
{{- end -}}

{{/* (list SETTING DETECTED) */}}
{{- define "lifeboat.choose" -}}
{{- if ternary (last .) (first .) (eq (toString (first .)) "auto") }}true{{ end -}}
{{- end -}}

{{/* (list $ PATTERN): the manifests that match, as they are. */}}
{{- define "lifeboat.copy" -}}
{{- $root := first . -}}
{{- range $path, $_ := $root.Files.Glob (print "manifests/" (last .)) }}
{{- if not (has (base $path) (list "kustomization.yaml" "namespace.yaml")) }}
---
{{ $root.Files.Get $path }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "lifeboat.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end -}}

{{- define "lifeboat.capabilities" -}}
{{- $patches := (.Files.Get "manifests/components/old-kernel/kustomization.yaml" | fromYaml).patches -}}
{{- (first (fromYamlArray (first $patches).patch)).value | toJson -}}
{{- end -}}

{{/* (list $ POD_SPEC): sets the image. */}}
{{- define "lifeboat.setImage" -}}
{{- $root := first . }}{{ $pod := last . }}{{ $secrets := list -}}
{{- $_ := set (first $pod.containers) "image" (include "lifeboat.image" $root) -}}
{{- $_ = set (first $pod.containers) "imagePullPolicy" $root.Values.image.pullPolicy -}}
{{- range $root.Values.image.pullSecrets }}{{ $secrets = append $secrets (dict "name" .) }}{{ end -}}
{{- if $secrets }}{{ $_ = set $pod "imagePullSecrets" $secrets }}{{ end -}}
{{- end -}}

{{/*
(list $ NAME POD_TEMPLATE): applies the values that both daemons have.
The config is part of the pod template, and not a ConfigMap. So a change restarts the pods, and while the rollout of a
broken one stalls, the old pods keep theirs.
*/}}
{{- define "lifeboat.configure" -}}
{{- $root := first . }}{{ $name := index . 1 }}{{ $template := last . }}{{ $values := get $root.Values $name -}}
{{- $config := mergeOverwrite ($root.Files.Get (printf "manifests/%s/%s.yaml" $name $name) | fromYaml) $values.config -}}
{{- $_ := mergeOverwrite $template.metadata (dict "annotations" (dict "lifeboat.dev/config" (toYaml $config))) -}}
{{- $file := dict "path" (print $name ".yaml") "fieldRef" (dict "fieldPath" "metadata.annotations['lifeboat.dev/config']") -}}
{{- range $template.spec.volumes -}}
{{- if eq .name "config" }}{{ $_ = set (unset . "configMap") "downwardAPI" (dict "items" (list $file)) }}{{ end -}}
{{- end -}}
{{- $_ = mergeOverwrite (first $template.spec.containers).resources $values.resources -}}
{{- $_ = mergeOverwrite $template.spec.nodeSelector $values.nodeSelector -}}
{{- include "lifeboat.setImage" (list $root $template.spec) -}}
{{- end -}}
