#!/usr/bin/env bats
# Trouble in the control plane, which is no loss. Every node holds a catalog, and none may be deleted.
# seconds: 420

load helpers

setup_file() {
    cluster_up 3
    lifeboat_up
    for node in n1 n2 n3; do guarded_catalog "of-$node" "$node"; done
}
teardown_file() { cluster_down; }
teardown() { end_test; }

sees() { prints '^lifeboat_controller_blind 0' controller_metrics; }

# The controller is back at work and has heard each kubelet, so whatever it might have done wrong, it has done.
no_harm() {
    await sees
    await leads c1
    for node in n1 n2 n3; do beats "$node"; done
    stays 16 nothing_deleted
    await_recovery
    nothing_deleted
    never_tainted
}

@test "the API server is frozen for 60 s, and lifeboat status says so" {
    lab signal STOP apiserver
    sleep 60
    run agent_is n1 '.kubelet.state == "Healthy" and (.api.problem | length > 0)'
    lab signal CONT apiserver
    ((status == 0))
    no_harm
}

@test "etcd is frozen for 60 s" {
    lab signal STOP etcd
    sleep 60
    lab signal CONT etcd
    no_harm
}

@test "the API server restarts" {
    apiserver_restart
    no_harm
}

@test "the API server vanishes without closing its connections" {
    apiserver_vanish
    await prints 'packets [1-9]' net nft list chain ip vanished in
    for node in n1 n2 n3; do lease_renews "$node"; done
    no_harm
}

@test "the controller is cut off" {
    cut_off c1
    sleep 20
    await prints '^lifeboat_controller_blind 1' controller_metrics
    reconnect c1
    no_harm
}

@test "the controller is frozen" {
    lab signal STOP c1
    sleep 20
    lab signal CONT c1
    no_harm
}

@test "after all that, a real loss still fails over" {
    on n1 systemctl stop kubelet
    await moved_off of-n1 n1
}
