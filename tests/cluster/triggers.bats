#!/usr/bin/env bats
# What began an ending, the pods that never run properly, and `lifeboat why` from outside the node.
# seconds: 200

load helpers
load helpers-endings

POLITE='trap "exit 0" TERM; sleep inf & wait'
FAILING_PROBE='{tcpSocket: {port: 1}, periodSeconds: 2, failureThreshold: 1}'
SOON='{terminationGracePeriodSeconds: 2}'

setup_file() {
    cluster_up 2
    lifeboat_up
    on n1 sh -c 'printf "shutdownGracePeriod: 10s\nvolumeStatsAggPeriod: 5s\n" >>/var/lib/kubelet/config.yaml; systemctl restart kubelet'
    # shellcheck disable=SC2016
    script_pod wrapper 'sh -c "sleep 1000; echo after" & p=$!; trap "kill $p; wait $p" TERM; wait $p'
    script_pod hooked "$POLITE" '{terminationGracePeriodSeconds: 4}' '{lifecycle: {preStop: {exec: {command: ["sleep", "inf"]}}}}'
    script_pod drained "$POLITE"
    script_pod lowly "$POLITE" '{}' '{ports: [{containerPort: 80, hostPort: 80}]}'
    script_pod ghost "$POLITE" "$SOON"
    script_pod stuck "$POLITE" "$SOON"
    script_pod last "$POLITE"
    await holds /api/v1/namespaces/olm/pods 'all(.items[]; .status.phase == "Running")'
    script_pod overfull 'trap "sleep inf" TERM; dd if=/dev/zero of=/d/f bs=1M count=3; sleep inf & wait' \
        '{terminationGracePeriodSeconds: 600, volumes: [{name: "d", emptyDir: {sizeLimit: "1Mi"}}]}' '{volumeMounts: [{name: "d", mountPath: "/d"}]}'
    script_pod crashing 'sleep 1; exit 7'
    script_pod unwell 'exec sleep inf' "$SOON" "{livenessProbe: $FAILING_PROBE}"
    script_pod tardy "$POLITE" '{}' "{startupProbe: $FAILING_PROBE, livenessProbe: $FAILING_PROBE}"
    script_pod imageless true '{}' '{image: "missing", imagePullPolicy: "Never"}'
    script_pod commandless true '{}' '{command: ["/no/such/program"]}'
}
teardown_file() { cluster_down; }
teardown() { end_test; }

# from_afar POD FILTER: the jq FILTER is true of `lifeboat why -o json`, outside the node.
from_afar() { json_is "$2" lifeboat why "olm/$1" -o json; }

# said POD FILTER: on the node, and then outside it.
said() {
    await why_is n1 "$@"
    await from_afar "$@"
}

@test "a pod that just runs has no trigger" {
    said last '.verdict == "Running" and .trigger == "Unknown" and .killedChildren == []'
}

@test "NeverStarted, for an image and for a command" {
    said imageless '.verdict == "NeverStarted" and .bad and (.summary | test("ErrImageNeverPull"))'
    said commandless '.verdict == "NeverStarted" and (.summary | test("/no/such/program"))'
    delete_pod imageless
    delete_pod commandless
}

@test "Deleted, with the worker that its wrapper left to be killed" {
    delete_pod wrapper
    await gone wrapper
    said wrapper '.trigger == "Deleted" and any(.killedChildren[]; .command == "sleep") and (.advice | test("pass the signal on"))'
}

@test "a preStop hook that used up the grace period is named" {
    delete_pod hooked
    await gone hooked
    said hooked '.preStop.kind == "exec" and .preStop.usedUpGracePeriod and (.advice | test("preStop"))'
}

@test "CrashLooping" {
    said crashing '.verdict == "CrashLooping" and .bad and .trigger == "Unknown" and (.summary | test("code 7"))'
    delete_pod crashing
}

@test "LivenessProbe and StartupProbe, for containers that are restarted in place" {
    said unwell '.verdict == "CrashLooping" and .trigger == "LivenessProbe" and (.advice | test("probe"))'
    said tardy '.trigger == "StartupProbe" and (.summary | test("startup probe"))'
    delete_pod unwell
    delete_pod tardy
}

@test "Evicted, through the API" {
    jq -n '{apiVersion: "policy/v1", kind: "Eviction", metadata: {name: "drained"}}' |
        api "$(pod_path drained)/eviction" -H 'Content-Type: application/json' -d @-
    await gone drained
    said drained '.verdict == "ExitedCleanly" and .trigger == "Evicted"'
}

@test "Preempted" {
    kubectl create priorityclass lofty --value 1000
    script_pod lofty "$POLITE" '{nodeName: null, nodeSelector: {"kubernetes.io/hostname": "n1"}, priorityClassName: "lofty"}' \
        '{ports: [{containerPort: 80, hostPort: 80}]}'
    await gone lowly
    said lowly '.trigger == "Preempted"'
}

@test "HeldByRuntime, and no volume is blamed" {
    local pid shim
    pid=$(main_pid n1 ghost)
    shim=$(on n1 ps -o ppid= -p "$pid" | tr -d ' ')
    on n1 kill -STOP "$shim"
    on n1 kill -TERM "$pid"
    said ghost '.verdict == "HeldByRuntime" and (.summary | test("has not told the kubelet"))'
    delete_pod ghost
    stays 12 why_is n1 ghost '.verdict == "HeldByRuntime"'
    on n1 kill -CONT "$shim"
    await gone ghost
}

@test "Evicted by the kubelet, where a longer grace period would not help" {
    await pod_is overfull '.status.reason == "Evicted"'
    said overfull '.trigger == "Evicted" and (.summary | test("EmptyDir")) and (.advice | test("cause of the eviction"))'
}

@test "from outside a node whose kubelet is stopped, why explains a stuck pod as the node does, and says how old that is" {
    local gist='del(.source, .observed, .summary, .timeline[].time)'
    guarded_catalog main n1
    catalog_pod main | remember old
    on n1 systemctl stop kubelet
    delete_pod stuck
    said stuck '.verdict == "NeverSignalled" and (.summary | test("the kubelet is not healthy"))'
    from_afar stuck "$gist == $(on n1 lifeboat why olm/stuck -o json | jq "$gist")"
    run lifeboat why pod/stuck -n olm
    [[ $status == 1 && $output =~ 'the agent on n1 found this '.*' ago' ]]
    run lifeboat why olm/stuk
    [[ $status == 1 && $output == *'the nearest is stuck' ]]
}

@test "Failover" {
    await gone "$(recall old)"
    said "$(recall old)" '.trigger == "Failover" and .verdict == "ExitedCleanly"'
    on n1 systemctl start kubelet
    await_recovery
    await gone stuck
}

@test "NodeShutdown, also once the node is off" {
    await prints '^kubelet .* shutdown ' on n1 systemd-inhibit --list --no-pager
    logind n1 PowerOff
    await from_afar last '.trigger == "NodeShutdown"'
    lab poweroff n1
    from_afar last '.trigger == "NodeShutdown"'
}
