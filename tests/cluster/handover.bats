#!/usr/bin/env bats
# What can hold a hand-over up, and what may happen meanwhile.
# seconds: 170

load helpers
load helpers-endings

CONFIG='statefulAfter: 5s'

setup_file() {
    cluster_up 2
    install_api
    install_admission
    olm_up
    controller_start c1 "$CONFIG"
    agents_up ""
}
teardown_file() { cluster_down; }
teardown() { end_test; }

# guarded NAME [TEMPLATE [SPEC]]: an opted-in Deployment on n1.
guarded() {
    deployment "$1" n1 "$OPT_IN * ${2:-"{}"}" "${3:-"{}"}"
    note_pod "$1" n1
}

# held NAME PATTERN: `lifeboat nodes` gives that reason for the old pod, which is not deleted and still runs.
held() {
    await prints "$(recall "$1") .*$2" lifeboat nodes n1
    untouched "$(recall "$1")"
    has_processes n1 "$(recall "$1-uid")"
}

# moved NAME [COUNT]: the old pod is gone and stopped, and its owner is whole.
moved() {
    await gone "$(recall "$1")"
    await settled "$1" "${2:-1}"
    await no_processes n1 "$(recall "$1-uid")"
}

with_port() { echo "{spec: {containers: [{name: \"main\", image: \"localhost/busybox:lab\", ports: [{containerPort: $1, hostPort: $1}]}]}}"; }

# Its replacement has no node until n2 gets the label NAME.
waiting() { guarded "$1" "{spec: {nodeSelector: {\"$1\": \"yes\"}}}" "${2:-"{}"}"; }

# It has restarted once, which makes a ReplicaSet like it less. On any other node it runs, but is never Ready.
scarred() {
    # shellcheck disable=SC2016
    guarded scarred '{spec: {volumes: [{name: "kept", emptyDir: {}}], containers: [{name: "main", image: "localhost/busybox:lab",
        env: [{name: "NODE", valueFrom: {fieldRef: {fieldPath: "spec.nodeName"}}}], volumeMounts: [{name: "kept", mountPath: "/kept"}],
        command: ["sh", "-c", "if [ $NODE = n1 ]; then mkdir /kept/once && exit; touch /ready; fi; trap exit TERM; sleep inf & wait"],
        readinessProbe: {exec: {command: ["test", "-e", "/ready"]}, periodSeconds: 2}}]}}'
}

@test "with no room for its replacement, a pod runs on, and nodes gives the scheduler's reason" {
    kubectl label node n1 rolled=yes scaled=yes deleted=yes
    meanwhile guarded port "$(with_port 80)"
    meanwhile guarded single "$(with_port 81)" "$RECREATE"
    meanwhile guarded hooked
    meanwhile guarded hooked-single '{}' "$RECREATE"
    meanwhile guarded tolerant '{spec: {tolerations: [{operator: "Exists"}]}}'
    meanwhile scarred
    meanwhile waiting rolled
    meanwhile waiting scaled '{replicas: 2}'
    meanwhile waiting deleted
    meanwhile deployment squatter n2 "$(with_port 80) | .spec.containers[0].ports += [{containerPort: 81, hostPort: 81}]"
    all_done
    kubectl create priorityclass counted --value 0
    kubectl -n olm create quota one --hard pods=1 --dry-run=client -o json |
        jq '.spec.scopeSelector.matchExpressions = [{scopeName: "PriorityClass", operator: "In", values: ["counted"]}]' | apply -f -
    await holds /api/v1/namespaces/olm/resourcequotas/one '.status.hard.pods == "1"'
    guarded quota '{spec: {priorityClassName: "counted"}}'
    kubectl -n olm create pdb port --selector app=port --max-unavailable 0
    dead_webhook pods CREATE '{matchExpressions: [{key: app, operator: In, values: [hooked, hooked-single]}]}'

    on n1 systemctl stop kubelet
    held port "the scheduler cannot place port-.*didn't have free ports"
    # The list has room for only one of the node's holds.
    await prints 'n1 +Lost .*(ReplacementBlocked|NowhereToGo|Backoff)' lifeboat nodes
    await_event DeletionHeld "$(recall port)" 'free ports'
}

@test "or the ReplicaSet's, when a webhook or a quota refuses the replacement" {
    held hooked 'the ReplicaSet cannot create a pod: .*dead.example.com'
    await_event DeletionHeld "$(recall quota)" 'the ReplicaSet cannot create a pod: .*exceeded quota'
}

@test "a pod that must not run twice stays while its port is taken, or admission would refuse its replacement" {
    held single 'host port 81 is taken'
    held hooked-single 'would refuse its replacement: .*dead.example.com'
    [[ $(pods app=single) == "$(recall single)" ]]
}

@test "a pod that tolerates the taint runs on, with one spare at most" {
    await_event DeletionHeld "$(recall tolerant)"
    stays 3 json_is 'map(select(.metadata.deletionTimestamp == null)) | length <= 2' owned_by tolerant
    untouched "$(recall tolerant)"
    has_processes n1 "$(recall tolerant-uid)"
}

@test "a new leader completes each failover once its obstacle has gone" {
    controller_start c2 "$CONFIG"
    controller_stop c1 KILL
    await leads c2
    kubectl delete validatingwebhookconfiguration dead-pods-create
    kubectl -n olm delete deployment squatter
    moved port
    moved single
    moved hooked-single
    moved hooked
    await holds /apis/policy/v1/namespaces/olm/poddisruptionbudgets/port '.status | .currentHealthy == 1 and .expectedPods == 1'
}

@test "a rollout replaces a handed-over pod" {
    held rolled 'the scheduler cannot place'
    released "$(recall rolled)"
    kubectl -n olm patch deployment rolled -p '{"spec": {"revisionHistoryLimit": 0, "template": {"spec": {"nodeSelector": null}}}}'
    moved rolled
}

@test "a handed-over pod goes with its Deployment" {
    held deleted 'the scheduler cannot place'
    kubectl -n olm delete deployment deleted
    moved deleted 0
}

@test "after a scale-down, handed-over pods wait only for the replicas that are still wanted" {
    kubectl -n olm scale deployment scaled --replicas 1
    stays 3 held scaled 'the scheduler cannot place'
    kubectl label node n2 scaled=yes
    moved scaled
}

@test "a pod that fills its own quota goes once Services have dropped it, and not before" {
    local unready deleted
    moved quota
    unready=$(api /api/v1/nodes/n1 | jq -r '.status.conditions[] | select(.type == "Ready" and .status == "Unknown").lastTransitionTime')
    deleted=$(controller_writes delete pods | grep "$(recall quota)")
    [[ $unready && ! ${deleted:0:19} < ${unready:0:19} ]]
}

@test "an undo keeps the old pod, although neither it nor its spare is Ready" {
    await json_is "length == 2 and all(.status.phase == \"Running\" and (($POD_READY) | not))" owned_by scarred
    kubectl -n olm label pod "$(recall scarred)" --overwrite lifeboat.dev/failover=false
    await_event ReleaseUndone "$(recall scarred)"
    await json_is 'length == 1' owned_by scarred
    untouched "$(recall scarred)"
}

@test "that one, and the pod that could go nowhere, are as they were once the kubelet is back" {
    on n1 systemctl start kubelet
    await_recovery
    for name in tolerant scarred; do
        await settled $name 1
        untouched "$(recall $name)"
    done
}
