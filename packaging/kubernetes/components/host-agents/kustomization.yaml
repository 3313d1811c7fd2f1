# For agents that run as a service on each host. List this component last.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- patch: |
    $patch: delete
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: lifeboat-agent, namespace: lifeboat}
- patch: |
    $patch: delete
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: lifeboat-agent, namespace: lifeboat}
- patch: |
    $patch: delete
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: lifeboat-agent-pods}
