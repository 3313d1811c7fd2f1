#!/usr/bin/env bats
# The chart on a cluster of one node: releases that go wrong, the worst that each token can do, and its output applied without Helm.
# seconds: 110

load helpers
load helpers-install
load helpers-rights

CHART=$REPO/packaging/helm/lifeboat
PODS=/api/v1/namespaces/default/pods
RUNNING='{name: "main", image: "none", imageID: "", ready: true, restartCount: 0, state: {running: {}}}'

setup_file() {
    LAB_LEAN='' cluster_up 1 # with API priority and fairness
    load_image
}
teardown_file() { cluster_down; }
teardown() { end_test; }

controller_token() { kubectl -n lifeboat create token lifeboat-controller; }
agent_token() { kubectl -n lifeboat create token lifeboat-agent --bound-object-kind Pod --bound-object-name "$(agent_pod n1)"; }

# idle_pod NAME METADATA: a pod in default that no kubelet looks after, with the status of one that runs.
idle_pod() {
    jq -n "{metadata: ({name: \"$1\"} * $2), spec: {schedulerName: \"none\", containers: [{name: \"main\", image: \"none\"}]}}" |
        api $PODS -H 'Content-Type: application/json' -d @- >/dev/null
    set_status "$PODS/$1" "{status: {phase: \"Running\", containerStatuses: [$RUNNING],
        conditions: [{type: \"Ready\", status: \"True\"}, {type: \"example.com/gate\", status: \"False\"}]}}"
}

@test "a mistake in the config fails the install in the daemon's words, and that release can be removed" {
    run helm install lifeboat "$CHART" --wait --set controller.config.deleteBurst=many
    [[ $status == 1 && $output == *'controller.config:1: deleteBurst: '*many*' is not a whole number'* ]]
    missing /api/v1/namespaces/lifeboat
    helm uninstall lifeboat
    lacks lifeboat cluster_objects
}

@test "helm install --wait finishes, with a controller at work" {
    helm install lifeboat "$CHART" --wait
    await all_healthy
}

@test "the API server serves agent pods at a priority level of their own" {
    local level
    level=$(api /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/lifeboat-agents | jq -er .metadata.uid)
    prints "$level" with_token "$(agent_token)" /apis/lifeboat.dev/v1alpha1/nodereports -i
    lacks "$level" with_token "$(controller_token)" /apis/lifeboat.dev/v1alpha1/nodereports -i
}

@test "on a Node, the controller's token can change only Lifeboat's marks" {
    local token key node=/api/v1/nodes/spare
    token=$(controller_token)
    apply -f - <<<'{apiVersion: v1, kind: Node, spec: {taints: [{key: theirs, effect: NoSchedule}]}, metadata: {name: spare,
        labels: {type: virtual-kubelet}, annotations: {theirs: a, lifeboat.dev/fenced: a}}}'
    set_status $node '{status: {volumesInUse: ["a", "b"], conditions: [{type: "Theirs", status: "True"}]}}'
    # The API server gives a new Node a taint, which the node controller takes off again.
    await holds $node '[.spec.taints[].key] == ["theirs"]'
    with_taint() { echo "{spec: {taints: ($(api $node | jq -c .spec.taints) + [{key: \"$1\", effect: \"$2\"}])}}"; }

    for key in lifeboat.dev/lost status-taint.cluster-autoscaler.kubernetes.io/lifeboat-lost; do
        allowed "$token" PATCH $node "$(with_taint $key NoSchedule)"
        denied own-node-marks "$token" PATCH $node "$(with_taint $key NoExecute)"
    done
    allowed "$token" PATCH $node '{metadata: {annotations: {"lifeboat.dev/fenced": null}}}'
    allowed "$token" PATCH $node/status "$(condition KubeletLost True)"
    allowed "$token" PATCH $node/status '{status: {volumesInUse: ["b"]}}'
    for key in $node $node/status; do
        denied own-node-marks "$token" PATCH "$key" '{metadata: {labels: {"node-role.kubernetes.io/control-plane": ""}}}' \
            '{metadata: {labels: null}}' '{metadata: {finalizers: ["a/b"]}}' '{metadata: {annotations: {theirs: null}}}' \
            '{metadata: {annotations: {"machineconfiguration.openshift.io/desiredImage": "other"}}}' \
            '{metadata: {annotations: {"lifeboat.dev/fenced": "b"}}}' '{metadata: {annotations: {"lifeboat.dev/paused": "true"}}}'
    done
    denied own-node-marks "$token" PATCH $node '{spec: {unschedulable: true}}' '{spec: {providerID: "a"}}' '{spec: {taints: null}}' \
        "$(with_taint node.kubernetes.io/out-of-service NoSchedule)"
    denied own-node-marks "$token" PATCH $node/status "$(condition Theirs False)" "$(condition Ready True)" '{status: {conditions: null}}' \
        '{status: {volumesInUse: ["c"]}}' '{status: {capacity: {cpu: "9"}}}' '{status: {addresses: [{type: "InternalIP", address: "192.0.2.1"}]}}'
    lacks_right "$token" DELETE $node
    kubectl delete node spare
}

@test "on a Namespace, it can only count Lifeboat's pause down" {
    local token ours=/api/v1/namespaces/lifeboat pause='{metadata: {annotations: {"lifeboat.dev/paused": "for 5s", "lifeboat.dev/pause-note": "{}"}}}'
    token=$(controller_token)
    denied own-node-marks "$token" PATCH $ours "$pause" '{metadata: {labels: {"pod-security.kubernetes.io/enforce": "restricted"}}}'
    lacks_right "$token" PATCH /api/v1/namespaces/default "$pause"
    lifeboat pause --for 1h
    allowed "$token" PATCH $ours "$pause"
    allowed "$token" PATCH $ours "$pause | .metadata.annotations[] = null"
    lifeboat resume
}

@test "in a pod's status, it can only end a Job's pod, or divert traffic" {
    local token uid ended
    token=$(controller_token)
    ended="{status: {phase: \"Failed\", containerStatuses: [$RUNNING + {ready: false, state: {terminated: {exitCode: 1}}}]}}"
    uid=$(kubectl create job owner --image none --dry-run=client -o json | jq '.spec.managedBy = "example.com/nobody"' |
        api /apis/batch/v1/namespaces/default/jobs -H 'Content-Type: application/json' -d @- | jq -e .metadata.uid)
    idle_pod plain '{}'
    idle_pod job "{ownerReferences: [{apiVersion: \"batch/v1\", kind: \"Job\", name: \"owner\", uid: $uid, controller: true}]}"

    allowed "$token" PATCH $PODS/job/status "$(condition DisruptionTarget True)"
    allowed "$token" PATCH $PODS/job/status "$ended * $(condition DisruptionTarget False)"
    allowed "$token" PATCH $PODS/job/status "$ended * $(condition ContainersReady False) | .status.phase = \"Succeeded\""
    denied own-status "$token" PATCH $PODS/plain/status "$ended"
    denied own-status "$token" PATCH $PODS/job/status '{status: {phase: "Pending"}}' "$ended | .status.message = \"a\"" \
        "$ended * $(condition example.com/gate True)" "$ended | .status.containerStatuses[0].restartCount = 9" \
        "$ended | .status.containerStatuses = []" "$ended | .status.containerStatuses[0].state = {waiting: {}}"

    allowed "$token" PATCH $PODS/plain/status "$(condition Ready False LifeboatNodeSilent)"
    denied own-status "$token" PATCH $PODS/plain/status "$(condition Ready False)" "$(condition example.com/gate True)" \
        "$(condition DisruptionTarget True)" '{status: {conditions: null}}' '{metadata: {labels: {app: "other"}}}' \
        '{status: {podIP: "192.0.2.1", podIPs: [{ip: "192.0.2.1"}]}}'
    set_status $PODS/plain "$(condition Ready False)"
    denied own-status "$token" PATCH $PODS/plain/status "$(condition Ready True)"
    set_status $PODS/plain "$(condition Ready False LifeboatNodeSilent)"
    allowed "$token" PATCH $PODS/plain/status "$(condition Ready True)"
}

@test "it can delete any pod, but can run nothing, read no Secret, and act only as a policy's account" {
    local token
    token=$(controller_token)
    allowed "$token" DELETE $PODS/plain
    prints 'only as a dry run' with_token "$token" $PODS -H 'Content-Type: application/json' \
        -d '{"metadata": {"name": "own"}, "spec": {"schedulerName": "none", "containers": [{"name": "a", "image": "none"}]}}'
    denied own-marks "$token" PATCH $PODS/plain '{spec: {containers: [{name: "main", image: "other"}]}}'
    lacks_right "$token" PATCH /apis/lifeboat.dev/v1alpha1/nodereports/n1/status '{}'
    lacks_right "$token" PATCH $PODS/plain/ephemeralcontainers '{}'
    lacks_right "$token" POST $PODS/plain/exec
    lacks_right "$token" GET /api/v1/namespaces/lifeboat/secrets
    lacks_right "$token" POST /api/v1/namespaces/lifeboat/serviceaccounts/lifeboat-agent/token '{}'
    lacks_right "$token" PATCH /apis/apps/v1/namespaces/lifeboat/daemonsets/lifeboat-agent '{}'
    lacks_right "$token" DELETE /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/lifeboat-own-marks
    prints 'cannot impersonate' with_token "$token" $PODS -H 'Impersonate-User: system:serviceaccount:lifeboat:lifeboat-agent'
}

@test "an agent pod's token can read every pod, but can write only its own report and its own Events" {
    local token path events=/api/v1/namespaces/default/events
    local event='{metadata: {name: "a"}, involvedObject: {kind: "Pod", namespace: "default", name: "plain"}, source: {component: "lifeboat-agent", host: "n1"}}'
    token=$(agent_token)
    allowed "$token" GET /api/v1/pods
    allowed "$token" PATCH /apis/lifeboat.dev/v1alpha1/nodereports/n1/status '{status: {bootID: "x"}}'
    allowed "$token" POST $events "$event"
    denied own-events "$token" POST $events "$event | .source.host = \"n2\"" "$event | .source.component = \"lifeboat-controller\"" \
        "$event | del(.source)" "$event | .involvedObject = {kind: \"Node\", name: \"n2\"}"
    for path in /api/v1/{nodes/n1{,/status},namespaces/lifeboat} $PODS/plain{,/status} /apis/lifeboat.dev/v1alpha1/nodereports/n1; do
        lacks_right "$token" PATCH "$path" '{}'
    done
    lacks_right "$token" DELETE $PODS/plain
    lacks_right "$token" GET /api/v1/namespaces/lifeboat/secrets
}

@test "a release whose image cannot start is removed as its notes say, with no right left behind" {
    local way_out
    helm upgrade lifeboat "$CHART" --set image.tag=wrong,image.pullPolicy=Never,uninstall.keepIncidents=false
    way_out=$(helm get notes lifeboat | sed -n 's/^  kubectl \(lifeboat uninstall\)/\1/p' | grep .)
    run helm uninstall lifeboat --timeout 3s
    [[ $status == 1 ]]
    # What an interrupted Helm would have left.
    kubectl create clusterrole lifeboat-uninstall --verb patch --resource nodes
    kubectl create clusterrolebinding lifeboat-uninstall --clusterrole lifeboat-uninstall --serviceaccount lifeboat:lifeboat-uninstall
    eval "$way_out"
    await lacks lifeboat cluster_objects
    await lacks lifeboat kubectl get crd -o name
}

# Without --dry-run=server the chart has no such Job, which tests/packaging/chart_test.py checks.
@test "rendered and applied, even with its hooks, the chart stays installed" {
    helm template lifeboat "$CHART" --dry-run=server | apply -f -
    await prints 'nothing was changed, because Helm has not installed' api /api/v1/namespaces/lifeboat/pods?labelSelector=job-name=lifeboat-uninstall
    await rolled_out
    await all_healthy
}
