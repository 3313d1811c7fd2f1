apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: lifeboat-agent}
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: true
allowHostPID: true
allowHostPorts: true
# The last two are for the old-kernel component.
allowedCapabilities: [BPF, PERFMON, KILL, IPC_LOCK, SYS_PTRACE, SYS_ADMIN, SYS_RESOURCE]
readOnlyRootFilesystem: true
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: ["*"]
volumes: [configMap, hostPath, projected, secret]
users: ["system:serviceaccount:lifeboat:lifeboat-agent"]
