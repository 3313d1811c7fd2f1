#!/bin/bash
# How quickly the agent reports and answers.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"

EXITS=15

# bare_writes: the milliseconds of status patches as n2's kubelet, on one warm connection, a fifth of a second apart.
bare_writes() {
    local i requests=()
    for i in $(seq 0 30); do
        requests+=(--next -sSf --http1.1 --noproxy '*' --cacert "$LAB_DIR/ca.crt" --cert "$LAB_DIR/n2.crt" --key "$LAB_DIR/n2.key"
            -X PATCH -H 'Content-Type: application/merge-patch+json' -d "{\"status\": {\"agent\": {\"version\": \"$i\"}}}"
            -o /dev/null -w '%{time_total}\n' "https://$LAB_API:6443/apis/lifeboat.dev/v1alpha1/nodereports/n2/status")
    done
    net curl --rate 5/s "${requests[@]:1}" | awk 'NR > 1 { printf "%.1f\n", $1 * 1000 }'
}

# status_times: the milliseconds of whole runs of `lifeboat status` on n1.
status_times() {
    # shellcheck disable=SC2016
    on n1 bash -c 'for _ in {1..100}; do
        began=${EPOCHREALTIME/./}; lifeboat status >/dev/null; (($? < 2)) || exit; echo $(((${EPOCHREALTIME/./} - began) / 1000))
    done'
}

summary() { echo "$(median "$@") ms, worst $(percentile 100 "$@") ms"; }

cluster_up 2
lifeboat_up
heading "Agent: median"

switches=()
for _ in 1 2 3; do
    await report_is n1 '.spec.heartbeatMillis == 60000'
    sleep 3
    began=$(now_ms)
    catalog main n1
    bound=$(first_request "$began" /binding)
    switches+=("$(time_until report_stored "$bound" n1)")
    clean_slate
done
judge "$(median "${switches[@]}") <= 1000" "Protected pod scheduled to first fast heartbeat" "$(summary "${switches[@]}")" "1000 ms"

# Paused, because so many exits in a row are a crash loop.
lifeboat pause >/dev/null
guarded_catalog main n1
exits=() bare=() times=()
for _ in $(seq $EXITS); do
    on n1 systemctl kill -s KILL kubelet
    await report_is n1 '.status.kubelet.state == "Restarting"'
    exited=$(kubelet_exit n1)
    exits+=("$(time_until report_stored "$exited" n1)")
    on n1 systemctl restart kubelet
    await report_is n1 '.status.kubelet.state == "Healthy"'
done
lines_of bare bare_writes
judge "$(median "${exits[@]}") <= 25 && $(median "${exits[@]}") <= 3 * $(median "${bare[@]}")" \
    "Kubelet exit to stored report, $EXITS runs" "$(summary "${exits[@]}")" "25 ms, 3 writes" "one bare write: $(median "${bare[@]}") ms"

lines_of times status_times
judge "$(median "${times[@]}") <= 50" "lifeboat status" "$(summary "${times[@]}")" "50 ms"
lab signal STOP apiserver
sleep 5
lines_of times status_times
judge "$(median "${times[@]}") <= 50" "lifeboat status, API server frozen" "$(summary "${times[@]}")" "50 ms"
