# OpenShift 4.17 and later.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../kubernetes
components:
- ../../kubernetes/components/openshift
- ../../kubernetes/components/monitoring
