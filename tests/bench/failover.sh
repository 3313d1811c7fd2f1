#!/bin/bash
# From each fault to the replacement pod, with the default thresholds.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"
# shellcheck source=tests/bench/faults.bash
source "$(dirname "$0")/faults.bash"

shutdown() { logind n1 PowerOff; }
mend_shutdown() {
    await is_off n1
    lab boot n1
}

# The clock starts when the Node is written as not Ready.
from_not_ready() {
    await node_not_ready n1
    began=$(grep -F '"requestURI":"/api/v1/nodes/n1/status' "$LAB_DIR/audit.log" | tail -n1 | jq -r .stageTimestamp)
    began=$(to_ms "$began")
}

no_agent() {
    on n1 systemctl stop lifeboat-agent
    stop
    from_not_ready
}
mend_no_agent() { on n1 systemctl start lifeboat-agent kubelet; }

# Returns within some milliseconds of it.
next_heartbeat() {
    local last
    last=$(report n1 .status.heartbeat.sequence)
    while [[ $(report n1 .status.heartbeat.sequence) == "$last" ]]; do :; done
}

# measure FAULT RUNS WHAT WORST_SECONDS [MEDIAN_SECONDS]: the runs are spread evenly over the kubelet's 10 s Lease
# cycle, and over the agent's 2 s between heartbeats.
measure() {
    local times=() handovers=() run began
    for ((run = 0; run < $2; run++)); do
        guarded_catalog main n1
        lease_renews n1
        sleep $(((2 * run + 1) * 4 / $2))
        next_heartbeat
        sleep "$(((2 * run + 1) * 1000 / $2))e-3"
        began=$(now_ms)
        "$1"
        times+=("$(time_until pod_created "$began")")
        handovers+=("$(time_until pod_patched "$began")")
        await moved_off main n1
        "mend_$1"
        await_recovery
        clean_slate
    done
    judge "$(worst "${times[@]}") <= $4 * 1000 && ($2 == 1 || $(median "${times[@]}") <= ${5:-$4} * 1000)" \
        "$3, $2 run$( (($2 == 1)) || echo s)" "$(spread "${times[@]}")" "$4 s${5:+, median $5 s}" "$(seconds "$(median "${handovers[@]}")")"
}

runs=1
if long; then runs=5; fi
cluster_up 3
lifeboat_up
# What follows the hand-over is the time of the stand-in for OLM, which is a shell script.
row "Fault to replacement created: median (range)" MEASURED TARGET "HANDED OVER"
measure stop 5 "Kubelet stopped" 6
measure crash $runs "Kubelet in a crash loop" 31
measure hang $runs "Kubelet hung" 15
measure power 5 "Power loss" 8 7
measure partition $runs "Partition" 8 7
measure shutdown $runs "Orderly shutdown" 1
measure runtime 1 "Runtime down" 40
measure no_agent 1 "No agent, from NotReady" 11

controller_restart c1 'probeNodes: false'
sleep 15 # it trusts silence only once it has listened for a full timeout
measure power $runs "Power loss, without probes" 15
controller_restart

kubectl delete -k "$REPO/packaging/kubernetes/admission" >/dev/null
await prints '^lifeboat_controller_admission_policy 0' controller_metrics
measure stop $runs "Kubelet stopped, no admission policy" 15
measure shutdown $runs "Orderly shutdown, no admission policy" 15
install_admission

olm_down
olm_up n1
controller_start_on n1
controller_stop c1
await prints '^n1_' leader
controller_start c1
# The standby trusts silence only once it has listened for a full timeout.
sleep 15
measure power 1 "Power loss with the leader and the catalog operator" 30
