# Catalogs and other pods. Pods are named NAMESPACE/NAME, or just NAME in the namespace olm.

# olm_up [NODE]: the CatalogSource CRD and the stand-in for OLM. It runs beside the control plane,
# or, given a node, as the Deployment olm/catalog-operator, which prefers that node.
olm_up() {
    apply -f "$REPO/tests/lab/olm/api.yaml" >/dev/null
    await api /apis/operators.coreos.com/v1alpha1/catalogsources
    await api /api/v1/namespaces/olm/serviceaccounts/default
    if [[ ${1:-} ]]; then
        sed "s/NODE/$1/" "$REPO/tests/lab/olm/deployment.yaml" | apply -f - >/dev/null
        await ready_on app=catalog-operator "$1"
    else
        mkdir -p "$LAB_DIR/olm"
        cp "$LAB_DIR/ca.crt" "$LAB_DIR/olm/"
        kubectl -n olm create token catalog-operator --duration 24h >"$LAB_DIR/olm/token"
        lab spawn olm "$LAB_DIR/shared/olm/stand-in" "https://$LAB_API:6443" "$LAB_DIR/olm"
    fi
}

# olm_down: stops the stand-in that runs beside the control plane.
olm_down() { lab stop olm; }

# prefer NODE: prints an affinity for that node. Only a taint or a cordon keeps such a pod, or its replacement, away.
prefer() {
    printf '{"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference":
        {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["%s"]}]}}]}}' "$1" | tr -d '\n'
}

# catalog NAME NODE [SPEC]: a CatalogSource in olm. Returns once its pod is Ready on that node.
# SPEC is a jq object, merged into the spec; tests/lab/olm/steps.jq lists the keys. For example:
#   '{standIn: {oldStyle: true}}'   '{updateStrategy: {}}'   '{standIn: {pod: {metadata: {finalizers: ["a/b"]}}}}'
catalog() {
    jq -n --arg name "$1" --argjson affinity "$(prefer "$2")" '{
        apiVersion: "operators.coreos.com/v1alpha1", kind: "CatalogSource", metadata: {name: $name},
        spec: ({sourceType: "grpc", image: "localhost/busybox:lab", grpcPodConfig: {affinity: $affinity}}
            * '"${3:-"{}"}"')}' |
        api /apis/operators.coreos.com/v1alpha1/namespaces/olm/catalogsources \
            -H 'Content-Type: application/json' -d @- >/dev/null
    await ready_on "olm.catalogSource=$1" "$2"
}

# create_in_olm: posts the object on its standard input to the namespace olm, and prints it as it was stored.
create_in_olm() {
    local object path
    object=$(cat)
    path=$(jq -r '"/\(if .apiVersion == "v1" then "api" else "apis" end)/\(.apiVersion)/namespaces/olm/\(.kind | ascii_downcase)s"' <<<"$object")
    api "$path" -H 'Content-Type: application/json' -d @- <<<"$object"
}

# parents_up: the kinds Rollout and DeploymentConfig.
parents_up() {
    apply -f "$REPO/tests/cluster/fixtures/parents.yaml" >/dev/null
    await api /apis/argoproj.io/v1alpha1/rollouts
    await api /apis/apps.openshift.io/v1/deploymentconfigs
}

# workload KIND NAME NODE [TEMPLATE [SPEC]]: one pod in olm with the label app=NAME. Returns once it is Ready on that node.
# fixtures/workload.jq lists the kinds. TEMPLATE is a jq object, merged into the pod template, and SPEC one for the spec.
workload() {
    local wanted parent child program=$REPO/tests/cluster/fixtures/workload.jq
    wanted=$(jq -n --arg kind "$1" --arg name "$2" --argjson affinity "$(prefer "$3")" '{kind: $kind, name: $name,
        template: ({spec: {affinity: $affinity, containers: [{name: "main", image: "localhost/busybox:lab"}]}} * '"${4:-"{}"}"'),
        spec: ('"${5:-"{}"}"')}') || return
    parent=$(jq --argjson parent null -f "$program" <<<"$wanted" | create_in_olm) || return
    child=$(jq --argjson parent "$parent" -f "$program" <<<"$wanted") || return
    [[ ! $child ]] || create_in_olm <<<"$child" >/dev/null || return
    await ready_on "app=$2" "$3"
}

# deployment NAME NODE [TEMPLATE [SPEC]]
deployment() { workload Deployment "$@"; }

# A TEMPLATE that opts in, and a SPEC for a pod that must not run twice.
export OPT_IN='{metadata: {labels: {"lifeboat.dev/failover": "true"}}}'
export RECREATE='{strategy: {type: "Recreate"}}'

# rare_image NODE: only that node gets the image $RARE_IMAGE, so a pod that uses it can start nowhere else.
export RARE_IMAGE=localhost/rare:lab
rare_image() { on "$1" ctr -n k8s.io images tag localhost/busybox:lab "$RARE_IMAGE" >/dev/null; }

# pods SELECTOR [FILTER]: the names of the pods with those labels, in any namespace, of which the jq FILTER is true.
pods() { api "/api/v1/pods?labelSelector=$1" | jq -r ".items[] | select(${2:-true}) | .metadata.name"; }

# catalog_pod NAME, update_pod NAME: the name of the catalog's pod, and of its update pod.
catalog_pod() { pods "olm.catalogSource=$1"; }
update_pod() { pods "catalogsource.operators.coreos.com/update=$1"; }

POD_READY='(.metadata.deletionTimestamp | not) and any(.status.conditions[]?; .type == "Ready" and .status == "True")'

# ready_on SELECTOR NODE, ready_off SELECTOR NODE: a pod with those labels is Ready on that node, or on another.
ready_on() { [[ $(pods "$1" ".spec.nodeName == \"$2\" and $POD_READY") ]]; }
ready_off() { [[ $(pods "$1" ".spec.nodeName != \"$2\" and $POD_READY") ]]; }

# catalog_moved NAME NODE: the catalog has a Ready pod on another node than that.
catalog_moved() { ready_off "olm.catalogSource=$1" "$2"; }

pod_path() { if [[ $1 == */* ]]; then echo "/api/v1/namespaces/${1%/*}/pods/${1#*/}"; else pod_path "olm/$1"; fi; }

# pod POD FILTER prints part of a pod; pod_is POD FILTER tests it.
pod() { api "$(pod_path "$1")" | jq -rc "$2"; }
pod_is() { holds "$(pod_path "$1")" ".kind == \"Pod\" and ($2)"; }

# untouched POD...: each still exists, and is not Terminating.
untouched() {
    local name
    (($#)) || return
    for name; do pod_is "$name" '.metadata.deletionTimestamp == null' || { echo "$name was deleted" >&2 && return 1; }; done
}

# gone POD: the API says that there is no such pod.
gone() { [[ $1 ]] && missing "$(pod_path "$1")"; }

# protected NODE POD: the controller lists the pod in that node's report.
protected() { report_is "$1" "any(.spec.protectedPods[]?; .name == \"${2#*/}\")"; }

# note_pod NAME NODE: once the pod of that workload or catalog on that node is protected, remembers it as NAME, and its UID as NAME-uid.
note_pod() {
    owned_by "$1" | jq -r --arg node "$2" 'first(.[] | select(.spec.nodeName == $node)).metadata.name' | remember "$1"
    pod "$(recall "$1")" .metadata.uid | remember "$1-uid"
    await protected "$2" "$(recall "$1")"
}

# owned_by NAME: a JSON list of the pods of that workload or catalog. It finds a catalog's pod whose label is off too.
owned_by() {
    api /api/v1/namespaces/olm/pods | jq --arg name "$1" '.items | map(select(.metadata
        | .labels.app == $name or any(.ownerReferences[]?; .kind == "CatalogSource" and .name == $name)))'
}

# released POD: it has Lifeboat's label, and the parent of its ReplicaSet or ReplicationController is its controller.
released() {
    pod_is "$1" '.metadata | .labels["lifeboat.dev/replacing"]
        and any(.ownerReferences[]?; .controller and (.kind | IN("Deployment", "DeploymentConfig", "Rollout")))'
}

# settled NAME COUNT: the workload or catalog has exactly that many pods, each Ready, owned as usual, and with no mark of ours.
settled() {
    json_is "length == $2 and all($POD_READY and (.metadata | (.ownerReferences | length == 1 and .[0].controller)
        and (.ownerReferences[0].blockOwnerDeletion or .labels[\"olm.catalogSource\"])
        and (.labels + .annotations | keys | all(. == \"lifeboat.dev/failover\" or (startswith(\"lifeboat\") | not)))))" owned_by "$1"
}

# A SPEC for `catalog`: its process ignores SIGTERM, so the pod stays Terminating for SECONDS.
stubborn() {
    echo "{standIn: {pod: {spec: {terminationGracePeriodSeconds: $1,
        containers: [{name: \"registry-server\", image: \"localhost/busybox:lab\", command: [\"sleep\", \"inf\"]}]}}}}"
}

# guarded_catalog NAME NODE [SPEC]: a catalog, once the controller protects it and its node is on the fast heartbeat.
guarded_catalog() {
    catalog "$@"
    await protected "$2" "$(catalog_pod "$1")"
    beats "$2"
}
