# OpenShift 4.13 to 4.16.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../kubernetes
components:
- ../../kubernetes/components/openshift
- ../../kubernetes/components/pre-1.30
- ../../kubernetes/components/monitoring
