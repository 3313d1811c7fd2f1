#!/bin/bash
# How soon API writes work again when an operator and its webhook go, and how soon catalog pods are marked.
# shellcheck source=tests/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/cluster/sriov.bash
source "$REPO/tests/cluster/sriov.bash"

ROUNDS=$(long && echo 15 || echo 5)

# uninstall: the milliseconds from deleting the operator until a write passes its webhook, which is already dead.
uninstall() {
    local began
    sriov_install
    await phase_is sriov-network-operator Up
    await webhooks_closed
    kubectl -n "$SRIOV" delete daemonset operator-webhook >/dev/null
    await writes_blocked
    kubectl delete clusterrolebinding sriov-network-operator >/dev/null
    began=$(now_ms)
    api "/apis/apps/v1/namespaces/$SRIOV/deployments/sriov-network-operator" -X DELETE >/dev/null
    until writes_work 2>/dev/null; do (($(now_ms) - began < 60000)) || return 1; done
    echo $(($(now_ms) - began))
    await holds /api/v1/pods?labelSelector=part-of=sriov '.items == []'
}

# marking NAME: the milliseconds from the request that creates a catalog's pod until its marks are stored.
marking() {
    local created marked
    catalog "$1" n1 '{standIn: {oldStyle: true}}'
    await pod_is "$(catalog_pod "$1")" '.metadata.ownerReferences[0].controller'
    created=$(audit 'select(.verb == "create" and .objectRef.resource == "pods" and (.user.username | endswith("catalog-operator")))
        | .requestReceivedTimestamp' | tail -n1)
    marked=$(controller_writes patch pods | tail -n1 | cut -d' ' -f1)
    marked=$(to_ms "$marked")
    created=$(to_ms "$created")
    echo $((marked - created))
}

figures() { echo "$(seconds "$(median "$@")"), worst $(seconds "$(percentile 100 "$@")")"; }

cluster_up 2
install_api
olm_up ""
controller_start
sriov_prepare
sriov_install
sriov_policy

opened=() marks=()
for round in $(seq "$ROUNDS"); do
    opened+=("$(uninstall)")
    marks+=("$(marking "catalog-$round")")
done
heading "Cleanup and drain marks (median of $ROUNDS)"
judge "$(median "${opened[@]}") <= 2000" "Operator deleted, until writes work" "$(figures "${opened[@]}")" "2 s" "never"
judge "$(median "${marks[@]}") <= 1000" "Catalog pod created, until marked" "$(figures "${marks[@]}")" "1 s" "never"
