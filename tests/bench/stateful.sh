#!/bin/bash
# A database under a stopped kubelet, beside the same pod evicted from a live one; and a frozen runtime.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"
# shellcheck source=tests/cluster/helpers-services.bash
source "$(dirname "$0")/../cluster/helpers-services.bash"
# shellcheck source=tests/cluster/helpers-volumes.bash
source "$(dirname "$0")/../cluster/helpers-volumes.bash"

ROWS=$LAB_DIR/shared/db.requests

# move FROM TO CMD: runs CMD, and prints the milliseconds until the first failed row, until the first row on the other
# node, and between the two acknowledged rows that lie furthest apart.
move() {
    local began
    guarded "$1" db
    answers_now db
    : >"$ROWS"
    began=$(now_ms)
    "${@:3}" >/dev/null
    await ready_on app=db "$2"
    answers_now db
    awk -v began="$began" '/^failed/ { if (!first) first = $3; back = 0 } /^ok/ && !back { back = $4 }
        END { printf "%d %d ", first - began, back - began }' "$ROWS"
    longest_gap db
}

evict() {
    kubectl cordon "$1"
    sleep 1 # so that the gap has a row before it
    kubectl -n olm delete pod db-0 --wait=false
}

# The new kubelet mounts only at its next status update, so each kind of move is spread over those 10 s.
runs=3
if long; then runs=5; fi
cluster_up 2
stateful_up ""
database db n1
await ready_on app=db n1
rows_start db
serving=() totals=() gaps=() baselines=()
for ((run = 0; run < runs; run++)); do
    lease_renews n2
    sleep $((run * 10 / runs))
    figures=$(move n1 n2 on n1 systemctl stop kubelet)
    read -r "serving[run]" "totals[run]" "gaps[run]" <<<"$figures"
    on n1 systemctl start kubelet
    await_recovery
    lease_renews n1
    sleep $((run * 10 / runs))
    figures=$(move n2 n1 evict n2)
    baselines+=("${figures##* }")
    kubectl uncordon n2 >/dev/null
done
lab stop rows-db

heading "A database, $runs runs: median (range)"
judge "$(worst "${totals[@]}") <= 55000" "Kubelet stopped, until it serves elsewhere" "$(spread "${totals[@]}")" "55 s" never
judge "$(percentile 1 "${serving[@]}") >= 30000" "It serves on the old node for" "$(spread "${serving[@]}")" "30 s"
judge "$(median "${gaps[@]}") <= $(median "${baselines[@]}") + 3000" "It does not serve for" "$(spread "${gaps[@]}")" "baseline + 3 s" \
    "$(spread "${baselines[@]}"), evicted"

olm_up ""
guarded_catalog main n1
began=$(now_ms)
on n1 systemctl kill --kill-who main -s STOP containerd
took=$(time_until pod_created "$began")
judge "$took <= 40000" "Runtime frozen, until the catalog's replacement is created" "$(seconds "$took")" "40 s"
