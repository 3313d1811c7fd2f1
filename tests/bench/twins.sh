#!/bin/bash
# Is any workload worse off than its twin, which has opted out? Each seed picks one fault and the pairs that it strikes, in a
# lab of its own. TWINS_SEEDS and TWINS_PAIRS replay a round, and TWINS_DETAILS names a file for the figures of every pair.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/faults.bash
source "$(dirname "$0")/faults.bash"

FOR_GOOD=75 SETTLES_WITHIN=60 NODE_RETURNS_WITHIN=60
if long; then : "${TWINS_SEEDS:=$(seq 54)}" "${TWINS_PAIRS:=20}"; else : "${TWINS_SEEDS:=$(seq 9)}" "${TWINS_PAIRS:=10}"; fi
export LAB_PROXY LAB_LEAN=1
TWINS=(/usr/bin/python3 -B "$REPO/tests/twins/twins.py")

twins() { net "${TWINS[@]}" "$1" "$seed" "$TWINS_PAIRS"; }
until_second() { while (($(now_ms) < began + $1 * 1000)); do sleep 0.1; done; }

set_up() {
    cluster_up 3
    lab services
    install_api
    install_admission
    parents_up
    olm_up ""
    controller_start
    agents_up ""
    rare_image n1
    kubectl taint node n3 clients:NoSchedule
    deployment bystander n2 "$OPT_IN"
    twins set-up
    cp "$REPO/tests/twins/clients.py" "$LAB_DIR/shared/"
    on n3 systemd-run -q --unit clients /usr/bin/python3 /lab/clients.py /lab/addresses /lab/failures
    lab spawn record "${TWINS[@]}" record "$seed" "$TWINS_PAIRS"
    sleep 15 # until every pod is available, and the controller has listened for a full timeout
}

# What happens 8 s into the fault, when Lifeboat has just begun to act.
interfere() {
    until_second 8
    twins meddle
    case $sequel in
    new_leader) controller_stop c1 KILL && controller_start ;;
    cordon) kubectl cordon n1 && sleep 10 && kubectl uncordon n1 ;;
    esac
}

# Prints a line if the node does not come back as it would alone.
mend() {
    "mend_$fault" >&2
    if [[ $sequel == relapse ]]; then sleep 10 && stop && sleep 12 && mend_stop; fi
    AWAIT_SECONDS=$NODE_RETURNS_WITHIN await_recovery || echo "the node is not back after $NODE_RETURNS_WITHIN s"
}

# Prints a line for each harm.
round() {
    local bystander
    set_up >/dev/null
    bystander=$(pods app=bystander)
    began=$(now_ms)
    "$fault" >&2
    echo "$began" >"$LAB_DIR/shared/began"
    meanwhile interfere >/dev/null
    until_second "$seconds"
    if ((seconds < FOR_GOOD)); then
        mend
        sleep $SETTLES_WITHIN
    fi
    all_done
    on n3 systemctl stop clients
    lab stop record
    untouched "$bystander" || echo "the pod of another node was deleted"
    twins compare 2>>"${TWINS_DETAILS:-/dev/null}"
}

heading "$TWINS_PAIRS pairs for each fault"
for seed in $TWINS_SEEDS; do
    read -r fault seconds sequel < <("${TWINS[@]}" fault "$seed" "$TWINS_PAIRS")
    harms=$(round)
    judge "${#harms} == 0" "Seed $seed: $fault for $seconds s, then $sequel" "$(grep -c . <<<"$harms" || true) harmed" 0
    [[ ! $harms ]] || echo "    ${harms//$'\n'/$'\n'    }"
    cluster_down
done
