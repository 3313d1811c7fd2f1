#!/bin/bash
# What a client sees of each fault, through a real kube-proxy, with Lifeboat and without it. One lab runs both at once:
# of each pair of workloads on the lost node, one opts out.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"
# shellcheck source=tests/bench/faults.bash
source "$(dirname "$0")/faults.bash"
# shellcheck source=tests/cluster/helpers-services.bash
source "$(dirname "$0")/../cluster/helpers-services.bash"

WATCH_FOR=75 # seconds: Kubernetes alone gives up on a node after 40 to 50
OPT_OUT='{metadata: {labels: {"lifeboat.dev/failover": "false"}}}'
clients=()

ask() { client_start "$1" n3 && clients+=("$1"); }
ask_catalog() { catalog_client_start "$1" n3 && clients+=("$1"); }

# run FAULT: returns once the clients have watched it for long enough, and the node is back.
run() {
    local name
    lease_renews n1
    sleep 5
    began=$(now_ms)
    "$1"
    sleep $((WATCH_FOR - ($(now_ms) - began) / 1000))
    for name in "${clients[@]}"; do client_stop "$name" n3; done
    clients=()
    "mend_$1"
    await_recovery
}

# remove NAME...: those workloads, and their Services.
remove() {
    kubectl -n olm delete --ignore-not-found deployments,rollouts,catalogsources,services "$@" >/dev/null
}

# outage NAME: from the fault to the last request that failed, or "over N s" if requests still failed at the end.
outage_ms() { echo $(($(last_failure "$1") ? $(last_failure "$1") - began : 0)); }
outage() { if (($(outage_ms "$1") > (WATCH_FOR - 5) * 1000)); then echo "over $((WATCH_FOR - 5)) s"; else seconds "$(outage_ms "$1")"; fi; }

# gap NAME: the longest time without an answer, which may be the one that lasts to the end.
gap_ms() {
    local gap last
    gap=$(longest_gap "$1") last=$(awk '/^ok/ && $4 > last { last = $4 } END { printf "%.0f", last }' "$LAB_DIR/shared/$1.requests")
    worst "$gap" $((began + (WATCH_FOR - 1) * 1000 - last))
}

# one_replica FAULT WHAT
one_replica() {
    local kind name names=()
    kubectl cordon n2 n3 >/dev/null # so many pods at once would not all get the node that they prefer
    for kind in Deployment Rollout; do
        name=${kind,,}-${1//_/-}
        KIND=$kind START_SECONDS=10 meanwhile web_service "$name" n1 "$OPT_IN"
        KIND=$kind START_SECONDS=10 meanwhile web_service "$name-alone" n1
        names+=("$name" "$name-alone")
    done
    all_done
    kubectl uncordon n2 n3 >/dev/null
    await protected n1 "$(pods "app=$name")"
    for name in "${names[@]}"; do ask "$name"; done
    run "$1"
    for kind in Deployment Rollout; do
        name=${kind,,}-${1//_/-}
        judge "$(failed_requests "$name") == 0" "$2: failed requests to a $kind" "$(failed_requests "$name")" 0 \
            "$(failed_requests "$name-alone")"
    done
    remove "${names[@]}"
}

polled_catalogs() {
    START_SECONDS=10 meanwhile serving_catalog with n1 "$POLLED"
    START_SECONDS=10 meanwhile serving_catalog without n1 "$POLLED * {standIn: {pod: $OPT_OUT}}"
    all_done
    await protected n1 "$(catalog_pod with)"
    ask_catalog with
    ask_catalog without
}

# diverted TARGET WHAT
diverted() {
    spread_service with
    spread_service without "$OPT_OUT"
    ask with
    ask without
    run power
    judge "$(outage_ms with) <= $1 * 1000" "$2" "$(outage with)" "$1 s" "$(outage without)"
    remove with without
}

cluster_up 3
lab services
install_api
install_admission
parents_up
apply -f "$REPO/packaging/kubernetes/components/divert-traffic/rbac.yaml" >/dev/null
olm_up n3
controller_start c1 'divertTraffic: true'
agents_up ""
row "Five requests a second for $WATCH_FOR s; pods need 10 s to start" MEASURED TARGET "WITHOUT LIFEBOAT"

polled_catalogs
one_replica stop "Kubelet stopped"
judge "$(gap_ms with) <= 2000" "Kubelet stopped: longest gap of a polled catalog" "$(seconds "$(gap_ms with)")" "2 s" \
    "$(seconds "$(gap_ms without)")"
remove with without
one_replica crash "Kubelet crashing"
one_replica hang "Kubelet hung"
one_replica control_plane_cut "Control plane cut"

polled_catalogs
run power
judge "$(outage_ms with) <= 25000" "Power loss, until a polled catalog answers" "$(outage with)" "25 s" "$(outage without)"
remove with without

guarded_catalog main n1
diverted 8 "Power loss with divertTraffic, to the last failure"
remove main
await report_is n1 '.spec.heartbeatMillis == 60000'
diverted 25 "The same on a node with no protected pod"
