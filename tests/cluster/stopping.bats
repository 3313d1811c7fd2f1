#!/usr/bin/env bats
# seconds: 200
# The agent stops the pods of a lost kubelet, and only as safety rule 7 allows.

load helpers
load helpers-endings

# traced NAME SCRIPT [SPEC [CONTAINER [METADATA]]]: a catalog on n1 whose container runs SCRIPT, with the node's
# /run/marks at /marks. Its pod's name and UID are kept for name_of and uid_of.
traced() {
    local container
    container=$(jq -nc --arg script "$2" '{name: "registry-server", image: "localhost/busybox:lab",
        command: ["sh", "-c", $script], volumeMounts: [{name: "marks", mountPath: "/marks"}]} * '"${4:-"{}"}")
    guarded_catalog "$1" n1 "{standIn: {pod: {metadata: ${5:-"{}"}, spec: ({containers: [$container],
        volumes: [{name: \"marks\", hostPath: {path: \"/run/marks\", type: \"DirectoryOrCreate\"}}]} * ${3:-"{}"})}}}"
    pod "$(catalog_pod "$1")" '.metadata | "\(.name) \(.uid)"' >"$LAB_DIR/$1.pod"
}
name_of() { cut -d' ' -f1 "$LAB_DIR/$1.pod"; }
uid_of() { cut -d' ' -f2 "$LAB_DIR/$1.pod"; }
mark() { on n1 cat "/run/marks/$1"; }
stop_is() { report_is n1 "any(.status.stops[]?; .uid == \"$1\" and .state == \"$2\" and (.message | test(\"${3:-.}\")))"; }

# order NAME UID: as the controller would write it.
order() {
    kubectl patch nodereport n1 --type json \
        -p "[{\"op\": \"add\", \"path\": \"/spec/stopOrders/-\", \"value\": {\"namespace\": \"olm\", \"name\": \"$1\", \"uid\": \"$2\", \"gracePeriodSeconds\": 0}}]"
}

# hide NAME: as under gVisor, the cgroups show its container's processes as the sandbox's.
hide() {
    # shellcheck disable=SC2016
    on n1 sh -ec 'top=/sys/fs/cgroup/pids; [ -d $top ] || top=/sys/fs/cgroup
        own=$(find $top -name "*$1.scope")
        sandbox=$(find "${own%/*}" -name "*.scope" ! -name "*$1.scope")
        while read -r pid <"$own/cgroup.procs"; do echo "$pid" >"$sandbox/cgroup.procs"; done' \
        - "$(container_id "$(name_of "$1")")"
}

# shellcheck disable=SC2016
setup_file() {
    local wait='while :; do sleep 1 & wait; done'
    cluster_up 2
    lifeboat_up
    hook n1 pod-sigterm 10-record 'cat >>/run/hooked'
    script_pod bystander 'trap "exit 0" TERM; sleep inf & wait'
    script_pod lingering 'exec sleep inf' '{terminationGracePeriodSeconds: 3600}'
    traced polite "trap 'sleep 3; echo done >/marks/polite; exit 0' TERM; $wait"
    traced stubborn "trap '' TERM; sleep inf & setsid sleep inf & $wait" '{terminationGracePeriodSeconds: 4}'
    traced by-spec "trap 'echo USR1 >/marks/by-spec; exit 0' USR1; $wait" '{os: {name: "linux"}}' '{lifecycle: {stopSignal: "SIGUSR1"}}'
    # CRI-O puts the image's stop signal into the bundle. The lab's containerd copies it there from the pod.
    traced by-bundle "trap 'echo USR2 >/marks/by-bundle; exit 0' USR2; $wait" '{}' '{}' '{annotations: {"org.opencontainers.image.stopSignal": "SIGUSR2"}}'
    traced sidecar "trap 'sleep 2; echo main >>/marks/sidecar; exit 0' TERM; $wait" "{initContainers: [{name: \"proxy\", restartPolicy: \"Always\",
        image: \"localhost/busybox:lab\", volumeMounts: [{name: \"marks\", mountPath: \"/marks\"}],
        command: [\"sh\", \"-c\", \"trap 'echo proxy >>/marks/sidecar; exit 0' TERM; $wait\"]}]}"
    lab image localhost/busybox:quit "$LAB_DIR/busybox" SIGQUIT
    traced by-image "trap 'echo QUIT >/marks/by-image; exit 0' QUIT; $wait" '{}' '{image: "localhost/busybox:quit"}'
    traced by-exec "trap 'echo TERM >>/marks/by-exec; exit 0' TERM; $wait" '{}' \
        '{lifecycle: {preStop: {exec: {command: ["sh", "-c", "sleep 2; echo hook >>/marks/by-exec; exit 3"]}}}}'
    traced by-http "trap 'echo TERM >>/marks/by-http; exit 0' TERM; httpd -fvv -p 80 2>>/marks/by-http & $wait" '{}' \
        '{ports: [{name: "web", containerPort: 80}], lifecycle: {preStop: {httpGet: {port: "web", path: "/drain"}}}}'
    traced sandboxed "trap 'sleep 2; echo TERM >>/marks/sandboxed; exit 0' TERM; httpd -fvv -p 80 2>>/marks/sandboxed & wait" '{}' \
        '{lifecycle: {preStop: {httpGet: {scheme: "HTTPS", port: 80, path: "/drain"}}}}'
    script_pod marked 'exec sleep inf'
    traced endless "trap 'echo TERM >/marks/endless; exit 0' TERM; $wait" '{terminationGracePeriodSeconds: 6}' \
        '{lifecycle: {preStop: {exec: {command: ["sleep", "inf"]}}}}'
    traced by-sleep "trap 'date +%s >/marks/by-sleep; exit 0' TERM; $wait" '{}' '{lifecycle: {preStop: {sleep: {seconds: 8}}}}'
    traced resumed "trap 'echo TERM >>/marks/resumed' TERM; $wait" '{terminationGracePeriodSeconds: 35}'
    traced patient "trap 'echo TERM >>/marks/patient' TERM; $wait" '{terminationGracePeriodSeconds: 3600}'
    traced wedged "$wait" '{terminationGracePeriodSeconds: 1}'
}
teardown_file() {
    unwedge n1 || true
    cluster_down
}
teardown() { end_test; }

@test "an order is refused while the kubelet is healthy, even for a deleted pod" {
    local uid
    uid=$(pod lingering .metadata.uid)
    controller_stop
    delete_pod lingering
    order lingering "$uid"
    await stop_is "$uid" Refused 'does not see the kubelet as lost'
    await why_is n1 lingering '.verdict == "Terminating"'
    controller_start
    await report_is n1 '.spec.stopOrders == []'
}

@test "after a kubelet stop the old container gets SIGTERM and its grace period, and goes" {
    wedge n1 "$(name_of wedged)"
    hide sandboxed
    on n1 systemctl stop kubelet
    await stop_is "$(uid_of polite)" Stopped
    [[ $(mark polite) == "done" ]]
    no_processes n1 "$(uid_of polite)"
    why_is n1 "$(name_of polite)" '.verdict == "ExitedCleanly" and any(.timeline[]; .what | test("SIGTERM from "))'
    prints '^inactive' on n1 systemctl is-active kubelet
    await_event Stopped "$(name_of polite)"
}

@test "a container that ignores its signal is killed at the end of its grace period, with all its children" {
    await stop_is "$(uid_of stubborn)" Stopped
    no_processes n1 "$(uid_of stubborn)"
    why_is n1 "$(name_of stubborn)" '.verdict == "IgnoredSigterm" and (.summary | test("lifeboat ([4-9]|3\\.9|[1-9][0-9])[.0-9]*s later"))'
}

@test "another stop signal is taken from the pod's spec, or from the OCI bundle" {
    await prints USR1 mark by-spec
    await prints USR2 mark by-bundle
}

@test "the image's stop signal is used, which only containerd knows" {
    await prints QUIT mark by-image
}

@test "a preStop hook of each kind runs before the stop signal, which follows even if it fails" {
    await prints TERM mark by-exec
    [[ $(mark by-exec) == $'hook\nTERM' ]]
    await_event FailedPreStopHook "$(name_of by-exec)" 'exited with code 3'
    await prints TERM mark by-http
    [[ $(mark by-http) == *url:/drain*TERM ]]
    await mark by-sleep
    (($(mark by-sleep) - $(agent_log n1 | awk "/$(name_of by-sleep).*waiting for its containers/ { print \$3; exit }" | date -f - +%s) >= 7))
}

@test "a container that the cgroups do not show gets its hook, over HTTP if it speaks no TLS, and its signal" {
    await stop_is "$(uid_of sandboxed)" Stopped
    [[ $(mark sandboxed) == *url:/drain*TERM ]]
    no_processes n1 "$(uid_of sandboxed)"
}

@test "a hook that never ends is given up with the grace period, and the signal is still sent" {
    await stop_is "$(uid_of endless)" Stopped
    [[ $(mark endless) == TERM ]]
    await_event FailedPreStopHook "$(name_of endless)" 'within the grace period'
}

@test "a sidecar is stopped last" {
    await stop_is "$(uid_of sidecar)" Stopped
    [[ $(mark sidecar) == $'main\nproxy' ]]
}

@test "the pod-sigterm hook runs for a protected pod, and for no other" {
    await prints "\"event\":\"pod-sigterm\".*\"name\":\"$(name_of polite)\".*\"signal\":\"SIGTERM\"" on n1 cat /run/hooked
    lacks lingering on n1 cat /run/hooked
}

@test "a restarted agent resumes, without a second signal" {
    await prints TERM mark resumed
    agent_kill n1
    await stop_is "$(uid_of resumed)" Stopped
    no_processes n1 "$(uid_of resumed)"
    [[ $(mark resumed) == TERM ]]
}

@test "a pod whose cgroup does not empty is not reported as stopped until it does" {
    await stop_is "$(uid_of wedged)" NotEmpty
    await_event StopNotEmpty "$(name_of wedged)"
    no_event Stopped "$(name_of wedged)"
    unwedge n1
    await stop_is "$(uid_of wedged)" Stopped
}

@test "an order is refused for a pod that runs in the API, and one without a cgroup is never stopped" {
    local uid nowhere=00000000-0000-0000-0000-000000000000
    uid=$(pod bystander .metadata.uid)
    order another-name "$uid"
    order ghost $nowhere
    await stop_is "$uid" Refused 'still running in the API'
    await stop_is $nowhere CgroupNotFound
    why_is n1 bystander '.verdict == "Running" and (.summary | test("the pod runs")) and (.timeline | length) == 1'
}

@test "a pod that is marked with its own UID is stopped, and its object stays" {
    local uid
    uid=$(pod marked .metadata.uid)
    controller_stop
    kubectl -n olm label pod marked "lifeboat.dev/stopping=$uid"
    order marked "$uid"
    await stop_is "$uid" Stopped
    no_processes n1 "$uid"
    pod_is marked '.metadata.deletionTimestamp == null'
    controller_start
}

@test "the agent stands down when the kubelet returns" {
    stop_is "$(uid_of patient)" Stopping
    on n1 systemctl start kubelet
    await prints "StopStoodDown +olm/$(name_of patient)" on n1 lifeboat events
    await_recovery
    await report_is n1 '.spec.stopOrders == [] and .status.stops == []'
    why_is n1 "$(name_of patient)" 'all(.timeline[]; .what | test("SIGKILL from lifeboat") | not)'
    pod_is bystander '.status.containerStatuses[0].restartCount == 0'
}
