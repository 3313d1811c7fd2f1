#!/bin/bash
# A kubelet stops while the cluster itself is unwell: a slow API server, a restored etcd, and a tenant's large pods.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/bench/measure.bash
source "$(dirname "$0")/measure.bash"
# shellcheck source=tests/bench/faults.bash
source "$(dirname "$0")/faults.bash"

# lose WHAT [TARGET_SECONDS]: n1 holds the catalog "main". It fails unless that is replaced at all.
lose() {
    local began took
    began=$(now_ms)
    stop
    took=$(time_until pod_created "$began")
    if [[ ${2:-} ]]; then judge "$took <= $2 * 1000" "$1" "$(seconds "$took")" "$2 s"; else row "$1" "$(seconds "$took")"; fi
}

mend() {
    replies_late 0
    mend_stop
    await_recovery
    clean_slate
    guarded_catalog main n1
}

etcd_kv() { net curl -sSf --noproxy '*' "http://127.0.0.1:2379/v3/kv/$1" -d "$2"; }
revision() { etcd_kv range '{"key": "eA=="}' | jq -r .header.revision; }

# advance_to REVISION: by writes to a key that Kubernetes does not use.
advance_to() {
    local count=$(($1 - $(revision)))
    net curl -sSf --noproxy '*' "http://127.0.0.1:2379/v3/kv/put?n=[1-$count]" -d '{"key": "eA==", "value": "eA=="}' >/dev/null
}

# restart NAME [CMD...]: a part of the control plane, with CMD run while it is down.
restart() {
    local command
    mapfile -d '' command <"/proc/$(cat "$LAB_DIR/$1.pid")/cmdline"
    lab stop "$1"
    "${@:2}"
    lab spawn "$1" "${command[@]}"
}

put_backup_back() { find "$LAB_DIR/etcd" -mindepth 1 -delete && cp -a "$LAB_DIR/backup/." "$LAB_DIR/etcd" && rm -r "$LAB_DIR/backup"; }

# restore [bump]: as the manuals of etcd and Kubernetes say. With "bump", revisions go on from above the last, and older
# ones are compacted, as etcdutl's --bump-revision and --mark-compacted would have it.
restore() {
    local last node
    lab signal STOP etcd
    cp -a "$LAB_DIR/etcd" "$LAB_DIR/backup"
    lab signal CONT etcd
    guarded_catalog later n1
    advance_to $(($(revision) + 2000))
    beats n1
    last=$(revision)
    lab stop apiserver
    restart etcd put_backup_back
    await revision
    if [[ ${1:-} ]]; then
        advance_to $((last + 1000))
        etcd_kv compaction "{\"revision\": $(revision)}" >/dev/null
    fi
    lab start-apiserver
    restart controller-manager
    restart scheduler
    for node in $(nodes); do on "$node" systemctl restart kubelet; done
    lease_renews n2
}

# largest_pod NAME: each is just under etcd's 1.5 MiB. They take turns at being large in four ways.
largest_pod() {
    python3 - "$1" <<'END' | api /api/v1/namespaces/default/pods -H 'Content-Type: application/json' --data-binary @- -o /dev/null
import json, sys
number = int(sys.argv[1])
main = {"name": "main", "image": "none", "volumeMounts": [{"name": "never", "mountPath": "/never"}]}
spec = {"nodeName": "n1", "containers": [main], "volumes": [{"name": "never", "configMap": {"name": "never"}}]}
if number % 4 == 0:
    main["env"] = [{"name": "A", "value": "x" * 1400000}]
elif number % 4 == 1:
    spec["tolerations"] = [{"key": f"{i:060}", "operator": "Exists"} for i in range(18000)]
elif number % 4 == 2:
    main["workingDir"] = "/" + "x" * 1400000
else:
    spec["containers"] += [{"name": f"c{i}", "image": "none", "workingDir": "/" + "x" * 20000} for i in range(63)]
print(json.dumps({"metadata": {"name": f"large-{number}", "labels": {"lifeboat.dev/failover": "true"}}, "spec": spec}))
END
}

cluster_up 3
install_api
install_admission
late_replies_up
olm_up ""
controller_start
agents_up ""
guarded_catalog main n1
heading "Kubelet stopped, until the replacement is created"

for late in 2 5; do
    replies_late $late
    sleep 20
    lose "Every reply to the controller $late s late"
    mend
done

restore
lose "Just after a restore of etcd" 60
mend
restore bump
lose "Just after a restore with a revision bump" 60
mend

for number in {1..100}; do largest_pod "$number"; done
await json_is '.pods | length == 100' on n1 lifeboat pods -n default -o json
beats n1
lose "Beside 100 pods of the largest size" 6
peak=$(megabytes VmHWM <"/proc/$(cat "$LAB_DIR/c1.pid")/status")
judge "$peak <= 48" "  The controller's peak RSS" "$peak MB" "48 MB"
anonymous=$(on n1 cat "/proc/$(on n1 systemctl show -P MainPID lifeboat-agent)/status" | megabytes RssAnon)
judge "$anonymous <= 8" "  The agent's anonymous memory" "$anonymous MB" "8 MB"
