# Where the hooks folder cannot be created in /etc, as on Talos. Put hooks in /var/lib/lifeboat/hooks.d instead.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: DaemonSet, name: lifeboat-agent}
  patch: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: lifeboat-agent}
    spec:
      template:
        spec:
          volumes:
          - {name: hooks, hostPath: {path: /var/lib/lifeboat/hooks.d}}
