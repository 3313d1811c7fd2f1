# Kubernetes 1.30 and later, with the deb or the RPM on each node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../kubernetes
components:
- ../../kubernetes/components/host-agents
