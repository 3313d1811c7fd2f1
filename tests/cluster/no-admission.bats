#!/usr/bin/env bats
# Kubernetes 1.25, which has no admission policy: any node can write any report. The cluster starts with one node.
# seconds: 240

load helpers

setup_file() {
    export LAB_K8S=$LAB_K8S_OLD
    cluster_up 1
    install_api
    olm_up
    controller_start
    agents_up
    guarded_catalog main n1
}
teardown_file() { cluster_down; }
teardown() { end_test; }

# forge NODE STATUS: n2's kubelet writes another node's report, with a fresh heartbeat.
forge() {
    net curl -sSf --noproxy '*' --cacert "$LAB_DIR/ca.crt" --cert "$LAB_DIR/n2.crt" --key "$LAB_DIR/n2.key" -o /dev/null \
        -X PATCH -H 'Content-Type: application/merge-patch+json' \
        -d "$(report "$1" "{status: ($2 + {heartbeat: {sequence: (.status.heartbeat.sequence + 1)}})}")" \
        "https://$LAB_API:6443/apis/lifeboat.dev/v1alpha1/nodereports/$1/status"
}

@test "the controller says that there is no admission policy" {
    prints '^lifeboat_controller_admission_policy 0' controller_metrics
    prints 'admission policy.*Lease' controller_log
}

@test "a one-node cluster moves nothing" {
    on n1 systemctl stop kubelet
    await_event FailoverHeld n1 'too few'
    on n1 systemctl start kubelet
    await_recovery
    never_tainted
    nothing_deleted
}

@test "a forged report moves nothing" {
    local lie until
    node_add n2
    node_add n3
    agents_up
    # The real agent would overwrite the forgery at its next heartbeat.
    on n1 systemctl stop lifeboat-agent
    for lie in '{kubelet: {state: "Stopped", lost: true}}' '{kubelet: {state: "Restarting", lost: true}}' '{shuttingDown: true}'; do
        until=$((SECONDS + 8))
        while ((SECONDS < until)); do
            forge n1 "$lie + {agent: {stopping: false}}"
            sleep 1
        done
    done
    on n1 systemctl start lifeboat-agent
    await_recovery
    never_tainted
    nothing_deleted
}

@test "a stopped kubelet fails over once its Lease is overdue" {
    local renewed tainted
    on n1 systemctl stop kubelet
    await_loss n1 KubeletStopped
    await moved_off main n1
    renewed=$(kubectl -n kube-node-lease get lease n1 -o 'jsonpath={.spec.renewTime}')
    tainted=$(controller_writes patch nodes | sed -n '1s/ .*//p')
    (($(date -d "$tainted" +%s) - $(date -d "$renewed" +%s) >= 13))
    on n1 systemctl start kubelet
    await_recovery
}

@test "so does a shutdown" {
    guarded_catalog other n2
    logind n2 PowerOff
    await_loss n2 Shutdown
    await moved_off other n2
}
