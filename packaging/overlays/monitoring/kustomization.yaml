# Kubernetes 1.30 and later, with the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../kubernetes
components:
- ../../kubernetes/components/monitoring
- ../../kubernetes/components/agent-metrics
