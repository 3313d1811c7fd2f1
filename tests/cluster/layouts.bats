#!/usr/bin/env bats
# The agent with no configuration, on a lab node that is laid out as other distributions lay theirs out. The kubelet and
# containerd are real; the services that stand for k3s and RKE2 are fakes.
# seconds: 240

load helpers
load helpers-endings
load helpers-install

FLAGS='--housekeeping-interval 1m --node-ip 10.77.0.11 --hostname-override n1'
K3S_SOCKET=/run/k3s/containerd/containerd.sock

setup_file() {
    cluster_up 2
    load_image
    lifeboat_up
    on n1 sh -c 'cp /etc/kubernetes/kubelet.conf /root/'
}
teardown_file() { cluster_down; }
teardown() { end_test; }

# kubeconfig_at PATH: the only place where n1 has one. Its text is the input.
kubeconfig_at() {
    on n1 rm -rf /etc/kubernetes/kubelet.conf /var/lib/kubelet/kubeconfig /var/lib/rancher
    put n1 "$1"
}

# runs_as UNIT SCRIPT: that service, and no other, runs the kubelet from now on.
runs_as() {
    for unit in kubelet containerd k3s k3s-agent rke2-agent; do on n1 systemctl -q disable --now $unit 2>/dev/null || true; done
    printf '#!/bin/bash\n%s\n' "$2" | put n1 "/usr/local/bin/$1.sh" 755
    printf '[Service]\nExecStart=/usr/local/bin/%s.sh\nRestart=always\nRestartSec=2\nKillMode=process\nDelegate=yes\n[Install]\nWantedBy=multi-user.target\n' "$1" |
        put n1 "/etc/systemd/system/$1.service"
    on n1 sh -c "systemctl daemon-reload; systemctl -q enable --now $1"
}

# is_protected UNIT: the agent finds everything, and when that service stops, a catalog moves and its process ends.
is_protected() {
    local uid name=on-$RANDOM
    lease_renews n1
    await report_is n1 ".status | .runtime.state == \"Healthy\" and .kubelet.state == \"Healthy\" and (.kubelet.evidence | contains(\"$1.service: active\"))"
    await_recovery
    guarded_catalog "$name" n1
    uid=$(pod "$(catalog_pod "$name")" .metadata.uid)
    on n1 systemctl stop "$1"
    await report_is n1 '.spec.verdict.reason == "KubeletStopped"'
    await moved_off "$name" n1
    no_processes n1 "$uid"
    on n1 systemctl start "$1"
    kubectl -n olm delete catalogsource "$name"
    await_recovery
}

restart_kubelet_and_agent() {
    on n1 sed -i 's|--kubeconfig [^ ]*|--hostname-override n1 --kubeconfig /var/lib/kubelet/kubeconfig|' /etc/systemd/system/kubelet.service
    on n1 sh -c 'systemctl daemon-reload; systemctl restart kubelet lifeboat-agent'
}

@test "GKE and AKS: the kubeconfig is in /var/lib/kubelet" {
    on n1 cat /root/kubelet.conf | kubeconfig_at /var/lib/kubelet/kubeconfig
    restart_kubelet_and_agent
    is_protected kubelet
}

@test "EKS: it has an exec plugin, and the host's name is not the node's" {
    jq -Rs --rawfile key "$LAB_DIR/n1.key" '{apiVersion: "client.authentication.k8s.io/v1beta1", kind: "ExecCredential",
        status: {clientCertificateData: ., clientKeyData: $key}}' "$LAB_DIR/n1.crt" | put n1 /etc/credential
    {
        grep -v ^users: "$LAB_DIR/n1.kubeconfig"
        echo 'users: [{name: lab, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: cat, args: [/etc/credential]}}}]'
    } | kubeconfig_at /var/lib/kubelet/kubeconfig
    on n1 hostname ip-10-77-0-11
    restart_kubelet_and_agent
    await agent_is n1 '.node == "n1"'
    is_protected kubelet
}

# Both start containerd themselves, which dies with them.
CONTAINERD="setpriv --pdeathsig KILL containerd -a $K3S_SOCKET --state /run/k3s/containerd &
    until ctr -a $K3S_SOCKET version &>/dev/null; do sleep 0.2; done
    mkdir -p /run/conf.d; { cat /var/lib/kubelet/config.yaml; echo 'containerRuntimeEndpoint: unix://$K3S_SOCKET'; } >/run/conf.d/00.conf"

@test "RKE2: the kubelet and containerd are children of another service" {
    on n1 cat /root/kubelet.conf | kubeconfig_at /var/lib/rancher/rke2/agent/kubelet.kubeconfig
    put n1 /etc/kubernetes/kubelet.conf <<<'left over from another cluster'
    runs_as rke2-agent "$CONTAINERD
        setpriv --pdeathsig KILL /opt/k8s/bin/kubelet $FLAGS --config-dir /run/conf.d --kubeconfig /var/lib/rancher/rke2/agent/kubelet.kubeconfig &
        wait -n"
    on n1 systemctl restart lifeboat-agent
    is_protected rke2-agent
    on n1 lifeboat doctor
}

# k3s UNIT PROCESS: k3s hides its flags, so this kubelet's config goes once it has been read.
k3s() {
    on n1 ln -sf /opt/k8s/bin/kubelet "/usr/local/bin/$2"
    runs_as "$1" "$CONTAINERD
        mv /run/conf.d/00.conf /run/hidden.yaml; (until curl -sf --noproxy '*' http://127.0.0.1:10248/healthz; do sleep 0.1; done; rm /run/hidden.yaml) &
        exec $2 $FLAGS --config /run/hidden.yaml --kubeconfig /var/lib/rancher/k3s/agent/kubelet.kubeconfig"
    await on n1 sh -c "pgrep -x $2 && test ! -e /run/hidden.yaml"
}

@test "k3s: the kubelet's process has another name, and its flags tell nothing" {
    on n1 cat /root/kubelet.conf | kubeconfig_at /var/lib/rancher/k3s/agent/kubelet.kubeconfig
    k3s k3s-agent k3s-agent
    on n1 sh -c 'systemctl stop lifeboat-agent; rm /run/lifeboat/*.json; systemctl start lifeboat-agent'
    is_protected k3s-agent
    on n1 lifeboat doctor
}

@test "an agent pod on a k3s server whose /etc is read-only, as on Talos" {
    on n1 sh -c 'systemctl -q disable --now lifeboat-agent; rm /run/lifeboat/*.json'
    k3s k3s k3s-server
    on n1 sh -c 'rm -rf /etc/lifeboat; mount --bind -o ro /etc /etc'
    env HOME="$LAB_DIR" KUBECONFIG=/dev/null "$HELM" template "$REPO/packaging/helm/lifeboat" -s templates/agent.yaml \
        --set 'agent.hooksDir=/var/lib/lifeboat/hooks.d,agent.nodeSelector.kubernetes\.io/hostname=n1' | apply -f -
    await ready_on app.kubernetes.io/component=agent n1
    is_protected k3s
}
