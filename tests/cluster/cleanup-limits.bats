#!/usr/bin/env bats
# What a CleanupPolicy may not do, and how it copes. It runs on the oldest Kubernetes that Lifeboat supports.
# seconds: 200

load helpers
load sriov

setup_file() {
    LAB_K8S=$LAB_K8S_OLD cluster_up 2
    install_api
    controller_start
    kubectl create namespace olm
    sriov_prepare
}
teardown_file() { cluster_down; }
teardown() { end_test; }

# policy NAME ACCOUNT SPEC: a policy for the Deployment olm/NAME. SPEC is the inside of a YAML mapping.
policy() {
    kubectl apply -f - <<END
apiVersion: lifeboat.dev/v1alpha1
kind: CleanupPolicy
metadata: {name: $1}
spec: {workload: {kind: Deployment, namespace: olm, name: $1}, serviceAccountName: "$2", $3}
END
}

armed_policy() {
    deployment "$1" n1
    policy "$@"
    await phase_is "$1" Up
}

# grant ACCOUNT VERBS RESOURCE
grant() {
    kubectl create clusterrole "$1-${3%%.*}" --verb "$2" --resource "$3"
    kubectl create clusterrolebinding "$1-${3%%.*}" --clusterrole "$1-${3%%.*}" --serviceaccount "lifeboat-policies:$1"
}

delete_lock() { echo "{delete: {apiVersion: v1, kind: ConfigMap, namespace: olm, name: $1}}"; }
lock() { kubectl -n olm create configmap "$1"; }
locked() { api "/api/v1/namespaces/olm/configmaps/$1" >/dev/null; }
unlocked() { missing "/api/v1/namespaces/olm/configmaps/$1"; }
remove() { kubectl -n olm delete deployment "$1"; }

@test "the schema refuses a foreign account, a wrong duration, and anything but one known action" {
    prints 'serviceAccountName.*should match' policy bad lifeboat:lifeboat-controller 'after: 1s'
    prints 'serviceAccountName.*should match' policy bad lifeboat/lifeboat-controller 'after: 1s'
    prints 'after.*should match' policy bad a 'after: soon'
    prints 'unknown field|failOpen: Required' policy bad a "whileDown: [$(delete_lock a)]"
    prints 'at least 1 properties' policy bad a 'onceDeleted: [{}]'
    prints 'must validate one and only one' policy bad a 'whileDown: [{failOpen: {kind: MutatingWebhookConfiguration}}]'
    prints NotFound kubectl get cleanuppolicy bad
}

@test "a policy has its account's rights only, and a refused action holds up no other" {
    grant narrow get,delete configmaps
    kubectl -n olm create secret generic key
    lock narrow
    armed_policy narrow narrow "after: 0s, onceDeleted: [{delete: {apiVersion: v1, kind: Secret, namespace: olm, name: key}},
        $(delete_lock narrow), $(delete_lock missing), {delete: {apiVersion: v1, kind: ConfigMap, name: narrow}},
        {removeFinalizer: {apiVersion: absent.example.com/v1, kind: Thing, finalizer: a/b}}]"
    await policy_is narrow '[.actions[].state] == ["Failed", "Idle", "Invalid", "Invalid", "Invalid"]'
    json_is 'any(.checks[]; .name == "policies" and .result == "failed")' lifeboat doctor -o json
    remove narrow
    await policy_is narrow '[.actions[].state] == ["Failed", "Done", "Invalid", "Failed", "Invalid"]'
    policy_is narrow '.actions[0].message | test("lifeboat-policies/narrow needs the right to get secrets")'
    policy_is narrow '.actions[3].message | test("lives in a namespace")'
    prints 'lifeboat_cleanup_policy_failing\{policy="narrow"\} 1' controller_metrics
    await_event ActionFailed narrow
    unlocked narrow
    kubectl -n olm get secret key

    grant narrow get,delete secrets
    await prints NotFound kubectl -n olm get secret key
}

@test "a missing right shows while the workload is up, and a renamed workload is followed" {
    grant renamed get configmaps
    lock renamed
    deployment renamed n1
    kubectl -n olm label deployment renamed olm.owner=thing.v1.0.0
    policy renamed renamed "after: 0s, onceDeleted: [$(delete_lock renamed)]"
    await policy_is renamed '.conditions[2] | .reason == "InvalidTarget" and (.message | test("right to delete configmaps"))'
    grant renamed delete configmap
    await policy_is renamed '.conditions[2].status == "True"'
    deployment successor n1
    kubectl -n olm label deployment successor olm.owner=thing.v2.0.0
    remove renamed
    await policy_is renamed '.phase == "Up" and (.conditions[1].message | test("now called successor"))'
    locked renamed
    remove successor
    await unlocked renamed
}

@test "doctor lists the webhooks that can block Lifeboat, and does not call a paused controller ok" {
    local found='.checks[] | select(.name == "webhooks") | .result == "warning" and (.detail | test("blocker .*can block the deletion of pods$"))'
    kubectl apply -f - <<END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: blocker}
webhooks:
- {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1"},
   namespaceSelector: {matchLabels: {only: here}},
   rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"], scope: Namespaced}]}
END
    json_is "$found" lifeboat doctor -o json
    kubectl delete validatingwebhookconfiguration blocker
    lifeboat pause
    json_is '.checks[] | select(.name == "controller") | .result == "warning"' lifeboat doctor -o json
    lifeboat resume
}

@test "naming the controller's own account borrows none of its rights" {
    local victim controller=(--as system:serviceaccount:lifeboat:lifeboat-controller)
    deployment victim n1
    victim=$(pods app=victim)
    armed_policy borrower lifeboat-controller "after: 0s,
        onceDeleted: [{delete: {apiVersion: v1, kind: Pod, namespace: olm, name: $victim}}]"
    remove borrower
    await phase_is borrower Deleted
    await policy_is borrower '.actions[0].message | test("lifeboat-policies:lifeboat-controller.* cannot get")'
    untouched "$victim"
    kubectl "${controller[@]}" auth can-i delete pods -n olm
    kubectl "${controller[@]}" auth can-i impersonate serviceaccounts -n lifeboat-policies
    prints '^no' kubectl "${controller[@]}" auth can-i impersonate serviceaccounts -n lifeboat
    prints '^no' kubectl "${controller[@]}" auth can-i impersonate users
}

@test "nothing runs for a workload that was never up, or that comes back in time" {
    grant patient get,delete configmaps
    lock patient
    policy patient patient "after: 0s, onceDeleted: [$(delete_lock patient)]"
    await phase_is patient Waiting
    stays 2 locked patient

    armed_policy patient patient "after: 1h, onceDeleted: [$(delete_lock patient)]"
    remove patient
    await policy_is patient '.phase == "Deleted" and .actions[0].state == "Pending"'
    deployment patient n1
    await policy_is patient '.phase == "Up" and .actions[0].state == "Idle"'

    kubectl patch cleanuppolicy patient --type merge -p '{"spec": {"after": "0s", "workload": {"name": "typo"}}}'
    await phase_is patient Waiting
    stays 2 locked patient
}

@test "a workload that went while the controller was down is cleaned up once, and not in a dry run or a pause" {
    grant late get,delete configmaps
    lock late
    armed_policy late late "after: 0s, onceDeleted: [$(delete_lock late)]"
    controller_stop
    remove late
    controller_start c1 '' --dry-run
    await policy_is late '.actions[0].state == "DryRun"'
    lifeboat pause
    controller_restart
    await policy_is late '.conditions[2].reason == "Paused"'
    locked late
    lifeboat resume
    await phase_is late CleanedUp
    unlocked late

    lock late
    controller_restart
    await prints 'leader 1' controller_metrics
    stays 2 locked late
}

@test "removeFinalizer pages through every namespace, and leaves other finalizers" {
    sriov_install
    sriov_policy
    network olm shared example.com/other
    jq -n --arg finalizer "$SRIOV_FINALIZER" 'range(120) | {apiVersion: "sriovnetwork.openshift.io/v1", kind: "SriovNetwork",
        metadata: {name: "n\(.)", namespace: "default", finalizers: [$finalizer]}}' | kubectl create -f - >/dev/null
    finalized_networks 121
    sriov_uninstall
    await phase_is sriov-network-operator CleanedUp
    finalized_networks 0
    holds "$NETWORKS/namespaces/olm/sriovnetworks/shared" '.metadata.finalizers == ["example.com/other"]'
    webhooks_open
}

@test "the workload may be a DaemonSet or a StatefulSet" {
    local kind
    grant kinds get,delete configmaps
    for kind in DaemonSet StatefulSet; do
        lock "${kind,,}"
        kubectl -n olm apply -f - <<END
---
{apiVersion: apps/v1, kind: $kind, metadata: {name: ${kind,,}}, spec: {selector: {matchLabels: {app: $kind}},
  template: {metadata: {labels: {app: $kind}}, spec: {containers: [{name: main, image: "localhost/busybox:lab"}]}}}}
END
        policy "${kind,,}" kinds "after: 0s, onceDeleted: [$(delete_lock "${kind,,}")]"
        kubectl patch cleanuppolicy "${kind,,}" --type merge -p "{\"spec\": {\"workload\": {\"kind\": \"$kind\"}}}"
        await phase_is "${kind,,}" Up
        locked "${kind,,}"
        kubectl -n olm delete "$kind" "${kind,,}"
        await phase_is "${kind,,}" CleanedUp
        unlocked "${kind,,}"
    done
}
