#!/usr/bin/env bats
# A node that goes silent: the probe, diverted traffic, and OLM's dead connections.
# seconds: 330

load helpers
load helpers-endings
load helpers-services

setup_file() {
    cluster_up 3
    lab services
    install_api
    install_admission
    apply -f "$REPO/packaging/kubernetes/components/divert-traffic/rbac.yaml"
    olm_up n3
    controller_start c1 'divertTraffic: true'
    agents_up ""
}
teardown_file() { cluster_down; }
teardown() { end_test; }

is_diverted() { pod_is "$1" 'any(.status.conditions[]; .type == "Ready" and .status == "False" and .reason == "LifeboatNodeSilent")'; }
no_marks() { lacks LifeboatNodeSilent api /api/v1/pods && report_is "$1" '.spec.trafficDiverted == null'; }

# in_controller CMD: runs it on the controller's own network.
in_controller() { nsenter --net="/run/netns/$LAB_NAME.c1" "$@"; }

# filter_probes drop|reject [MATCH], and unfilter_probes
filter_probes() {
    in_controller nft "add table ip probes; add chain ip probes out { type filter hook output priority 0; };
        add rule ip probes out ${2:-} tcp dport 10250 counter $1"
}
unfilter_probes() { in_controller nft delete table ip probes; }
probes_were_filtered() { prints 'packets [1-9]' in_controller nft list table ip probes; }

@test "a blocked probe port moves nothing, and a node that sends its heartbeats is not probed" {
    meanwhile serving_catalog first n1 "$POLLED"
    meanwhile serving_catalog second n1 "$POLLED"
    meanwhile spread_service spread
    meanwhile web_service lonely n1
    all_done
    await protected n1 "$(catalog_pod first)"
    filter_probes drop 'ip daddr 10.77.0.11'
    stays 10 never_tainted
    unfilter_probes
}

@test "nor does a silent agent, while the controller is cut off from the nodes" {
    filter_probes drop
    plan_end n1 6/ABRT # by systemd's watchdog, if this takes over 20 s
    on n1 systemctl kill -s STOP lifeboat-agent
    await probes_were_filtered
    await report_is n1 .spec.verdict.agentAbsent
    stays 8 never_tainted
    on n1 systemctl kill -s CONT lifeboat-agent
    unfilter_probes
    await all_healthy
}

@test "nor does a node that cannot reach the API but answers its probe, and nodes says why" {
    on n1 nft "add table ip api; add chain ip api out { type filter hook output priority 0; }; add rule ip api out tcp dport 6443 drop"
    await prints 'n1 +Suspect .*HostAnswers' lifeboat nodes
    on n1 nft delete table ip api
    await_event FailoverHeld n1 "answers on its kubelet's port"
    await all_healthy
    lease_renews n1
    never_tainted
}

@test "after a power loss, Services stop sending to the node while Kubernetes still calls it Ready" {
    pods app=catalog-operator | remember operator
    pods app=spread '.spec.nodeName == "n1"' | remember spread
    client_start spread n3
    catalog_client_start first n3
    catalog_client_start second n3
    lease_renews n1
    lab poweroff n1
    await is_diverted "$(recall spread)"
    answers_now spread
    node_ready n1
    (($(failed_requests spread) > 0))
    await_loss n1 NodeSilent
}

@test "a Service's last endpoint is spared" {
    await_event TrafficDiverted n1 'Marked 1 pod not Ready.* Spared [1-9]'
    lacks lonely controller_writes patch pods/status
}

@test "polled catalogs answer through the operator again, which was restarted once for both" {
    for name in first second; do
        await moved_off $name n1
        await answered_by $name "$(catalog_pod $name)"
    done
    await_event CatalogOperatorRestarted "$(recall operator)" 'without closing its connections'
    await report_is n1 '.spec.deadConnections == null'
    [[ $(deleted_pods | grep ^catalog-operator) == "$(recall operator)" ]]
    no_event ForceDeleted "$(recall operator)"
}

@test "the marks go when the node is back" {
    client_stop second n3
    kubectl -n olm delete catalogsource second
    lab boot n1
    await_recovery
    await no_marks n1
    # The kubelet's first status after a boot can still call the old container Ready.
    await pod_is "$(recall spread)" ".status.containerStatuses[0].restartCount > 0 and $POD_READY"
}

@test "a node with no protected pod is diverted too, and after a partition its pods serve again" {
    report_is n1 '.spec.protectedPods == []'
    cut_off n1
    await is_diverted "$(recall spread)"
    answers_now spread
    reconnect n1
    await_recovery
    await no_marks n1
    await ready_on app=spread n1
    client_stop spread n3
    client_stop first n3
}

@test "the pods of a Node that is deleted are replaced and removed, and the operator is restarted" {
    local name operator
    node_add n4
    agent_install n4
    await all_healthy
    meanwhile serving_catalog spot n4 "$POLLED"
    meanwhile deployment opted-in n4 "$OPT_IN"
    all_done
    for name in spot opted-in; do note_pod $name n4; done
    operator=$(pods app=catalog-operator)
    catalog_client_start spot n3
    lab poweroff n4
    kubectl delete node n4
    await_loss n4 NodeDeleted
    # These Events show that Kubernetes' garbage collector did not get there first.
    for name in spot opted-in; do replaced_first $name n4 "$UNCONFIRMED"; done
    await_event CatalogOperatorRestarted "$operator"
    await answered_by spot "$(catalog_pod spot)"
}

@test "with probes rejected by a firewall, doctor says so, and a power loss is handled without them" {
    filter_probes reject
    controller_restart c1 '{divertTraffic: true, reconnectCatalogOperator: false}'
    serving_catalog third n1 "$POLLED"
    catalog_client_start third "$(pod "$(pods app=catalog-operator)" .spec.nodeName)"
    await report_is n1 .spec.verdict.probeFiltered
    await prints 'probes are filtered on the way to 3 nodes, among them n' lifeboat doctor
    lab poweroff n1
    await moved_off third n1
    no_marks n1
}

@test "without reconnectCatalogOperator, the operator stays on its dead connection" {
    local new
    new=$(catalog_pod third)
    stays 8 lacks "^ok $new " cat "$LAB_DIR/shared/third.requests"
    (($(failed_requests third) > 0))
}
