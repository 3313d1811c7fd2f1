# The rights that `divertTraffic: true` needs. Set that key in your controller.yaml too.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
