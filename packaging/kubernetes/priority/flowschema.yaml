# Without these, a busy API server queues Lifeboat in workload-low, with every other ServiceAccount.
# Host agents have the kubelet's identity, and so its priority.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: lifeboat-leader-election}
spec:
  matchingPrecedence: 300
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: lifeboat, name: lifeboat-controller}}]
    resourceRules:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: [lifeboat]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: lifeboat}
spec:
  matchingPrecedence: 950
  priorityLevelConfiguration: {name: workload-high}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {namespace: lifeboat, name: lifeboat-controller}}
    - {kind: ServiceAccount, serviceAccount: {namespace: lifeboat, name: lifeboat-agent}}
    - {kind: ServiceAccount, serviceAccount: {namespace: lifeboat-policies, name: "*"}}
    resourceRules:
    - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
