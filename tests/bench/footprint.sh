#!/bin/bash
# What the image's agent costs a node: its BPF programs, its CPU when idle, and its memory with 110 real pods.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/cluster/helpers-install.bash
source "$REPO/tests/cluster/helpers-install.bash"

agent_file() { on n1 sh -c "cat /proc/$agent/$1"; }
cpu_us() { agent_file 'task/*/schedstat' | awk '{ total += $1 } END { printf "%d", total / 1000 }'; }

(cd "$REPO" && scripts/build bench_floor bench_probes)
probes=$("$REPO/build/tests/bench/bench_probes")
read -r fork fork_cost signal signal_cost empty_cost <<<"$probes"
heading "The agent's footprint"
judge "$fork_cost < $fork / 100" "BPF programs, on a fork and exit loop" "$(awk "BEGIN { printf \"%+.1f%%\", $fork_cost / $fork * 100 }")" "under 1%" "$((fork / 1000)) µs each"
judge "$empty_cost > 0 && $signal_cost <= 1.25 * $empty_cost" "BPF programs, on a signal of $signal ns" "$(printf %+d "$signal_cost") ns" \
    "1.25 times" "an empty program: $(printf %+d "$empty_cost") ns"

cluster_up 1
load_image
copy_manifests
kubectl apply -k "$LAB_DIR/packaging/kubernetes" >/dev/null
kubectl -n lifeboat scale deployment lifeboat-controller --replicas 0 >/dev/null
install_api
controller_start
await ready_on app.kubernetes.io/component=agent n1
await all_healthy
agent=$(on n1 grep -oE '[0-9]+' /run/lifeboat/agent.lock)
libraries=$(on n1 find "/proc/$agent/root/opt/" -name '*.so*' | wc -l)
judge "$libraries <= 12" "Shared libraries in the image, with the loader" "$libraries" 12
on n1 sh -c 'echo "maxPods: 111" >>/var/lib/kubelet/config.yaml; systemctl restart kubelet' # one is the agent
kubectl create deployment many --image localhost/busybox:lab --replicas 110 >/dev/null
await 900 holds /apis/apps/v1/namespaces/default/deployments/many '.status.readyReplicas == 110'
json_is '[.pods[] | select(.namespace == "default")] | length == 110' on n1 /lab/lifeboat pods -o json
sleep 20
before=$(cpu_us)
sleep 60
after=$(cpu_us)
judge "$after - $before <= 6000" "CPU in an idle minute, with 110 pods" "$(awk "BEGIN { printf \"%.1f ms\", ($after - $before) / 1000 }")" "6 ms" "node-problem-detector: 48 ms"
floor=$(net "$REPO/build/tests/bench/bench_floor" "$LAB_DIR/admin.kubeconfig")
anonymous=$(agent_file status | megabytes RssAnon)
resident=$(agent_file status | megabytes VmRSS)
maps=$(agent_file 'fdinfo/*' | awk '/^map_type/ { map = 1 } map && /^memlock/ { total += $2; map = 0 } END { printf "%.2f", total / 2^20 }')
judge "$anonymous <= 4" "Anonymous memory, with 110 pods" "$anonymous MB" "4 MB" "$(megabytes RssAnon <<<"$floor") MB for one request"
judge "$resident <= 9" "RSS, with 110 pods" "$resident MB" "9 MB" "$(megabytes VmRSS <<<"$floor") MB for one request with Debian's libcurl"
judge "$maps > 0 && $maps <= 1" "BPF maps" "$maps MB" "1 MB"
