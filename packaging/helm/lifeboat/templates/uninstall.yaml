{{- /* Runs `lifeboat uninstall` before Helm deletes anything. Its account and rights exist only meanwhile. */ -}}
{{- define "lifeboat.hook" -}}
name: lifeboat-uninstall
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: {{ quote . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: lifeboat
  {{- include "lifeboat.hook" 0 | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "lifeboat.hook" 0 | nindent 2 }}
rules:
- {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, patch]}
- {apiGroups: [""], resources: [namespaces], resourceNames: [lifeboat], verbs: [get]}
- {apiGroups: [""], resources: [nodes/status, pods/status], verbs: [patch]}
- {apiGroups: [apps], resources: [deployments, daemonsets, statefulsets], verbs: [list]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [lifeboat-controller], verbs: [patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [lifeboat-controller], verbs: [get]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
- {apiGroups: [lifeboat.dev], resources: [nodereports, cleanuppolicies], verbs: [get, list]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], resourceNames: [lifeboat-controller], verbs: [patch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles], resourceNames: [lifeboat-controller], verbs: [bind]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  verbs: [get, list, patch]
# With OwnerReferencesPermissionEnforcement, as on OpenShift, only who may delete a pod may give it an owner.
- {apiGroups: [""], resources: [pods], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "lifeboat.hook" 1 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lifeboat-uninstall}
subjects:
- {kind: ServiceAccount, name: lifeboat-uninstall, namespace: lifeboat}
---
{{- $controller := (.Files.Get "manifests/controller/deployment.yaml" | fromYaml).spec.template.spec }}
{{- $container := pick (first $controller.containers) "securityContext" "resources" "terminationMessagePolicy" }}
{{- $_ := set $container "name" "uninstall" }}
{{- $_ = set $container "args" (list "uninstall" "--if-complete" (print "--close-webhooks=" .Values.uninstall.closeWebhooks)) }}
{{- $pod := dict "serviceAccountName" "lifeboat-uninstall" "restartPolicy" "Never" "containers" (list $container) }}
{{- $_ = merge $pod (pick $controller "securityContext" "nodeSelector") (dict "nodeSelector" .Values.controller.nodeSelector) }}
{{- $_ = set $pod "tolerations" (concat $controller.tolerations .Values.controller.tolerations) }}
{{- include "lifeboat.setImage" (list . $pod) }}
apiVersion: batch/v1
kind: Job
metadata:
  namespace: lifeboat
  {{- include "lifeboat.hook" 2 | nindent 2 }}
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 280 # so that one that cannot start does not run after Helm has given up
  template:
    spec:
      {{- toYaml $pod | nindent 6 }}
