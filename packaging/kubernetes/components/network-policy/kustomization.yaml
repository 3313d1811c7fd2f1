# Limits the controllers' traffic. No NetworkPolicy applies to the agents, which use the host's network.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- policy.yaml
