# shellcheck shell=bash
# What differs between a node and this machine's root. The layout is kubeadm's, the kubelet's unit OpenShift's.

kubelet_identity() { # NODE
    local pki=$LAB_DIR/$1/kubelet/pki etc=$LAB_DIR/$1/upper/etc/kubernetes
    local current=/var/lib/kubelet/pki/kubelet-client-current.pem
    identity "$1" "/CN=system:node:$1/O=system:nodes"
    mkdir -p "$pki" "$etc/pki"
    cat "$LAB_DIR/$1".{crt,key} >"$pki/kubelet-client-first.pem"
    ln -s /var/lib/kubelet/pki/kubelet-client-first.pem "$pki/${current##*/}"
    cp "$LAB_DIR/ca.crt" "$etc/pki/"
    {
        grep -v ^users: "$LAB_DIR/$1.kubeconfig"
        echo "users: [{name: lab, user: {client-certificate: $current, client-key: $current}}]"
    } >"$etc/kubelet.conf"
}

# Each container mounts a /proc of its own, which would show the machine's boot id. A hook gives it its node's.
container_spec() {
    [[ -s $LAB_DIR/spec.json ]] || ctr oci spec | jq 'del(.process.rlimits) | .hooks.createContainer = [{path: "/bin/busybox",
        args: ["mount", "--bind", "/proc/sys/kernel/random/boot_id", "proc/sys/kernel/random/boot_id"]}]' >"$LAB_DIR/spec.json"
    cat "$LAB_DIR/spec.json"
}

node_files() { # NODE: what differs from this machine's root
    local node=$1 n=${1#n} root=$LAB_DIR/$1/upper units=$LAB_DIR/$1/upper/etc/systemd/system
    mkdir -p "$units" "$root"/etc/{kubernetes/manifests,containerd,cni/net.d} "$LAB_DIR/$node"/{work,root,containerd,kubelet}
    # As folders of the upper layer, the mount points hide whatever the machine has there, such as a symlink.
    mkdir -p "$root"/{var/lib/{containerd,kubelet},opt/k8s,lab,mnt} "$root/etc/systemd/system.conf.d"
    printf '[Manager]\nDefaultEnvironment=%s\n' "${NODE_SANITIZER_ENV[*]} GOGC=$GOGC GOMAXPROCS=${GOMAXPROCS:-}" \
        >"$root/etc/systemd/system.conf.d/lab.conf"
    kubelet_identity "$node"
    container_spec >"$root/etc/containerd/spec.json"
    openssl rand -hex 16 >"$root/etc/machine-id"
    echo "$node" >"$root/etc/hostname"
    : >"$root/etc/resolv.conf"
    ln -s /dev/null "$units/systemd-journald-audit.socket"
    # The journal outlives a reboot, and leaves the shared kernel's log and audit switch alone.
    mkdir -p "$root/etc/systemd/journald.conf.d"
    printf '[Journal]\nStorage=persistent\nReadKMsg=no\nAudit=\n' >"$root/etc/systemd/journald.conf.d/lab.conf"
    mkdir "$units/containerd.service.d"
    printf '[Service]\nExecStartPre=\nOOMScoreAdjust=0\n' >"$units/containerd.service.d/lab.conf"
    cat >"$units/kubelet.service" <<END
[Unit]
After=containerd.service
StartLimitIntervalSec=0
[Service]
Type=notify
ExecStart=/opt/k8s/bin/kubelet --config /var/lib/kubelet/config.yaml --kubeconfig /etc/kubernetes/kubelet.conf \
    --feature-gates=$(cat "$LAB_DIR/feature-gates") \
    --housekeeping-interval 1m --node-ip 10.77.0.1$n --container-runtime-endpoint unix:///run/containerd/containerd.sock
Restart=always
RestartSec=10
END
    cat >"$LAB_DIR/$node/kubelet/config.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}
cgroupDriver: systemd
makeIPTablesUtilChains: false
oomScoreAdj: 0
failSwapOn: false
staticPodPath: /etc/kubernetes/manifests
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
END
    cat >"$root/etc/containerd/config.toml" <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:lab"
restrict_oom_score_adj = true
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "/etc/containerd/spec.json"
pod_annotations = ["org.opencontainers.image.stopSignal"]
options = {SystemdCgroup = true}
END
    cat >"$root/etc/cni/net.d/10-lab.conflist" <<END
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "10.78.$n.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
}
