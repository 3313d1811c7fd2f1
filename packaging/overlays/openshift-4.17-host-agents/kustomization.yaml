# OpenShift 4.17 and later, with the MachineConfig.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../kubernetes
components:
- ../../kubernetes/components/monitoring
- ../../kubernetes/components/host-agents
