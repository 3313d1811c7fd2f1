#!/bin/bash
# The real controller and `lifeboat plan` where every pod is protected, against the fake API server. --long adds 150,000 pods.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/fake.bash
source "$REPO/tests/bench/fake.bash"
LIFEBOAT=${LIFEBOAT:-$REPO/build/slim-$(dpkg --print-architecture)/lifeboat} # as in the image
WINDOW=15

top=$(mktemp -d) FAKE=$top
clean_up() { fake_down && rm -rf "$top"; }
ask() { curl -sSf --noproxy '*' --cacert "$FAKE/good.crt" "https://127.0.0.1:$(cat "$FAKE/port")/api/v1/$1" "${@:2}"; }
all_acted_on() { (($(awk '$1 != "GET" && $2 == "pods" && $3 && !seen[$3]++' "$FAKE/requests" | wc -l) == 110)); }

crowd_up() { # NODES PODS: sets pid
    FAKE=$top/$1-$2
    mkdir "$FAKE"
    fake_from "$REPO/tests/bench/crowd.py" "$@"
    fake_daemon controller ''
    pid=$(pid_of controller)
    await prints "^lifeboat_protected_pods\\{kind=\"OptedIn\"\\} $(($2 / 3 * 3))" daemon_get controller /metrics
}

measure_idle() { # NODES: sets idle, peak and writes
    local used
    await 600 json_is '.spec.protectedPods | length > 0' ask "nodereports/n$(($1 - 1))"
    sleep $WINDOW
    used=$(cpu_ms "$pid")
    : >"$FAKE/requests"
    sleep $WINDOW
    idle=$(awk "BEGIN { printf \"%.1f\", ($(cpu_ms "$pid") - $used) / $WINDOW / 10 }")
    peak=$(megabytes VmHWM <"/proc/$pid/status")
    writes=$(grep -vc ^GET "$FAKE/requests")
}

measure_loss() { # sets cost, in milliseconds of processor time
    ask nodes/n0 -X PATCH -d '{"metadata": {"labels": {"fake/kubelet-stopped": ""}}}' >/dev/null
    await json_is '.spec.verdict.state != "Healthy"' ask nodereports/n0
    cost=$(cpu_ms "$pid")
    await all_acted_on
    cost=$(($(cpu_ms "$pid") - cost))
    fake_down
}

heading "Every pod protected (fake API server)"
crowd_up 1000 30000
/usr/bin/time -o "$FAKE/time" -f '%e %U %M' "$LIFEBOAT" plan --kubeconfig "$FAKE/kubeconfig" -o json >"$FAKE/plan"
json_is '.totals.kubeletDies.Moves == 10000' cat "$FAKE/plan"
read -r took own kilobytes <"$FAKE/time"
judge "$took <= 10" "plan for 1,000 nodes and 30,000 pods" "$took s, $own s of it its own" "10 s"
judge "$kilobytes <= 200 * 1024" "Its memory" "$((kilobytes / 1024)) MB" "200 MB"
fake_down

crowd_up 200 2200
measure_idle 200
measure_loss
small=$cost
crowd_up 200 22000
measure_idle 200
judge "$peak <= 48" "Controller with 22,000 pods: memory" "$peak MB" "48 MB"
judge "$idle <= 3" "Idle, of one core" "$idle%" "3%"
measure_loss
judge "$cost <= 1.3 * $small" "Processor time for one node's 110 pods, against 2,200 pods" "$cost ms, against $small" "1.3 times"

peak_before=$peak idle_before=$idle
if long; then pods=150000; else pods=6000; fi
crowd_up 5000 $pods
measure_idle 5000
rate=$("$LIFEBOAT" nodes --kubeconfig "$FAKE/kubeconfig" -o json | jq "[.nodes[] | 1000 / .heartbeatMillis] | add + $writes / $WINDOW | round")
judge "$rate <= 350" "Added writes a second at 5,000 nodes" "$rate" 350
if long; then
    judge "$peak / $pods <= $peak_before / 22000" "Controller with 150,000 pods: memory" "$peak MB" "linear"
    judge "$idle / $pods <= $idle_before / 22000" "Idle, of one core" "$idle%" "linear"
fi
