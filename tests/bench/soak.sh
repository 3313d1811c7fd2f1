#!/bin/bash
# Under --long only: 30 minutes (or SOAK_MINUTES) of pod churn and random real faults. It fails if a healthy node
# loses a pod, a real loss is not recovered, a daemon dies, or memory or descriptors grow. SOAK_SEED replays the choices.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/cluster/helpers-endings.bash
source "$REPO/tests/cluster/helpers-endings.bash"
long || exit 0

# Faults strike n2 and n3. n1 keeps its agent throughout, is short of memory and CPU, and has the storm and the churn.
burden_n1() {
    on n1 systemctl set-property --runtime -- kubepods.slice MemoryLimit=96M MemoryMax=96M
    script_pod storm 'trap : USR1; while :; do for i in 1 2 3 4 5 6 7 8; do kill -USR1 1 & done; wait; done' \
        '{}' '{resources: {limits: {cpu: "100m"}}}'
    script_pod glutton 'while :; do tail /dev/zero; sleep 5; done' '{}' '{resources: {limits: {cpu: "100m"}}}'
    on n1 systemctl set-property --runtime lifeboat-agent.service CPUQuota=5%
}

churn() {
    script_pod "churn-$1" 'exec sleep inf' '{terminationGracePeriodSeconds: 1}'
    if (($1 > 1)); then delete_pod "churn-$(($1 - 1))"; fi
}

# usage PID [on NODE]: prints anonymous memory in kB, and the number of descriptors.
usage() { echo "$("${@:2}" cat "/proc/$1/status" | awk '/RssAnon/ {print $2}') $("${@:2}" ls "/proc/$1/fd" | wc -l)"; }
agent_pid() { on n1 systemctl show -P MainPID lifeboat-agent; }

harmless_fault() {
    case $((RANDOM % 5)) in
    0) on "$1" systemctl restart kubelet ;;
    1) agent_kill "$1" ;;
    2) cut_off "$1" && sleep 5 && reconnect "$1" ;;
    3) lab signal STOP apiserver && sleep 20 && lab signal CONT apiserver ;;
    4) lab signal STOP c1 && sleep 20 && lab signal CONT c1 ;;
    esac
    sleep 20
}

real_loss() {
    local begin end
    case $((RANDOM % 4)) in
    0) begin="on $1 systemctl stop kubelet" end="on $1 systemctl start kubelet" ;;
    1) begin="on $1 systemctl kill -s STOP kubelet" end="on $1 systemctl kill -s CONT kubelet" ;;
    2) begin="lab poweroff $1" end="lab boot $1" ;;
    3) begin="cut_off $1" end="reconnect $1" ;;
    esac
    catalog_pod "$2" >>"$LAB_DIR/doomed"
    $begin
    await 300 catalog_moved "$2" "$1"
    $end
}

RANDOM=${SOAK_SEED:-1}
cluster_up 3
lifeboat_up
guarded_catalog anchor n1
burden_n1
: >"$LAB_DIR/doomed"
agent=$(agent_pid) controller=$(cat "$LAB_DIR/c1.pid") rounds=0 losses=0
end=$((SECONDS + ${SOAK_MINUTES:-30} * 60))
while ((SECONDS < end)); do
    node=n$((2 + RANDOM % 2))
    churn $((++rounds))
    guarded_catalog "round-$rounds" "$node"
    if ((RANDOM % 2)); then
        real_loss "$node" "round-$rounds"
        ((++losses))
    else
        harmless_fault "$node"
    fi
    await_recovery
    deleted_pods | sort | diff <(sort "$LAB_DIR/doomed") -
    daemons_are_sound
    kubectl -n olm delete catalogsource "round-$rounds" --cascade=foreground >/dev/null
    [[ $(agent_pid) == "$agent" ]]
    echo "$(usage "$agent" on n1) $(usage "$controller")" >>"$LAB_DIR/usage"
done

heading "Soak, ${SOAK_MINUTES:-30} minutes"
row "Faults; real losses among them, all recovered" "$rounds; $losses"
wrong=$(deleted_pods | sort | comm -13 <(sort "$LAB_DIR/doomed") - | wc -l)
judge "$wrong == 0" "Pods deleted from a healthy node" "$wrong" 0
# Their pid 1 has no handler. The runtime may call them OOMKilled, because their neighbour was.
verdicts=$(on n1 lifeboat pods -o json | jq -r '.pods[] | select(.name | startswith("churn-")) | .verdict' | head -n -2)
right=$(grep -cx IgnoredSigterm <<<"$verdicts") all=$(wc -l <<<"$verdicts")
judge "$right == $all" "Churned pods with the verdict IgnoredSigterm" "$right of $all" all
column=0 values=()
for what in "Agent, anonymous kB:1024" "Agent, descriptors:8" "Controller, anonymous kB:2048" "Controller, descriptors:16"; do
    ((++column))
    lines_of values cut -d' ' -f$column "$LAB_DIR/usage"
    third=$(((${#values[@]} + 2) / 3))
    first=$(median "${values[@]:0:third}") last=$(median "${values[@]: -third}")
    judge "$last - $first <= ${what#*:}" "${what%:*}: first third, last third" "$first, $last" "within ${what#*:}"
done
