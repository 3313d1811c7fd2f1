# OpenShift 4.12, whose nodes run RHEL 8.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../kubernetes
components:
- ../../kubernetes/components/openshift
- ../../kubernetes/components/pre-1.30
- ../../kubernetes/components/old-kernel
- ../../kubernetes/components/monitoring
