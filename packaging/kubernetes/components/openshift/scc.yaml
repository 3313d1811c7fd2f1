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
allowedCapabilities: [BPF, PERFMON, KILL, IPC_LOCK, SYS_PTRACE]
readOnlyRootFilesystem: true
runAsUser: {type: RunAsAny}
seLinuxContext: {type: MustRunAs, seLinuxOptions: {type: spc_t, level: s0}}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: ["*"]
volumes: [configMap, downwardAPI, hostPath, projected, secret]
users: ["system:serviceaccount:lifeboat:lifeboat-agent"]
