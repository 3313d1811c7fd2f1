# The keys that 42b15f3 did not have.
runtimeSocket: /run/containerd/containerd.sock
runtimeLostAfter: 30s
