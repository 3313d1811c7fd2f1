#!/bin/bash
# From each fault to the replacement pod, with the default thresholds.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"

# A fault is a pair of functions: one breaks n1, and mend_NAME puts it right. A fault may move `began`,
# and may have a before_NAME.
stop() { on n1 systemctl stop kubelet; }
mend_stop() { on n1 systemctl start kubelet; }

crash() {
    printf '[Service]\nExecStart=\nExecStart=/bin/false\n' | put n1 /run/systemd/system/kubelet.service.d/crash.conf
    on n1 systemctl daemon-reload
    began=$(now_ms)
    on n1 systemctl kill -s KILL kubelet
}
mend_crash() { on n1 sh -c 'rm -r /run/systemd/system/kubelet.service.d; systemctl daemon-reload; systemctl restart kubelet'; }

hang() { on n1 systemctl kill -s STOP kubelet; }
mend_hang() { on n1 systemctl kill -s CONT kubelet; }

power() { lab poweroff n1; }
mend_power() { lab boot n1; }

# Among three nodes both others must be heard from, and on the slow heartbeat they speak only through their Leases.
before_witnessed_power() {
    guarded_catalog second n2
    guarded_catalog third n3
}
witnessed_power() { power; }
mend_witnessed_power() { mend_power; }

partition() { cut_off n1; }
mend_partition() { reconnect n1; }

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

runtime() {
    on n1 systemctl stop containerd
    from_not_ready
}
mend_runtime() { on n1 systemctl start containerd; }

no_agent() {
    on n1 systemctl stop lifeboat-agent
    stop
    from_not_ready
}
mend_no_agent() { on n1 systemctl start lifeboat-agent kubelet; }

# measure FAULT RUNS WHAT WORST_SECONDS [MEDIAN_SECONDS]: the runs are spread evenly over the kubelet's 10 s Lease cycle.
measure() {
    local times=() deletions=() run began
    for ((run = 0; run < $2; run++)); do
        guarded_catalog main n1
        if declare -F "before_$1" >/dev/null; then "before_$1"; fi
        lease_renews n1
        sleep $(((2 * run + 1) * 5 / $2))
        began=$(now_ms)
        "$1"
        times+=("$(time_until pod_created "$began")")
        deletions+=("$(time_until pod_deleted "$began")")
        "mend_$1"
        await_recovery
        clean_slate
    done
    judge "$(worst "${times[@]}") <= $4 * 1000 && ($2 == 1 || $(median "${times[@]}") <= ${5:-$4} * 1000)" \
        "$3, $2 run$( (($2 == 1)) || echo s)" "$(spread "${times[@]}")" "$4 s${5:+, median $5 s}" "$(seconds "$(median "${deletions[@]}")")"
}

runs=1
if long; then runs=5; fi
cluster_up 3
lifeboat_up
# What follows the deletion is the time of the stand-in for OLM, which is a shell script.
row "Fault to replacement created: median (range)" MEASURED TARGET "OLD POD DELETED"
measure stop 5 "Kubelet stopped" 6
measure crash $runs "Kubelet in a crash loop" 31
measure hang $runs "Kubelet hung" 15
measure power 5 "Power loss" 15 10
measure witnessed_power 5 "Power loss, the others on the fast heartbeat" 15 10
measure partition $runs "Partition" 15 10
measure shutdown $runs "Orderly shutdown" 1
measure runtime 1 "Runtime down, from NotReady" 11
measure no_agent 1 "No agent, from NotReady" 11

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
