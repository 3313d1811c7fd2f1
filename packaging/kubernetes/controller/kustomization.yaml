apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deployment.yaml
configMapGenerator:
- {name: lifeboat-controller, namespace: lifeboat, files: [controller.yaml]}
