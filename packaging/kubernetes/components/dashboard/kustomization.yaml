# For a Grafana whose sidecar loads ConfigMaps with this label. Otherwise import lifeboat.json by hand.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
- name: lifeboat-dashboard
  namespace: lifeboat
  files: [lifeboat.json]
  options: {disableNameSuffixHash: true, labels: {grafana_dashboard: "1"}}
