#!/usr/bin/env bats
# Each way to lose a node, with the real fault and the default thresholds. Shutdowns are in shutdown.bats.
# seconds: 370

load helpers
load helpers-endings

setup_file() {
    cluster_up 3
    lifeboat_up
}
teardown_file() { cluster_down; }
teardown() { end_test; }

setup() {
    await_recovery
    clean_slate
}

# fails_over NODE REASON
fails_over() {
    await_loss "$1" "$2"
    await catalog_moved main "$1"
}

@test "a crash loop, which each restart must not hide" {
    guarded_catalog main n1
    # Each new kubelet runs for a moment and dies.
    printf '[Service]\nRestartSec=3\nExecStartPost=/bin/kill -9 $%s\n' MAINPID | put n1 /run/systemd/system/kubelet.service.d/crash.conf
    on n1 systemctl daemon-reload
    on n1 systemctl kill -s KILL kubelet
    fails_over n1 KubeletCrashing
    (($(on n1 systemctl show -P NRestarts kubelet) >= 2))
    on n1 rm /run/systemd/system/kubelet.service.d/crash.conf
    on n1 systemctl daemon-reload
}

@test "a hung kubelet" {
    guarded_catalog main n2
    on n2 systemctl kill -s STOP kubelet
    fails_over n2 KubeletHung
    agent_is n2 '.kubelet.state == "Unresponsive"'
    on n2 systemctl kill -s CONT kubelet
}

@test "power loss" {
    guarded_catalog main n3
    lab poweroff n3
    fails_over n3 NodeSilent
    prints 'n3 +Lost +NodeSilent' lifeboat nodes
    lab boot n3
}

@test "a partition, during which status still answers and names the problem" {
    guarded_catalog main n1
    cut_off n1
    fails_over n1 NodeSilent
    await agent_is n1 '.kubelet.state == "Healthy" and (.api.problem | length > 0)'
    reconnect n1
}

@test "the runtime is down: a pod stuck in Terminating goes, and then the node is lost" {
    local stuck
    catalog stuck n2 "$(stubborn 1)"
    guarded_catalog main n2
    stuck=$(catalog_pod stuck)
    on n2 systemctl stop containerd
    kubectl -n olm delete pod "$stuck" --wait=false
    await_event ForceDeleted "$stuck" 'still Terminating'
    await_loss n2 "(RuntimeDown|NodeNotReady)" # whichever witness is first
    await catalog_moved main n2
    await catalog_moved stuck n2
    on n2 systemctl start containerd
}

@test "a replacement that lands on a second dead node is moved again, although the brake holds" {
    local old uid own
    second() { prefer n2 | jq -c '.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0] | .weight = 50'; }
    guarded_catalog own n2
    guarded_catalog main n1 "{grpcPodConfig: {affinity: ($(prefer n1) | .nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution += [$(second)])}}"
    old=$(catalog_pod main) own=$(catalog_pod own)
    uid=$(pod "$old" .metadata.uid)
    lease_renews n2
    on n1 systemctl stop kubelet
    sleep 2 # so that n2 has missed no more than a heartbeat or two when n1 is lost
    lab poweroff n2
    await prints "$old +main-.* is on n2, which is not healthy" lifeboat nodes n1
    has_processes n1 "$uid"
    await ready_on olm.catalogSource=main n3
    await no_processes n1 "$uid"
    report_is n2 '.spec.verdict.held.reason == "TooFewHealthyNodes"'
    untouched "$own"
    lab boot n2
    on n1 systemctl start kubelet
}

@test "a node without an agent" {
    guarded_catalog main n3
    on n3 systemctl stop lifeboat-agent
    on n3 systemctl stop kubelet
    fails_over n3 NodeNotReady
    on n3 systemctl start kubelet
    await unmarked
}
