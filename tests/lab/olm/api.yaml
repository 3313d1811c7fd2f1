# The CatalogSource kind without OLM's schema, and the rights of the stand-in for OLM.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: catalogsources.operators.coreos.com}
spec:
  group: operators.coreos.com
  scope: Namespaced
  names: {kind: CatalogSource, plural: catalogsources, singular: catalogsource}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: Namespace
metadata: {name: olm}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: catalog-operator, namespace: olm}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: catalog-operator}
rules:
- {apiGroups: [operators.coreos.com], resources: [catalogsources], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: catalog-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: catalog-operator}
subjects:
- {kind: ServiceAccount, name: catalog-operator, namespace: olm}
