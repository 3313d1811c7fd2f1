# Everything a cluster test needs: `load helpers`. The demo and the benchmarks source it too.
#
#   setup_file()    { cluster_up 3; lifeboat_up; }
#   teardown_file() { cluster_down; }
#   teardown()      { end_test; }
#
# Each file gets a lab of its own. Nodes are n1 to n9, controllers c1 to c9. From tests/lab/env.sh come
# kubectl and api PATH (as cluster admin), on NODE CMD, net CMD, nodes, and $LAB_DIR, which holds every log.

REPO=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
export LAB_NAME=${LAB_NAME:-lifeboat-$$}
export LAB_K8S_OLD=${LAB_K8S_OLD:-/var/cache/lifeboat-dev/k8s-1.25.3}

# shellcheck source=tests/lab/env.sh
source "$REPO/tests/lab/env.sh"
# shellcheck source=tests/cluster/helpers-await.bash
source "$REPO/tests/cluster/helpers-await.bash"
# shellcheck source=tests/cluster/helpers-lifeboat.bash
source "$REPO/tests/cluster/helpers-lifeboat.bash"
# shellcheck source=tests/cluster/helpers-daemons.bash
source "$REPO/tests/cluster/helpers-daemons.bash"
# shellcheck source=tests/cluster/helpers-workloads.bash
source "$REPO/tests/cluster/helpers-workloads.bash"
# shellcheck source=tests/cluster/helpers-moves.bash
source "$REPO/tests/cluster/helpers-moves.bash"

# lab COMMAND: see tests/lab/lab.
lab() { "$REPO/tests/lab/lab" "$@"; }

# apply ARGS: kubectl apply, for setting up. It spares both sides the OpenAPI schema, which takes a second.
apply() { kubectl apply --validate=false --openapi-patch=false "$@"; }

# put NODE PATH [MODE]: writes standard input to a file on a node.
put() {
    # shellcheck disable=SC2016
    on "$1" sh -c 'mkdir -p "${1%/*}" && cat >"$1" && chmod "$2" "$1"' sh "$2" "${3:-644}"
}

# cluster_up [NODES]: starts the lab, with its own copy of the binary ($LIFEBOAT, or build/lifeboat).
# For the old Kubernetes: LAB_K8S=$LAB_K8S_OLD cluster_up
cluster_up() {
    lab up "${1:-3}"
    cp "${LIFEBOAT:-$REPO/build/lifeboat}" "$LAB_DIR/shared/lifeboat"
}

# cluster_down: removes the lab, unless LAB_KEEP is set.
cluster_down() { [[ ${LAB_KEEP:-} ]] || lab down; }

# cut_off NAME, reconnect NAME: silently drops all packets of a node or a controller, and lets them pass again.
cut_off() { net ip link set "$1" master void; }
reconnect() { net ip link set "$1" master br0; }

# cut_from_control_plane NODE, reconnect_control_plane NODE: the same, only between that node and the API server or c1.
cut_from_control_plane() {
    on "$1" nft -f - <<END
table ip cut {
  chain in { type filter hook input priority 0; ip saddr { $LAB_API, 10.77.0.21 } drop; }
  chain out { type filter hook output priority 0; ip daddr { $LAB_API, 10.77.0.21 } drop; }
}
END
}
reconnect_control_plane() { on "$1" nft delete table ip cut; }

# apiserver_restart: kills the API server, and returns once a new one is ready.
apiserver_restart() {
    lab stop apiserver
    lab start-apiserver
}

# apiserver_vanish: as when its machine dies behind a load balancer. No one learns that their connection is dead, and
# it stays silent for good. Returns once a new server is ready.
apiserver_vanish() {
    local peers
    peers=$(net ss -Htn state established "sport = :6443 and not dst $LAB_API" | awk '{ print $4 }' |
        sed -nE 's/.*(10\.[0-9.]+)\]?:/\1 . /p' | paste -sd,)
    net nft -f - <<END
table ip vanished {
  set peers { type ipv4_addr . inet_service; elements = { $peers }; }
  chain in { type filter hook input priority 0; tcp dport 6443 ip saddr . tcp sport @peers counter drop; }
  chain out { type filter hook output priority 0; tcp sport 6443 ip daddr . tcp dport @peers drop; }
}
END
    apiserver_restart
}

# is_off NODE: it has no power.
is_off() { [[ -d $LAB_DIR/$1 ]] && ! pid_of "$1" >/dev/null; }

# boot_id NODE: changes with each boot.
boot_id() { on "$1" cat /proc/sys/kernel/random/boot_id; }

# logind NODE Reboot|PowerOff: an orderly shutdown. Returns at once.
logind() {
    on "$1" busctl call org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager "$2" b false
}

# node_reboot NODE: an orderly reboot. Returns once the node's kubelet has reported the new boot.
node_reboot() {
    local before
    before=$(boot_id "$1")
    logind "$1" Reboot
    await holds "/api/v1/nodes/$1" ".status.nodeInfo.bootID != \"$before\""
}

# power_on NODE: boots a node that is shutting down, once it is off.
power_on() {
    await is_off "$1"
    lab boot "$1"
}

# audit FILTER: runs a jq filter over each entry of the API server's audit log.
audit() { jq -rcR "fromjson? | $1" "$LAB_DIR/audit.log"; }

# dump: prints the state of the cluster and the end of Lifeboat's logs.
dump() {
    local node log
    kubectl --request-timeout 5s get nodes,nodereports,pods -A -o wide || true
    for log in "$LAB_DIR"/{c[1-9],olm}.log; do
        if [[ -s $log ]]; then tail -v -n 40 "$log"; fi
    done
    kubectl --request-timeout 5s -n lifeboat logs -l app.kubernetes.io/name=lifeboat --prefix --tail 25 || true
    for node in $(nodes); do
        echo "==> agent on $node <=="
        agent_log "$node" | tail -n 25 || true
    done
}

# end_test: for teardown. It fails the test if a daemon has crashed, and prints what helps if the test failed.
end_test() {
    local status=0 faults
    faults=$(trap - DEBUG && daemons_are_sound 2>&1) || status=1
    # Straight to bats, so that the cause stands beside the test's name, and not between its output and the dump.
    ((status == 0)) || echo "# ${faults//$'\n'/$'\n'# }" >&3
    [[ ${BATS_TEST_COMPLETED:-} && $status == 0 ]] || dump
    return $status
}

# node_add NODE: one more node. Returns once it is Ready.
node_add() {
    lab boot "$1"
    lab image localhost/busybox:lab "$LAB_DIR/busybox"
    await node_ready "$1"
}

# clean_slate: removes catalogs, Deployments, pods and Events, so that a test sees only its own.
clean_slate() {
    local path
    for path in /apis/{operators.coreos.com/v1alpha1/namespaces/olm/catalogsources,apps/v1/namespaces/olm/deployments} \
        '/api/v1/namespaces/olm/pods?gracePeriodSeconds=0' /api/v1/namespaces/{olm,default}/events; do
        api "$path" -X DELETE >/dev/null
    done
    await holds /api/v1/namespaces/olm/pods '.items == []'
}

# meanwhile CMD: runs it in the background. all_done waits for each, and fails if one did.
meanwhile() {
    "$@" &
    BACKGROUND+=($!)
}
all_done() {
    local job
    for job in "${BACKGROUND[@]}"; do wait "$job" || return; done
    BACKGROUND=()
}

# remember NAME: keeps its input, which may not be empty, for later tests. recall NAME prints it.
remember() { grep . >"$LAB_DIR/$1.remembered"; }
recall() { cat "$LAB_DIR/$1.remembered"; }

# dead_webhook RESOURCE OPERATION [SELECTOR]: a webhook that nobody answers refuses that, for the objects selected.
dead_webhook() {
    apply -f - >/dev/null <<END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: dead-$1-${2,,}}
webhooks:
- name: dead.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: "https://127.0.0.1:1/"}
  objectSelector: ${3:-"{}"}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [$2], resources: [$1]}]
END
}

# kubelet_out_of_memory NODE: a neighbour in the kubelet's cgroup outgrows their limit, and the kubelet is the kernel's first choice.
kubelet_out_of_memory() {
    put "$1" /run/systemd/system/kubelet.service.d/hog.conf <<END
[Service]
MemoryMax=200M
MemorySwapMax=0
ExecReload=/bin/sh -c 'head -c 300M /dev/zero | tail >/dev/null'
END
    on "$1" systemctl daemon-reload
    on "$1" choom -n 1000 -p "$(report "$1" .status.kubelet.pid)"
    on "$1" systemctl reload --no-block kubelet
}
