#!/bin/bash
# Under --long only: 30 minutes (or SOAK_MINUTES) of pod churn and random real faults. It fails if a healthy node
# loses a pod, a real loss is not recovered, a request fails while its node lives, a row is lost, a daemon dies, or memory or
# descriptors grow. SOAK_SEED replays the choices.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/cluster/helpers-endings.bash
source "$REPO/tests/cluster/helpers-endings.bash"
# shellcheck source=tests/cluster/helpers-services.bash
source "$REPO/tests/cluster/helpers-services.bash"
# shellcheck source=tests/cluster/helpers-volumes.bash
source "$REPO/tests/cluster/helpers-volumes.bash"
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

node_of() { pod "$(pods "app=$1" "$POD_READY")" .spec.nodeName; }

# For two minutes after a cut, conntrack sends a connection that reuses the port of a failed one to the same dead pod.
# With a new address for the Service, a round does not pay for an earlier one.
readdress_web() {
    kubectl -n olm delete service web >/dev/null
    service web '{app: "web"}' 80 8080
}

# Each fault sets `reachable` if the web server should answer throughout.
harmless_fault() {
    reachable=true fault="harmless $((RANDOM % 5))"
    case ${fault#* } in
    0) # A new kubelet calls its pods not Ready until their next probe, with or without Lifeboat.
        if [[ $(node_of web) == "$1" ]]; then reachable=false; fi
        on "$1" systemctl restart kubelet
        ;;
    1) agent_kill "$1" ;;
    2) cut_off "$1" && sleep 5 && reconnect "$1" && reachable=false ;;
    3) lab signal STOP apiserver && sleep 20 && lab signal CONT apiserver ;;
    4) lab signal STOP c1 && sleep 20 && lab signal CONT c1 ;;
    esac
    sleep 20
}

# The database moves on the agent's proof or after a fence. Behind a partition it has to stay.
real_loss() {
    local kind=$((RANDOM % 4)) end had_database=false
    pods app,app!=db ".spec.nodeName == \"$1\"" >>"$LAB_DIR/doomed"
    catalog_pod "$2" >>"$LAB_DIR/doomed"
    if [[ $(node_of db) == "$1" ]] && ((kind != 3)); then had_database=true && echo db-0 >>"$LAB_DIR/doomed"; fi
    reachable=true fault="loss $kind"
    case $kind in
    0) on "$1" systemctl stop kubelet && end="on $1 systemctl start kubelet" ;;
    1) on "$1" systemctl kill -s STOP kubelet && end="on $1 systemctl restart kubelet" ;;
    2) lab poweroff "$1" && end="boot_with_proxy $1" reachable=false ;;
    3) cut_off "$1" && end="reconnect $1" reachable=false ;;
    esac
    await 300 catalog_moved "$2" "$1"
    await 300 ready_off app=web "$1"
    await 300 settled web 1
    if $had_database && ((kind == 2)); then await lifeboat fenced "$1"; fi
    if $had_database; then await 300 ready_off app=db "$1" && ((++database_moves)); fi
    # A kubelet that thaws kills the deleted pod at once, and kube-proxy needs a second to drop it.
    answers_now web
    if ((kind == 1)); then on "$1" systemctl kill -s CONT kubelet 2>/dev/null || true; fi
    $end
}

boot_with_proxy() {
    lab boot "$1"
    await on "$1" nft list table ip kube-proxy
}

RANDOM=${SOAK_SEED:-1}
cluster_up 3
lab services
stateful_up ""
olm_up "" 2>/dev/null
# Or else systemd would bring back a kubelet that the agent has killed, and that one might move the database.
for node in n2 n3; do
    printf '[Service]\nRestartSec=1h\n' | put $node /etc/systemd/system/kubelet.service.d/slow.conf
    on $node systemctl daemon-reload
done
guarded_catalog anchor n1
kubectl taint node n1 soak:NoSchedule >/dev/null
burden_n1
START_SECONDS=3 web_service web n2 "$OPT_IN"
database db n2
guarded n2 db
: >"$LAB_DIR/doomed"
agent=$(agent_pid) controller=$(cat "$LAB_DIR/c1.pid") rounds=0 losses=0 database_moves=0
requests=0 failed_while_reachable=0 failed_otherwise=0
end=$((SECONDS + ${SOAK_MINUTES:-30} * 60))
while ((SECONDS < end)); do
    node=n$((2 + RANDOM % 2))
    churn $((++rounds))
    guarded_catalog "round-$rounds" "$node"
    readdress_web
    client_start web n1
    rows_start db
    if ((RANDOM % 2)); then
        real_loss "$node" "round-$rounds"
        ((++losses))
    else
        harmless_fault "$node"
    fi
    await_recovery
    await settled web 1
    await ready_off app=db none
    answers_now web
    answers_now db
    client_stop web n1
    lab stop rows-db
    has_every_row db
    never_two_writers
    failed=$(failed_requests web) requests=$((requests + $(wc -l <"$LAB_DIR/shared/web.requests")))
    if $reachable && ((failed)); then
        grep -C1 ^failed "$LAB_DIR/shared/web.requests" | sed "s/^/round $rounds, $fault on $node: /" >&2
    fi
    if $reachable; then failed_while_reachable=$((failed_while_reachable + failed)); else failed_otherwise=$((failed_otherwise + failed)); fi
    deleted_pods | sort -u | diff <(sort -u "$LAB_DIR/doomed") -
    daemons_are_sound
    kubectl -n olm delete catalogsource "round-$rounds" --cascade=foreground >/dev/null
    [[ $(agent_pid) == "$agent" ]]
    echo "$(usage "$agent" on n1) $(usage "$controller")" >>"$LAB_DIR/usage"
done

heading "Soak, ${SOAK_MINUTES:-30} minutes"
row "Faults; real losses among them, all recovered" "$rounds; $losses"
judge "$database_moves > 0" "Moves of the database, with every row and one writer" "$database_moves" "some"
judge "$failed_while_reachable == 0" "Failed requests while the web server could be reached" "$failed_while_reachable" 0
row "Failed requests otherwise; all requests" "$failed_otherwise; $requests"
wrong=$(deleted_pods | sort -u | comm -13 <(sort -u "$LAB_DIR/doomed") - | wc -l)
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
