#!/usr/bin/env bats
# Drain marks and drain-check against the real kubectl drain, and recreate loops against the real audit log.
# seconds: 200

load helpers

SAFE='.metadata.annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]'

setup_file() {
    cluster_up 2
    install_api
    olm_up
    controller_start c1 'markCatalogPods: false'
}
teardown_file() { cluster_down; }
teardown() { end_test; }

@test "an old-style catalog pod blocks kubectl drain until Lifeboat marks it" {
    local old
    catalog old n1 '{standIn: {oldStyle: true}, updateStrategy: {}}'
    old=$(catalog_pod old)
    await protected n1 "$old"
    prints "declare no controller.*$old" kubectl drain n1
    run lifeboat drain-check n1
    [[ $status == 1 && $output == *"$old: its CatalogSource reference lacks controller: true"* ]]

    controller_restart c1 '' --dry-run
    await_event MarkedForDrain "$old" 'Dry run'
    pod_is "$old" "$SAFE == null"

    controller_restart
    await lifeboat drain-check n1
    pod_is "$old" "$SAFE == \"true\" and (.metadata.ownerReferences | map([.controller, .blockOwnerDeletion])) == [[true, false]]"
    kubectl drain n1 --timeout 240s
    await moved_off old n1
    await pod_is "$(catalog_pod old)" "$SAFE == \"true\""
    kubectl uncordon n1
}

@test "an explicit false stays, and a pod that only copies the label is not marked" {
    kubectl -n olm run copy --image localhost/busybox:lab --labels olm.catalogSource=old
    catalog pinned n1 '{standIn: {oldStyle: true,
        pod: {metadata: {annotations: {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}}}}'
    await pod_is "$(catalog_pod pinned)" '.metadata.ownerReferences[0].controller'
    pod_is "$(catalog_pod pinned)" "$SAFE == \"false\""
    pod_is copy "$SAFE == null"
    kubectl -n olm delete catalogsources --all
}

# agrees ROW FLAG...: kubectl retries a refused eviction until its timeout, so we stop listening at the first refusal.
agrees() {
    local predicted said actual=unknown refusal='cannot delete|disruption budget|more than one'
    predicted=$(jq --arg name "$(pods "row=$1")" '.pods[] | select(.name == $name).kubectl.blocks' <<<"$CHECK")
    said=$(kubectl drain n2 --dry-run=server --pod-selector "row=$1" --timeout 240s "${@:2}" 2>&1 | sed -E "/$refusal/q")
    if [[ $said =~ $refusal ]]; then actual=true; elif [[ $said == *"node/n2 drained"* ]]; then actual=false; fi
    [[ $predicted == "$actual" ]] || { echo "$*: predicted $predicted, but kubectl said: $said" >&2 && return 1; }
}

@test "drain-check agrees with kubectl drain on every row, with and without its flags" {
    local row flags=(--ignore-daemonsets --delete-emptydir-data --force)
    jq -n --arg owner "$(kubectl create configmap owner -o 'jsonpath={.metadata.uid}')" \
        -f "$BATS_TEST_DIRNAME/fixtures/drain-table.jq" | kubectl create -f -
    put n2 /etc/kubernetes/manifests/mirror.yaml <<<'{"apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "mirror", "labels": {"row": "mirror"}},
        "spec": {"containers": [{"name": "main", "image": "localhost/busybox:lab"}]}}'
    # On a busy machine, one node needs minutes to start this many pods.
    await 600 holds /api/v1/pods?labelSelector=row "[.items[] | if $POD_READY then \"Ready\" else .status.phase end] | sort
        == [\"Pending\", (range(12) | \"Ready\"), \"Running\", \"Running\", \"Succeeded\"]"
    await holds /apis/policy/v1/poddisruptionbudgets 'all(.items[]; .status.observedGeneration == 1)
        and any(.items[]; .metadata.name == "slack" and .status.disruptionsAllowed == 1)'

    CHECK=$(lifeboat drain-check n2 -o json) || true
    for row in $(api /api/v1/pods?labelSelector=row | jq -r '.items[].metadata.labels.row'); do agrees "$row"; done
    json_is '[.pods[] | select(.namespace == "default").kubectl | select(.blocks and .fix).reason] | unique
        == ["DaemonSet", "DisruptionBudget", "EmptyDir", "NoController", "SeveralBudgets"]' echo "$CHECK"
    CHECK=$(lifeboat drain-check n2 -o json "${flags[@]}") || true
    for row in daemon bare empty-dir bare-memory-dir tight; do agrees "$row" "${flags[@]}"; done
    prints 'no node named n7' lifeboat drain-check n7
}

@test "rollouts and scaling are no loop" {
    local n round=0
    deployment busy n1
    for n in 2 0 1 0; do
        kubectl -n olm set env deployment busy "ROUND=$((++round))"
        kubectl -n olm scale deployment busy --replicas "$n"
    done
    await holds /api/v1/pods?labelSelector=app=busy '.items == []'
    no_event RecreateLoop
    lifeboat loops
    lifeboat loops --audit-log "$LAB_DIR/audit.log"
}

@test "two loops are reported live, and the audit log names only one as a self-delete" {
    kubectl create serviceaccount cleaner
    kubectl create rolebinding cleaner --clusterrole edit --serviceaccount default:cleaner
    for _ in 1 2 3 4; do
        no_event RecreateLoop
        kubectl apply --server-side --field-manager keeper -f "$BATS_TEST_DIRNAME/fixtures/self-deleter.yaml"
        await holds /apis/apps/v1/namespaces/default/deployments '.items == []'
    done
    await_event RecreateLoop cleaner 'recreated 3 times, about every .* by keeper'
    await_event RecreateLoop cleaner-target
    prints 'period_seconds\{workload="Deployment/default/cleaner",creator="keeper"\}' controller_metrics
    await json_is '[.loops[] | [.name, .creator, .ongoing]] == [["cleaner", "keeper", true], ["cleaner-target", "keeper", true]]' \
        lifeboat loops -o json
    run lifeboat loops
    [[ $status == 1 && $output == *Deployment/cleaner-target*Ongoing* ]]
    json_is '.loops | length == 2' lifeboat loops -n default -o json
    lifeboat loops -n olm
    lifeboat loops -n olm --audit-log "$LAB_DIR/audit.log"

    json_is '[.loops[] | [.name, .recreations, .creator, .deleter, .selfDelete]] == [
        ["cleaner", 3, "admin", "system:serviceaccount:default:cleaner", true],
        ["cleaner-target", 3, "admin", "system:serviceaccount:default:cleaner", false]]' \
        lifeboat loops -n default -o json --audit-log "$LAB_DIR/audit.log"
    prints 'default/cleaner deletes itself' lifeboat loops --audit-log - < <(sed 's/^/master-0 /' "$LAB_DIR/audit.log" | gzip)
}
