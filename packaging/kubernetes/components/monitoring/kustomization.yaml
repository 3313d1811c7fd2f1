# Needs the Prometheus Operator's CRDs. docs/monitoring.md says how to scrape the agents too.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- podmonitor.yaml
- rules.yaml
