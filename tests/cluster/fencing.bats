#!/usr/bin/env bats
# A database's machine dies, and nobody acts. The fencer runs from its image, with fence_ipmilan against ipmi_sim.
# seconds: 330

load helpers
load helpers-services
load helpers-volumes
load helpers-fencing

setup_file() {
    cluster_up 3
    stateful_up
    database db n1
    fencing_up
    guarded n1 db
    rows_start db
}
teardown_file() { cluster_down; }
teardown() {
    [[ ${BATS_TEST_COMPLETED:-} ]] || { api "$DEVICE" && lifeboat incidents -o json; } || true
    dump_volumes
    end_test
}

# moves_by WORDS_OF_THE_PROOF NODE: the database leaves that node, with every row that it has ever acknowledged.
moves_by() {
    await ready_off app=db "$2"
    answers_now db
    has_every_row db
    never_two_writers
    await_event ForceDeleted db-0 "$1"
    api /api/v1/namespaces/olm/events -X DELETE >/dev/null
    guarded "$(database_node)" db
}

@test "only the fencer reads the Secret and writes the status, and the API server refuses a mistake" {
    local account=system:serviceaccount:lifeboat:lifeboat
    prints 'only the fencer may write' kubectl patch fencedevice rack-1 --subresource status --type merge -p '{"status": {"nodes": []}}'
    prints Forbidden kubectl --as $account-controller -n lifeboat get secret rack-1-bmc
    prints 'only its own Lease' kubectl --as $account-fencer -n lifeboat create --validate=false -f - \
        <<<'{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "lifeboat-dry-run"}}'
    prints 'belongs in the Secret' kubectl patch fencedevice rack-1 --type merge -p '{"spec": {"parameters": {"password": "x"}}}'
    prints 'should match' kubectl patch fencedevice rack-1 --type merge -p '{"spec": {"agent": "fence_/../sh"}}'
    prints 'should match' kubectl patch fencedevice rack-1 --type merge -p '{"spec": {"parameters": {"ip": "a\naction=off"}}}'
}

@test "a machine that is cut off while it writes is switched off, and on again once the database has moved" {
    cut_from_control_plane n1
    moves_by 'A fence device reads' n1
    await prints '^n1 0,n1 1$' switched
    await on n1 nft delete table ip cut
    await_recovery
    await left_no_trace db data-db-0
    lacks calvin kubectl -n lifeboat logs -l app.kubernetes.io/component=fencer --tail -1
}

@test "after a power loss nothing is switched" {
    local node
    node=$(database_node)
    lab poweroff "$node"
    moves_by 'A fence device reads' "$node"
    [[ $(switched) == 'n1 0,n1 1' ]]
    lab boot "$node"
    await_recovery
    await holds /apis/lifeboat.dev/v1alpha1/nodeincidents '[.items[].spec | select(.reason == "NodeSilent")] | sort_by(.start)
        | map([.cause.name == "PoweredOff", .returnedFrom]) == [[false, "Reboot"], [true, "PowerCut"]]'
}

@test "with fencingDrivers it needs no device" {
    local node
    node=$(database_node)
    by_detach 'statefulAfter: 5s'
    lab poweroff "$node"
    moves_by 'A detach cuts' "$node"
}
