#!/usr/bin/env bats
# The image and the shipped manifests, from `kubectl apply -k` to `kubectl delete -k`.
# seconds: 300

load helpers
load helpers-install

setup_file() {
    cluster_up 3
    load_image
    copy_manifests
    kubectl apply -k "$LAB_DIR/packaging/kubernetes"
    olm_up
    await controllers_ready
    await all_healthy
}
teardown_file() { cluster_down; }
teardown() { end_test; }

pod_token() { kubectl -n lifeboat create token lifeboat-agent --bound-object-kind Pod --bound-object-name "$(agent_pod "$1")"; }

# as_token TOKEN ARGS, as_kubelet NODE ARGS: kubectl with an agent's credentials.
as_token() {
    net "$LAB_K8S/bin/kubectl" --kubeconfig /dev/null --cache-dir "$LAB_DIR/cache" -s "https://$LAB_API:6443" \
        --certificate-authority "$LAB_DIR/ca.crt" --token "$@"
}
as_kubelet() { net "$LAB_K8S/bin/kubectl" --cache-dir "$LAB_DIR/cache" --kubeconfig "$LAB_DIR/$1.kubeconfig" "${@:2}"; }

# Swaps the token as the kubelet does, which by itself would take most of an hour.
rotate_token() {
    local token id
    token=$(pod_token n1)
    id=$(jq -rR 'split(".")[1] | gsub("-"; "+") | gsub("_"; "/") | @base64d | fromjson.jti' <<<"$token")
    # shellcheck disable=SC2016
    on n1 sh -ec 'cd /var/lib/kubelet/pods/$0/volumes/kubernetes.io~projected/*
        cp -a ..data/ "..$2" && printf %s "$1" >"..$2/token" && ln -s "..$2" ..new && mv -T ..new ..data' \
        "$(pod "lifeboat/$(agent_pod n1)" .metadata.uid)" "$token" "$id"
    await 10 beat_with n1 "JTI=$id"
}

@test "agent pods on eBPF get a catalog moved, stop its process and run a hook" {
    # shellcheck disable=SC2016
    hook n1 kubelet-lost note "$(sed -n '/^#!/,/^```/{/^[#`]/!p}' "$REPO/docs/hooks.md")"
    main_job n1
    prints kubelet-lost on n1 cat /run/lifeboat/kubelet-lost.json
    prints containerd on n1 cat /run/lifeboat/kubelet-lost.txt
    prints '^lifeboat_agent_shutdown_lock 1' agent_metrics n1
    await lacks 'cannot lock memory' kubectl -n lifeboat logs "$(agent_pod n1)" # a new kubelet renews its Lease before it knows its pods
}

@test "neither kind of credentials can write another node's report" {
    local token write=(patch nodereport --subresource status --type merge -p '{"status": {"bootID": "x"}}' --dry-run=server)
    token=$(pod_token n1)
    as_token "$token" "${write[@]}" n1
    prints lifeboat-own-report as_token "$token" "${write[@]}" n2
    as_kubelet n1 "${write[@]}" n1
    prints lifeboat-own-report as_kubelet n1 "${write[@]}" n2
}

@test "the agent's ServiceAccount can neither delete a pod nor change a Node" {
    local token
    token=$(pod_token n1)
    prints 'cannot delete resource "pods"' as_token "$token" delete --raw "$(pod_path "lifeboat/$(agent_pod n1)")"
    for path in n1 n1/status; do
        prints 'error: 403' net curl -sSf --noproxy '*' --cacert "$LAB_DIR/ca.crt" -H "Authorization: Bearer $token" -X PATCH \
            -H 'Content-Type: application/merge-patch+json' -d '{}' "https://$LAB_API:6443/api/v1/nodes/$path"
    done
}

@test "the controller may patch a pod only with its own marks" {
    local patch as=(kubectl --as system:serviceaccount:lifeboat:lifeboat-controller -n olm patch pod victim --dry-run=server -p)
    kubectl -n olm run victim --image localhost/busybox:lab --labels app=victim --annotations a=b
    "${as[@]}" '{"metadata": {"labels": {"lifeboat.dev/replacing": "true"}, "annotations": {"lifeboat.dev/release": "{}"}}}'
    "${as[@]}" '{"metadata": {"labels": {"lifeboat.dev/stopping": "1"}}}'
    for patch in '{"spec": {"containers": [{"name": "victim", "image": "other"}]}}' '{"metadata": {"labels": {"app": "other"}}}' \
        '{"metadata": {"labels": {"app": null}}}' '{"metadata": {"annotations": {"c": "d"}}}' '{"metadata": {"annotations": {"a": null}}}' \
        '{"metadata": {"finalizers": ["a/b"]}}' '{"metadata": {"labels": {"lifeboat.dev/replacing": "true", "olm.catalogSource": "a"}}}' \
        '{"metadata": {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a", "uid": "1"}]}}'; do
        prints 'lifeboat-own-marks.*denied request: the controller may' "${as[@]}" "$patch"
    done
    kubectl -n olm delete pod victim --wait=false
}

@test "a new token costs at most one heartbeat" {
    local before
    guarded_catalog fast n1
    before=$(failed_beats n1)
    await rotate_token # again, should the kubelet put its own token back first
    beats n1
    at_most_one_more_failed n1 "$before"
}

@test "promtool accepts both daemons' metrics" {
    local name
    agent_metrics n1 >"$BATS_TEST_TMPDIR/metrics"
    grep -q '^lifeboat_agent_ebpf 1' "$BATS_TEST_TMPDIR/metrics"
    promtool check metrics <"$BATS_TEST_TMPDIR/metrics"
    for name in $(pods app.kubernetes.io/component=controller); do
        net curl -sSf --noproxy '*' "http://$(pod "lifeboat/$name" .status.podIP):9479/metrics" >"$BATS_TEST_TMPDIR/metrics"
        grep -q '^lifeboat_protected_pods' "$BATS_TEST_TMPDIR/metrics"
        promtool check metrics <"$BATS_TEST_TMPDIR/metrics"
    done
}

@test "doctor passes, in a pod too, and names what was taken away" {
    await json_is '.ok and all(.checks[]; .result == "ok" or .name == "node")' lifeboat doctor -o json
    json_is '.ok and all(.checks[]; .result == "ok" or .name == "cluster")' \
        kubectl -n lifeboat exec "$(agent_pod n1)" -- lifeboat doctor -o json
    kubectl delete clusterrolebinding/lifeboat-cleanup validatingadmissionpolicybinding/lifeboat-own-report
    await finding rights failed 'controller may not list cleanuppolicies' lifeboat doctor
    finding admission failed binding lifeboat doctor
    run lifeboat doctor
    [[ $status == 1 && $output == *'fix:'*'kubectl apply -k'* ]]
    kubectl apply -k "$LAB_DIR/packaging/kubernetes"
}

@test "the other overlays for new clusters render, and their workloads are accepted" {
    fake_crds
    for overlay in "$LAB_DIR"/packaging/overlays/{host-agents,monitoring,openshift-4.17*}; do
        kubectl apply --dry-run=server -k "$overlay" -l app.kubernetes.io/name=lifeboat
    done
}

@test "a host agent waits for the pod and says why, and then the pod waits for it" {
    plan_end n3 pod
    agent_install n3
    await prints 'another agent \(pid [0-9]+, in a pod\)' agent_log n3
    on n3 systemctl kill -s STOP kubelet # so that no new pod races for the lock
    on n3 kill "$(on n3 grep -oE '[0-9]+' /run/lifeboat/agent.lock)"
    await prints 'on the host' on n3 cat /run/lifeboat/agent.lock
    on n3 systemctl kill -s CONT kubelet
    await prints 'another agent \(pid [0-9]+, on the host\)' kubectl -n lifeboat logs "$(agent_pod n3)"
    await pod_is "lifeboat/$(agent_pod n3)" '.status.containerStatuses[0].restartCount == 1'
    on n3 systemctl disable --now lifeboat-agent
    await prints 'in a pod' on n3 cat /run/lifeboat/agent.lock
    await_recovery
}

@test "an agent pod reports its node's shutdown, and the catalog moves for that reason" {
    plan_end n3 pod
    guarded_catalog leaving n3
    report_is n3 ".status.bootID == \"$(boot_id n3)\""
    logind n3 PowerOff # a lab node reboots so fast that it could be back before the replacement is Ready
    await_loss n3 Shutdown
    await moved_off leaving n3
    power_on n3
    await_recovery
    await controllers_ready
    await holds /api/v1/namespaces/lifeboat/pods "all(.items[] | select(.spec.nodeName == \"n3\");
        .status.containerStatuses[0] | .ready and .restartCount > 0)"
    await pod_is "lifeboat/$(agent_pod n3)" '.status.containerStatuses[0].restartCount > 1'
}

@test "uninstall --dry-run changes nothing" {
    opener_account
    guarded_webhook stranded n2
    guarded_webhook returning n1
    kubectl -n olm scale deployment returning --replicas 0
    kubectl taint node n2 example.com/other:PreferNoSchedule
    lifeboat pause n3
    on n2 systemctl stop kubelet
    await tainted n2
    await fails stranded Ignore
    await fails returning Ignore
    await prints 'would do node/n2: remove the condition' lifeboat uninstall --dry-run
    tainted n2
    holds /apis/apps/v1/namespaces/lifeboat/deployments/lifeboat-controller '.spec.replicas == 2'
}

@test "uninstall checks before it stops anything" {
    kubectl -n lifeboat create rolebinding junior --clusterrole cluster-admin --user junior
    run lifeboat uninstall --as junior
    [[ $status == 3 && $output == *'nothing was changed, because you lack a right'* ]]
    run lifeboat uninstall --if-complete
    [[ $status == 1 && $output == *'will be left: ValidatingWebhookConfiguration/stranded'*'nothing was changed'* ]]
    tainted n2
    holds /apis/apps/v1/namespaces/lifeboat/deployments/lifeboat-controller '.spec.replicas == 2'
}

@test "uninstall removes the marks, and closes a webhook only once its workload is up" {
    run lifeboat uninstall
    [[ $status == 1 && $output == *'LEFT ValidatingWebhookConfiguration/stranded'*'olm/stranded is down'* ]]
    unmarked
    fails returning Ignore
    kubectl -n olm scale deployment returning --replicas 1
    await ready_on app=returning n1
    json_is '[.left[].object] == ["ValidatingWebhookConfiguration/stranded"]' lifeboat uninstall -o json
    fails returning Fail
    fails stranded Ignore
    unmarked
}

@test "after kubectl delete -k, nothing of Lifeboat's is on any Node" {
    on n2 systemctl start kubelet
    await report_is n2 '.status.kubelet.state == "Healthy"'
    await node_ready n2
    await ready_on app=stranded n2
    kubectl delete cleanuppolicy stranded # so nothing shows any more that its URL is served
    prints 'LEFT ValidatingWebhookConfiguration/stranded.*--close-webhooks' lifeboat uninstall
    lifeboat uninstall --close-webhooks
    fails stranded Fail
    kubectl delete -k "$LAB_DIR/packaging/kubernetes" --timeout 240s
    holds /api/v1/nodes '[.items[] | del(.status.images, .metadata.managedFields)] | tostring
        | (test("lifeboat|KubeletLost"; "i") | not) and contains("example.com/other")'
    lacks lifeboat kubectl get crd,clusterroles,clusterrolebindings,namespaces,validatingadmissionpolicies -o name
    for node in $(nodes); do await no_agent_runs "$node"; done
}
