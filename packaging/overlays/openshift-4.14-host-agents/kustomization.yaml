# OpenShift 4.12 to 4.16, with the MachineConfig.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../kubernetes
components:
- ../../kubernetes/components/pre-1.30
- ../../kubernetes/components/monitoring
- ../../kubernetes/components/host-agents
