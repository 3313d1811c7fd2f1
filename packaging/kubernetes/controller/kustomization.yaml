apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deployment.yaml
- disruption-budget.yaml
configMapGenerator:
# Under the name of the Lease, kustomize would add its hash to the Role's resourceNames too.
- {name: lifeboat-controller-config, namespace: lifeboat, files: [controller.yaml]}
