# SecurityContextConstraints and SELinux. The controller needs neither: it fits restricted-v2.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- scc.yaml
patches:
- target: {kind: Namespace, name: lifeboat}
  patch: |
    apiVersion: v1
    kind: Namespace
    metadata:
      name: lifeboat
      # Overrides a cluster-wide default node selector, which would keep agents off some nodes.
      annotations: {openshift.io/node-selector: ""}
      labels:
        security.openshift.io/scc.podSecurityLabelSync: "false"
        pod-security.kubernetes.io/audit: privileged
        pod-security.kubernetes.io/warn: privileged
- target: {kind: DaemonSet, name: lifeboat-agent}
  patch: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: lifeboat-agent}
    spec:
      template:
        spec:
          containers:
          - name: agent
            securityContext:
              seLinuxOptions: {type: spc_t, level: s0}
              # CRI-O's default profile may refuse the bpf system call to a container without SYS_ADMIN.
              seccompProfile: {type: Unconfined}
            volumeMounts:
            - {$patch: delete, mountPath: /run/containerd}
          volumes:
          - {$patch: delete, name: containerd-bundles}
