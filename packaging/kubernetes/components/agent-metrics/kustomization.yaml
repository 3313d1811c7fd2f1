# Opens port 9478 on every address of each node, without authentication, and has Prometheus scrape it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- podmonitor.yaml
patches:
- target: {kind: DaemonSet, name: lifeboat-agent}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/ports, value: [{name: metrics, containerPort: 9478}]}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--metrics-address=:9478"}
