#!/bin/bash
# The real controller at 500 and 5,000 nodes, against generated lists and watch streams from the fake API server.
# A real server filters pods by label, so of 150,000 the controller gets only the 500 protected ones, as here.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/fake.bash
source "$REPO/tests/bench/fake.bash"
WINDOW=30

cpu_ms() { awk '{ total += $1 } END { printf "%d", total / 1e6 }' "/proc/$1"/task/*/schedstat; }

measure() { # NODES: sets synced, peak, cpu and writes
    local began pid used
    FAKE=$top/$1
    mkdir "$FAKE"
    fake_up "$1" $(($1 / 10)) $(($1 * 30 / 5000))
    began=$(now_ms)
    fake_daemon controller 'markCatalogPods: false'
    await daemon_get controller /readyz
    synced=$(to_ms "$(awk '/silence counts from now/ { print $1; exit }' "$FAKE/controller.log")")
    synced=$((synced - began))
    pid=$(pid_of controller)
    sleep 15
    used=$(cpu_ms "$pid")
    : >"$FAKE/requests"
    sleep $WINDOW
    cpu=$(awk "BEGIN { printf \"%.1f\", ($(cpu_ms "$pid") - $used) / $WINDOW / 10 }")
    peak=$(awk '/VmHWM/ { printf "%.1f", $2 / 1024 }' "/proc/$pid/status")
    writes=$(grep -vc ^GET "$FAKE/requests")
    prints "^lifeboat_nodes\\{healthy=\"true\"\\} $1" daemon_get controller /metrics
    beats=$("${LIFEBOAT:-$REPO/build/lifeboat}" nodes --kubeconfig "$FAKE/kubeconfig" -o json | jq '[.nodes[] | 1000 / .heartbeatMillis] | add')
    fake_down
}

top=$(mktemp -d) FAKE=$top
clean_up() { fake_down && rm -rf "$top"; }
measure 500
small=("$peak MB" "$cpu%" "$(seconds "$synced")")
measure 5000
heading "Controller at 5,000 nodes (fake API server)"
judge "$peak <= 48" "Peak RSS" "$peak MB" "48 MB" "${small[0]} at 500 nodes"
judge "$cpu <= 10" "CPU, of one core" "$cpu%" "10%" "${small[1]} at 500 nodes"
judge "$synced <= 10000" "Synced" "$(seconds "$synced")" "10 s" "${small[2]} at 500 nodes"
judge "$beats + $writes / $WINDOW <= 100" "Writes a second: its own, and the heartbeats that it asks for" "$(awk "BEGIN { printf \"%.1f\", $beats + $writes / $WINDOW }")" 100 "500 by the kubelets"
