# The cleanup that the SR-IOV network operator tries on SIGTERM, for when it has lost its rights or its node.
# Apply it while the operator is up. Outside OpenShift, change the workload's namespace.
apiVersion: v1
kind: ServiceAccount
metadata: {name: sriov-cleanup, namespace: lifeboat-policies}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: lifeboat-sriov-cleanup}
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [sriov-operator-webhook-config]
  verbs: [get, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [sriov-operator-webhook-config, network-resources-injector-config]
  verbs: [get, patch]
- {apiGroups: [sriovnetwork.openshift.io], resources: [sriovnetworks], verbs: [list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: lifeboat-sriov-cleanup}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lifeboat-sriov-cleanup}
subjects:
- {kind: ServiceAccount, name: sriov-cleanup, namespace: lifeboat-policies}
---
apiVersion: lifeboat.dev/v1alpha1
kind: CleanupPolicy
metadata: {name: sriov-network-operator}
spec:
  workload:
    kind: Deployment
    namespace: openshift-sriov-network-operator
    package: sriov-network-operator # finds it under any name, if OLM installed it
    name: sriov-network-operator
  serviceAccountName: sriov-cleanup
  whileDown:
  - failOpen: {kind: ValidatingWebhookConfiguration, name: sriov-operator-webhook-config}
  - failOpen: {kind: MutatingWebhookConfiguration, name: sriov-operator-webhook-config}
  - failOpen: {kind: MutatingWebhookConfiguration, name: network-resources-injector-config}
  onceDeleted:
  - removeFinalizer:
      apiVersion: sriovnetwork.openshift.io/v1
      kind: SriovNetwork
      finalizer: netattdef.finalizers.sriovnetwork.openshift.io
