# A fake SR-IOV network operator on n2, with its webhook on n1, for the CleanupPolicy tests and benchmark.

SRIOV=openshift-sriov-network-operator
SRIOV_FINALIZER=netattdef.finalizers.sriovnetwork.openshift.io
NETWORKS=/apis/sriovnetwork.openshift.io/v1
WEBHOOKS=/apis/admissionregistration.k8s.io/v1

# sriov_prepare: once for each lab. Without kube-proxy, n1 takes the Service's address itself.
sriov_prepare() {
    cp "$REPO/tests/cluster/fixtures/fake-webhook" "$LAB_DIR/shared/"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=webhook \
        -addext "subjectAltName=DNS:webhook.$SRIOV.svc" \
        -keyout "$LAB_DIR/shared/webhook.key" -out "$LAB_DIR/shared/webhook.crt" 2>/dev/null
    ip -n "$LAB_NAME.n1" addr add 10.96.0.50/32 dev lo
    net ip route add 10.96.0.50 via 10.77.0.11
}

# sriov_install: returns once the operator is Ready and its webhook answers. It also closes the webhooks.
sriov_install() {
    sed "s|CA_BUNDLE|$(base64 -w0 "$LAB_DIR/shared/webhook.crt")|" "$REPO/tests/cluster/fixtures/fake-sriov.yaml" |
        apply -f - >/dev/null
    await ready_on app=sriov-operator n2
    await ready_on app=sriov-webhook n1
    await api "$NETWORKS/sriovnetworks"
    await writes_work
}

# sriov_uninstall: in the order that OLM does it.
sriov_uninstall() {
    api /apis/rbac.authorization.k8s.io/v1/clusterrolebindings/sriov-network-operator -X DELETE >/dev/null
    api "/apis/apps/v1/namespaces/$SRIOV/deployments/sriov-network-operator" -X DELETE >/dev/null
    api "/apis/apps/v1/namespaces/$SRIOV/daemonsets/operator-webhook" -X DELETE >/dev/null
}

# sriov_policy: the shipped example. Returns once it is armed.
sriov_policy() {
    kubectl apply -f "$REPO/packaging/examples/sriov-network-operator.yaml" >/dev/null
    await phase_is sriov-network-operator Up
}

scale_operator() { kubectl -n "$SRIOV" scale deployment sriov-network-operator --replicas "$1" >/dev/null; }

# network NAMESPACE NAME [FINALIZER]: a SriovNetwork with the operator's finalizer, and perhaps another.
network() {
    api "$NETWORKS/namespaces/$1/sriovnetworks" -H 'Content-Type: application/json' -d '{
        "apiVersion": "sriovnetwork.openshift.io/v1", "kind": "SriovNetwork",
        "metadata": {"name": "'"$2"'", "finalizers": ["'"$SRIOV_FINALIZER"'"'"${3:+, \"$3\"}"']}}' >/dev/null
}

# finalized_networks COUNT: that many SriovNetworks have the operator's finalizer.
finalized_networks() {
    holds "$NETWORKS/sriovnetworks" "[.items[].metadata.finalizers[]? | select(. == \"$SRIOV_FINALIZER\")] | length == $1"
}

# writes_work: admission lets a pod into the namespace default. writes_blocked: a dead webhook keeps it out.
writes_work() {
    api '/api/v1/namespaces/default/pods?dryRun=All' -H 'Content-Type: application/json' -o /dev/null \
        -d '{"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "main", "image": "none"}]}}'
}
writes_blocked() { prints 'error: 500' writes_work; }

# webhooks_open, webhooks_closed: the second wants the original policies, one of which is Ignore, and no annotation.
webhooks_are() {
    local seen='[.webhooks[].failurePolicy, (.metadata.annotations | has("lifeboat.dev/failure-policies"))]'
    holds "$WEBHOOKS/validatingwebhookconfigurations/sriov-operator-webhook-config" "$seen == $1" &&
        holds "$WEBHOOKS/mutatingwebhookconfigurations/network-resources-injector-config" "$seen == $2"
}
webhooks_open() { webhooks_are '["Ignore", "Ignore", "Ignore", true]' '["Ignore", true]'; }
webhooks_closed() { webhooks_are '["Fail", "Ignore", "Fail", false]' '["Fail", false]'; }

# policy_is NAME FILTER tests a CleanupPolicy's status; phase_is NAME PHASE.
policy_is() { json_is ".status | $2" api "/apis/lifeboat.dev/v1alpha1/cleanuppolicies/$1"; }
phase_is() { policy_is "$1" ".phase == \"$2\""; }

# policy_writes: the number of writes made as a policy's account.
policy_writes() {
    awk '/"impersonatedUser"/ && /serviceaccount:lifeboat-policies:/ && /"verb":"(patch|delete)"/ { n++ } END { print n + 0 }' \
        "$LAB_DIR/audit.log"
}
