#!/usr/bin/env bats
# Each step of a stateful failover, interrupted by the kubelet's return and by a reboot.
# seconds: 400

load helpers
load helpers-endings
load helpers-volumes
load interruptions

setup_file() {
    cluster_up 2
    stateful_up 'statefulAfter: 1s'
}
teardown_file() { cluster_down; }
teardown() {
    dump_volumes
    end_test
}

@test "the kubelet returns at steps 1 and 3 to 7" {
    workloads back 1 3 4 5 6 7
    hold_steps back
    on n1 systemctl stop kubelet
    await_steps back
    on n1 systemctl start kubelet
    await prints 'olm/back-4-0: StoodDown' on n1 lifeboat events
    let_steps_go back
    ends_well
}

@test "the node reboots at steps 1 and 3 to 7" {
    workloads reboot 1 3 4 5 6 7
    hold_steps reboot
    on n1 systemctl stop kubelet
    await_steps reboot
    lab poweroff n1
    let_steps_go reboot
    lab boot n1
    ends_well
}

@test "the kubelet thaws at step 2" {
    workloads thaw 2
    hold_step_2 thaw-2
    on n1 systemctl kill -s CONT kubelet
    ends_well
}

@test "the node reboots at step 2" {
    workloads cold 2
    hold_step_2 cold-2
    lab poweroff n1
    lab boot n1
    ends_well
}
