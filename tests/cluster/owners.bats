#!/usr/bin/env bats
# Every Namespace opts in, kube-system and Lifeboat's own included, and a kubelet stops under each kind of owner.
# seconds: 220

load helpers
load helpers-endings
load helpers-volumes

JOBS=/apis/batch/v1/namespaces/olm/jobs
LIVES=$LAB_DIR/shared/lives
IGNORE='{podFailurePolicy: {rules: [{action: "Ignore", onPodConditions: [{type: "DisruptionTarget"}]}]}}'

# worker NAME: a template. Its pod notes its start and its end, and succeeds once $LIVES/NAME.NODE exists.
worker() {
    # shellcheck disable=SC2016
    stateful_template "$1" n1 '{command: ["sh", "-c", "echo start $NODE >>/lives/$0; trap \"echo end $NODE >>/lives/$0; exit 143\" TERM
            until [ -e /lives/$0.$NODE ]; do sleep 0.5; done; echo end $NODE >>/lives/$0", $name], volumeMounts: [{name: "lives", mountPath: "/lives"}]}' \
        '{metadata: {labels: {"lifeboat.dev/failover": "true"}},
            spec: {terminationGracePeriodSeconds: 60, volumes: [{name: "lives", hostPath: {path: "/lab/lives"}}]}}'
}
lived() { [[ $(paste -sd, "$LIVES/$1") == "$2" ]]; }

job() { # NAME [SPEC]
    worker "$1" | jq "{metadata: {name: \"$1\"}, spec: ({backoffLimit: 0, template: (.spec.restartPolicy = \"Never\")} * ${2:-"{}"})}" | create $JOBS
}
job_is() { holds "$JOBS/$1" "$2"; }

# The stand-in for an operator makes its pod anew once that is gone. Lifeboat may not read its owner, a ConfigMap.
operator_up() {
    local uid
    uid=$(kubectl -n olm create configmap brokers -o jsonpath='{.metadata.uid}')
    worker broker | jq --arg uid "$uid" '.metadata += {name: "broker-0",
        ownerReferences: [{apiVersion: "v1", kind: "ConfigMap", name: "brokers", uid: $uid, controller: true}]}' >"$LAB_DIR/broker.json"
    lab spawn operator timeout 1500 sh -c "while :; do curl -so /dev/null --noproxy '*' -H 'Content-Type: application/json' \
        -d @$LAB_DIR/broker.json http://$LAB_PROXY/api/v1/namespaces/olm/pods; sleep 2; done"
}

ring_up() {
    stateful_template ring n1 '{volumeMounts: []}' | jq '{metadata: {name: "ring"}, spec: {replicas: 2,
        podManagementPolicy: "Parallel", selector: {matchLabels: {app: "ring"}},
        template: (del(.metadata.labels["lifeboat.dev/failover"]) | .spec.containers[0].command = null)}}' |
        create /apis/apps/v1/namespaces/olm/statefulsets
    kubectl -n olm create poddisruptionbudget ring --selector app=ring --max-unavailable 1 >/dev/null
}

setup_file() {
    local folder='{spec: {volumes: [{name: "data", hostPath: {path: "/var/tmp"}}],
        containers: [{name: "main", image: "localhost/busybox:lab", volumeMounts: [{name: "data", mountPath: "/data"}]}]}}'
    cluster_up 2
    stateful_up 'statefulAfter: 1s'
    kubectl cordon n2
    mkdir -m 777 "$LIVES"
    operator_up
    ring_up
    job report "$IGNORE"
    job patient "$IGNORE * {podReplacementPolicy: \"Failed\"}"
    job counting '{backoffLimit: 1}'
    job fragile
    job finished
    volume data-db-0 '{csi: {driver: "plain.lab"}}'
    stateful_set db n1
    meanwhile deployment web n1
    meanwhile deployment local n1 "$folder"
    all_done
    guarded n1 broker report patient counting fragile finished db
    await holds /apis/policy/v1/namespaces/olm/poddisruptionbudgets/ring '.status.disruptionsAllowed == 1'
    kubectl uncordon n2
}
teardown_file() { cluster_down; }
teardown() {
    dump_volumes
    end_test
}

# plans NAME KUBELET_DIES POWER_LOSS [PATTERN]: each is an outcome, or else a hold.
plans() {
    json_is ".workloads | map(select(.name == \"$1\") | [(.kubeletDies, .powerLoss | .hold // .outcome), (tojson | test(\"${4:-.}\"))])
        == [[\"$2\", \"$3\", true]]" recall plan
}

@test "plan shows the single unprotected workloads first, with the change that protects each" {
    lifeboat plan -o json | remember plan
    json_is '[.workloads[:3][].name] == ["local", "web", "ring"] and .workloads[-1].kind == "DaemonSet" and .totals.singleUnprotected == 2' recall plan
    plans web Unprotected Unprotected 'label its pod template lifeboat.dev/failover=true'
    json_is '[.workloads[].name] == ["neighbours"]' lifeboat plan -n kube-system -o json
    prints '^If a kubelet dies: 5 move, 2 held, 4 unprotected' lifeboat plan
}

@test "a Namespace's label covers its running pods, and plan and the metric say how far" {
    kubectl label namespace --all lifeboat.dev/failover=true
    await protected n1 "$(pods app=web)"
    await protected n1 ring-1
    lifeboat plan -o json | remember plan
    plans web Moves Moves
    for name in ring brokers report patient counting; do plans $name Moves NoProof FenceDevice; done
    plans db Moves NoProof fencingDrivers
    plans fragile JobWouldFail NoProof backoffLimit
    plans local Unprotected Unprotected 'hostPath /var/tmp'
    plans neighbours Unprotected Unprotected DaemonSet
    await prints 'outcomes\{fault="kubeletDies",outcome="Moves"\} 10$' controller_metrics
    prints 'outcomes\{fault="powerLoss",outcome="Held"\} 9$' controller_metrics
}

@test "an operator's pod is made anew elsewhere, and only after it has stopped" {
    # Not before the kubelet has gone may the one Job end, and the pod that names the claim come.
    lifeboat pause n1
    on n1 systemctl stop kubelet
    touch "$LIVES/finished.n1"
    await lived finished 'start n1,end n1'
    script_pod backup 'sleep inf' '{volumes: [{name: "data", persistentVolumeClaim: {claimName: "data-db-0"}}]}' \
        '{volumeMounts: [{name: "data", mountPath: "/data"}]}'
    kubectl -n olm patch job finished -p '{"spec": {"backoffLimit": 1}}'
    lifeboat resume n1
    await lived broker 'start n1,end n1,start n2'
}

@test "a Job's move is a disruption, under each policy, and it completes elsewhere" {
    for name in report patient counting; do
        await lived $name 'start n1,end n1,start n2'
        touch "$LIVES/$name.n2"
    done
    for name in report patient; do await job_is $name '.status | .succeeded == 1 and .failed == null'; done
    await job_is counting '.status | .succeeded == 1 and .failed == 1'
}

@test "one that has succeeded under the dead kubelet is not run again, and one that would fail is left running" {
    await job_is finished '.status.succeeded == 1'
    lived finished 'start n1,end n1'
    await stranded n1 fragile JobWouldFail
    lived fragile 'start n1'
}

@test "the members of a Parallel StatefulSet go one at a time" {
    local second ready
    await json_is "length == 2 and all(.spec.nodeName == \"n2\" and $POD_READY)" owned_by ring
    second=$({ controller_writes create pods/eviction && controller_writes delete pods; } | sort |
        awk '$2 ~ /^ring-/ && !seen[$2]++ { time = substr($1, 1, 19) } END { print time }')
    ready=$(owned_by ring | jq -r 'map(.status.conditions[] | select(.type == "Ready").lastTransitionTime[:19]) | min')
    [[ $second && ! $second < $ready ]]
}

@test "a pod that waits there for the database's claim is removed before the database moves" {
    await ready_on app=db n2
    gone backup
}

@test "what only its Namespace covers moves if it can, and otherwise stays without an Event" {
    await ready_on app=web n2
    untouched "$(pods app=local)"
    no_event NotProtected
    holds "$NEIGHBOURS" 'all(.items[].metadata; .deletionTimestamp == null)'
}

@test "the kubelet returns, and no volume gets a second writer" {
    on n1 systemctl start kubelet
    await_recovery
    runs_once db
    never_two_writers
    lived fragile 'start n1'
}

@test "a kubelet that returns while the agent stops a Job's pod does not fail the Job" {
    local script='echo start >>/lives/slow; trap "echo term >>/lives/slow" TERM; until [ -e /lives/slow.end ]; do sleep 0.5; done; rm /lives/slow.end; exit 143'
    kubectl cordon n2
    worker slow | jq --arg script "$script" '.spec.restartPolicy = "Never" | .spec.containers[0].command = ["sh", "-c", $script]
        | {metadata: {name: "slow"}, spec: ({backoffLimit: 0, template: .} * '"$IGNORE"')}' | create $JOBS
    guarded n1 slow
    kubectl uncordon n2
    on n1 systemctl stop kubelet
    await lived slow start,term
    on n1 systemctl start kubelet
    await_event StopStoodDown "$(pods app=slow)"
    touch "$LIVES/slow.end"
    await lived slow start,term,start
    job_is slow '.status.failed == null'
}
