#!/usr/bin/env bats
# The controller's brakes, its Events, and its leader election.
# seconds: 205

load helpers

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

@test "a dry run takes every decision and changes nothing" {
    local old
    controller_restart c1 '' --dry-run
    guarded_catalog main n1
    old=$(catalog_pod main)
    on n1 systemctl stop kubelet
    await holds "/api/v1/events?fieldSelector=involvedObject.name=$old" 'any(.items[]; .message | test("(?i)dry.run.*released"))'
    await prints 'n1 +Lost .*DryRun' lifeboat nodes
    unmarked
    untouched "$old"
    settled main 1
    report_is n1 '.spec.stopOrders | length == 0'
    on n1 systemctl start kubelet
    await all_healthy
    controller_restart
}

@test "a pause of the cluster or of the node holds a failover, and resume lets it go" {
    local old
    guarded_catalog main n2
    old=$(catalog_pod main)
    lifeboat pause
    on n2 systemctl stop kubelet
    await_event FailoverHeld n2 paused
    await prints 'n2 +Lost .*Paused' lifeboat nodes
    lifeboat pause n2
    lifeboat resume
    await prints '^lifeboat_controller_paused 0' controller_metrics
    stays 3 unmarked
    untouched "$old"
    lifeboat resume n2
    await moved_off main n2
    on n2 systemctl start kubelet
}

@test "a Failed catalog pod on a healthy node is replaced" {
    local old
    catalog main n3
    old=$(catalog_pod main)
    kubectl -n olm patch pod "$old" -p '{"spec": {"activeDeadlineSeconds": 1}}'
    await_event ForceDeleted "$old" 'it has ended'
    await_event ReplacementReady main
    unmarked
}

@test "Events tell of a replacement that is missing, and of one that stays unready" {
    controller_restart c1 '{replacementTimeout: 3s, replacementReadyTimeout: 6s, protect: [{matchLabels: {app: chosen}}]}'
    deployment chosen n1
    guarded_catalog main n1
    olm_down
    kubectl -n olm patch catalogsource main --type merge -p '{"spec": {"standIn": {"pod": {"spec":
        {"readinessGates": [{"conditionType": "example.com/never"}]}}}}}'
    on n1 systemctl stop kubelet
    await_event ReplacementMissing main
    olm_up
    await_event ReplacementNotReady main
    await moved_off chosen n1
    on n1 systemctl start kubelet
}

@test "a controller killed between two pods leaves its successor to finish" {
    # The rate limit lets one pod through, and holds the other for as long as the test needs.
    controller_restart c1 '{deleteBurst: 1, deleteInterval: 10m}'
    catalog first n2
    guarded_catalog second n2
    on n2 systemctl stop kubelet
    await_event DeletionHeld '' 'limit on deletions'
    await_event ForceDeleted
    controller_stop c1 KILL
    tainted n2
    [[ $(deleted_pods | grep -cE '^(first|second)-') == 1 ]]
    controller_start
    await moved_off first n2
    await moved_off second n2
    await_event FailoverResumed n2
    on n2 systemctl start kubelet
}

@test "a leader that has lost its Lease writes nothing, and the standby does its work" {
    local thawed
    await leads c1
    controller_start c2
    guarded_catalog main n3
    stands_by c2
    lab signal STOP c1
    on n3 systemctl stop kubelet
    await moved_off main n3
    leads c2
    thawed=$(date -u +%FT%T.%6NZ)
    lab signal CONT c1
    on n3 systemctl start kubelet
    await_recovery
    stands_by c1
    # 10.77.0.21 is c1, and 10.77.0.22 is c2.
    audit "select(.requestReceivedTimestamp > \"$thawed\" and (.verb | IN(\"get\", \"list\", \"watch\") | not))
        | .sourceIPs[0]" >"$BATS_TEST_TMPDIR/writers"
    grep -qx 10.77.0.22 "$BATS_TEST_TMPDIR/writers"
    lacks '^10.77.0.21$' cat "$BATS_TEST_TMPDIR/writers"
    controller_stop c2
    await leads c1
}

@test "failover completes when the node that loses power holds the leader and the catalog operator" {
    olm_down
    olm_up n1
    controller_start_on n1
    controller_stop c1
    await prints '^n1_' leader
    controller_start c1
    guarded_catalog main n1
    [[ $(leader) == n1_* ]]
    lab poweroff n1
    await moved_off main n1
    await moved_off catalog-operator n1
    leads c1
}
