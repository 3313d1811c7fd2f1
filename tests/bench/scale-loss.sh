#!/bin/bash
# Many of 1,000 nodes lost at once: the real API server, scheduler and controllers, with simulated nodes.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/faults.bash
source "$(dirname "$0")/faults.bash"

# The nodes that hold a protected pod and are still alive.
holders() { api '/api/v1/namespaces/default/pods?labelSelector=app=moved' | jq -r '.items[].spec.nodeName // empty' | sort -u | grep -vxFf "$LAB_DIR/dead"; }
all_placed() { (($(holders | wc -l) == replicas)); }
calm() { prints "^lifeboat_nodes\\{healthy=\"true\"\\} $((1000 - $(grep -c sim "$LAB_DIR/dead")))" controller_metrics; }

# lose COUNT: prints the milliseconds until the last replacement was bound.
lose() {
    local victims began bound
    await 300 calm
    sleep 15
    victims=$(holders | sed -n "1,$1p")
    began=$(now_ms)
    echo "$victims" >>"$LAB_DIR/dead"
    sleep 10
    await 300 all_placed
    bound=$(grep -F '"subresource":"binding"' "$LAB_DIR/audit.log" | tail -n1 | jq -r .stageTimestamp)
    bound=$(to_ms "$bound")
    echo $((bound - began))
}

replicas=100
cluster_up 1
install_api
apply -k "$REPO/packaging/kubernetes/priority" >/dev/null
late_replies_up
kubectl delete node n1 >/dev/null && lab poweroff n1
echo none >"$LAB_DIR/dead"
lab spawn nodes python3 -B "$REPO/tests/bench/simulated_nodes.py" "$LAB_DIR" "$LAB_API" 1000
controller_start
# While they join, the simulated nodes fall behind with their Leases, and some are rightly taken for lost.
await 300 stays 30 calm
await unmarked
kubectl apply -f - >/dev/null <<'END'
apiVersion: apps/v1
kind: Deployment
metadata: {name: moved}
spec:
  replicas: 100
  selector: {matchLabels: {app: moved}}
  template:
    metadata: {labels: {app: moved, lifeboat.dev/failover: "true"}}
    spec:
      containers: [{name: main, image: localhost/busybox:lab, ports: [{containerPort: 80, hostPort: 80}]}]
END
await 300 all_placed
one=$(lose 1)
many=$(lose 100)
heading "1,000 simulated nodes (real API server)"
judge "$many <= 30000" "100 lost at once, until every replacement is bound" "$(seconds "$many")" "30 s" "$(seconds "$one") for one node"
deleted=$(deleted_pods | wc -l)
judge "$deleted == 101" "Pods deleted" "$deleted" 101

replicas=300
kubectl scale deployment moved --replicas $replicas >/dev/null
await 300 all_placed
replies_late 0.2
many=$(lose 300)
judge "$many <= 60000" "300 lost at once, with every reply 200 ms late" "$(seconds "$many")" "60 s"
deleted=$(deleted_pods | wc -l)
judge "$deleted == 401" "Pods deleted" "$deleted" 401
row "Controller's peak RSS" "$(awk '/VmHWM/ { printf "%.1f MB", $2 / 1024 }' "/proc/$(cat "$LAB_DIR/c1.pid")/status")"
