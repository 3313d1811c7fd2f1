#!/usr/bin/env bats
# The Helm chart, from `helm install` through good and broken upgrades to `helm uninstall` during a loss.
# seconds: 340

load helpers
load helpers-endings
load helpers-install

helm() { net env HOME="$LAB_DIR" KUBECONFIG="$LAB_DIR/admin.kubeconfig" "$HELM" "$@"; }
upgrade() { helm upgrade lifeboat "$REPO/packaging/helm/lifeboat" --reuse-values "$@"; }

setup_file() {
    cluster_up 3
    load_image
    # The controllers stay off n3, whose kubelet the tests stop.
    kubectl label node n1 n2 controllers=here
    helm install lifeboat "$REPO/packaging/helm/lifeboat" --set controller.nodeSelector.controllers=here
    olm_up
    await rolled_out
    await all_healthy
}
teardown_file() { cluster_down; }
teardown() {
    for node in $(nodes); do plan_end "$node" pod; done # the broken ones restart
    end_test
}

leader_config() { api /apis/coordination.k8s.io/v1/namespaces/lifeboat/leases/lifeboat-controller | jq -r '.metadata.annotations["lifeboat.dev/settings"]'; }
ready_pods() { pods "app.kubernetes.io/component=$1" "$POD_READY" | sort; }

# stalled COMPONENT OLD_PODS: exactly one of those pods has been replaced, by one that is not Ready.
stalled() {
    [[ $(pods "app.kubernetes.io/component=$1" "$POD_READY | not" | wc -l) == 1 && $(ready_pods "$1" | comm -13 - <(echo "$2") | wc -l) == 1 ]] &&
        lacks . comm -23 <(ready_pods "$1") <(echo "$2")
}

@test "the installed chart passes the main job, and doctor" {
    main_job n3
    await json_is '.ok and all(.checks[]; .result == "ok" or .name == "node")' lifeboat doctor -o json
}

@test "the static plugin needs nothing but its kubeconfig" {
    local root=$BATS_TEST_TMPDIR/empty
    mkdir "$root"
    cp "$SLIM/kubectl-lifeboat" "$LAB_DIR/admin.kubeconfig" "$root/"
    prints '^n3 +Healthy' net chroot "$root" /kubectl-lifeboat nodes --kubeconfig /admin.kubeconfig
    prints '^n3-20.* Stopped +FailedOver' net chroot "$root" /kubectl-lifeboat incidents --kubeconfig /admin.kubeconfig
}

@test "an upgrade restores a CRD and applies settings, and another metricsAddress does no harm" {
    kubectl patch crd nodeincidents.lifeboat.dev --type json -p '[{"op": "remove", "path": "/spec/names/categories"}]'
    upgrade --set controller.config.deleteBurst=7,controller.config.metricsAddress=:9000,agent.config.metricsAddress=127.0.0.1:9001
    await rolled_out
    await prints '"deleteBurst":"?7' leader_config
    prints ^lifeboat_agent_ebpf on n2 curl -sS --noproxy '*' http://127.0.0.1:9001/metrics
    holds /apis/apiextensions.k8s.io/v1/customresourcedefinitions/nodeincidents.lifeboat.dev '.spec.names.categories == ["lifeboat"]'
    [[ $(deleted_pods | wc -l) == 1 ]]
}

# For some seconds after a kubelet starts, its pods can turn not Ready, and a DaemonSet replaces those at once. So no
# kubelet restarts between the upgrade above, which made each agent anew, and the last check of a stalled rollout.
@test "a rollout of agents that run but cannot report stalls after one pod" {
    local agents
    agents=$(ready_pods agent)
    upgrade --set agent.config.nodeName=nowhere
    await stalled agent "$agents"
    await holds '/api/v1/namespaces/lifeboat/pods?labelSelector=app.kubernetes.io/component=agent' 'all(.items[]; .status.containerStatuses[0].started)'
    stays 20 stalled agent "$agents"
    helm rollback lifeboat
    await rolled_out
    await_recovery
}

@test "so does one of broken configs, and the old daemons go on protecting" {
    local agents controllers node
    agents=$(ready_pods agent) controllers=$(ready_pods controller)
    upgrade --set controller.config.deleteBurts=7,agent.config.stopPod=false
    await stalled agent "$agents"
    await stalled controller "$controllers"
    await prints 'stopPod.*stopPods' api '/api/v1/namespaces/lifeboat/pods?labelSelector=app.kubernetes.io/component=agent'
    stays 15 stalled agent "$agents"
    stalled controller "$controllers"
    node=$(pod "lifeboat/$(ready_pods agent | tail -n 1)" .spec.nodeName)
    guarded_catalog during "$node"
    on "$node" systemctl stop kubelet
    await moved_off during "$node"
    on "$node" systemctl start kubelet
    kubectl -n olm delete catalogsource during
    helm rollback lifeboat
    await rolled_out
    await_recovery
}

@test "an uninstall during a loss leaves no mark, no open webhook and no released pod" {
    local old
    opener_account
    guarded_webhook hooked n3
    deployment pinned n3 '{metadata: {labels: {"lifeboat.dev/failover": "true"}}, spec: {nodeSelector: {"kubernetes.io/hostname": "n3"}}}'
    old=$(pods app=pinned)
    await protected n3 "$old"
    on n3 systemctl stop kubelet
    await released "$old"
    await fails hooked Ignore
    tainted n3

    # This dead webhook would keep Helm from deleting anything, so Lifeboat keeps it open and runs on.
    kubectl patch validatingwebhookconfiguration hooked --type json -p '[{"op": "add", "path": "/webhooks/0/rules",
        "value": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["DELETE"], "resources": ["*"]}]}]'
    run helm uninstall lifeboat
    [[ $status == 1 ]]
    prints 'would block the rest of the uninstall' api /api/v1/namespaces/lifeboat/pods?labelSelector=job-name=lifeboat-uninstall
    fails hooked Ignore
    await controllers_ready
    kubectl patch validatingwebhookconfiguration hooked --type json -p '[{"op": "remove", "path": "/webhooks/0/rules"}]'

    helm uninstall lifeboat
    unmarked
    fails hooked Fail
    lacks lifeboat.dev api /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/hooked
    lacks . pods lifeboat.dev/replacing
    on n3 systemctl start kubelet
    await settled pinned 1
    untouched "$old"
    await lacks lifeboat kubectl get crd,clusterroles,clusterrolebindings,namespaces,validatingadmissionpolicies,flowschemas -o name
    for node in $(nodes); do await no_agent_runs "$node"; done
}
