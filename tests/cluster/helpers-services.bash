# Services, and a client that counts its failed requests: `load helpers-services`. They need `lab services`.

# services_lab [CONTROLLER_CONFIG]: three nodes with Services and Lifeboat. n3 is kept for the clients and OLM's operator.
# Services drop a dead kubelet's pods when its node turns not Ready. That comes late here, so that a test need not race it.
services_lab() {
    LAB_NODE_GRACE=20m cluster_up 3
    lab services
    install_api
    install_admission
    parents_up
    olm_up n3
    controller_start c1 "${1:-}"
    agents_up ""
    kubectl taint node n3 clients:NoSchedule
}

# web_service NAME NODE [TEMPLATE [SPEC]]: a workload whose pod answers HTTP with its own name, behind a Service.
# KIND is Deployment unless set. With START_SECONDS set, each pod takes that long to start. POD_IMAGE may name another image.
web_service() {
    workload "${KIND:-Deployment}" "$1" "$2" '{spec: {containers: [{name: "main", image: "'"${POD_IMAGE:-localhost/busybox:lab}"'", imagePullPolicy: "Never",
        command: ["sh", "-c", "hostname >/index.html; trap exit TERM; sleep '"${START_SECONDS:-0}"'; httpd -f -p 8080 -h / & wait"],
        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}}]}} * '"${3:-"{}"}" "${4:-"{}"}"
    service "$1" "{app: \"$1\"}" 80 8080
}

# spread_service NAME [TEMPLATE]: a web_service with one pod on n1 and one on n2.
spread_service() {
    web_service "$1" n1 "{spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms:
        [{matchExpressions: [{key: \"kubernetes.io/hostname\", operator: \"In\", values: [\"n1\", \"n2\"]}]}]}},
        podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
        [{topologyKey: \"kubernetes.io/hostname\", labelSelector: {matchLabels: {app: \"$1\"}}}]}}}} * ${2:-"{}"}" '{replicas: 2}'
    await ready_on "app=$1" n2
}

# service NAME SELECTOR PORT POD_PORT
service() {
    jq -n "{metadata: {name: \"$1\"}, spec: {selector: $2, ports: [{port: $3, targetPort: $4}]}}" |
        api /api/v1/namespaces/olm/services -H 'Content-Type: application/json' -d @- >/dev/null
}

service_address() { api "/api/v1/namespaces/olm/services/$1" | jq -er .spec.clusterIP; }

# A SPEC for a catalog that OLM polls.
export POLLED='{updateStrategy: {registryPoll: {interval: "10m"}}}'

# serving_catalog NAME NODE [SPEC]: a catalog whose pod answers each line with its own name, behind a Service.
# START_SECONDS and POD_IMAGE are as for web_service.
serving_catalog() {
    local answer="while read -r _; do hostname; done"
    catalog "$1" "$2" '{standIn: {pod: {spec: {containers: [{name: "registry-server",
        image: "'"${POD_IMAGE:-localhost/busybox:lab}"'", imagePullPolicy: "Never",
        command: ["sh", "-c", "trap exit TERM; sleep '"${START_SECONDS:-0}; nc -ll -p 50051 -e sh -c '$answer'"' & wait"],
        readinessProbe: {tcpSocket: {port: 50051}, periodSeconds: 1}}]}}}} * '"${3:-"{}"}"
    service "$1" "{\"olm.catalogSource\": \"$1\"}" 50051 50051
}

# client_start NAME NODE [URL]: a client on that node asks Service NAME five times a second. Returns at the first
# answer, and counts from there.
client_start() {
    local url=${3:-http://$(service_address "$1")/}
    await on "$2" curl -sSf --noproxy '*' -m 2 "$url"
    rm -f "$LAB_DIR/shared/$1.requests"
    on "$2" systemd-run -q --unit "client-$1" /lab/client "$url" "/lab/$1.requests"
    await answered_by "$1" '.*'
}

# catalog_client_start NAME NODE: the same for a serving_catalog, through the operator that `olm_up NODE` starts.
catalog_client_start() { client_start "$1" "$2" "http://$(service_address catalog-operator)/$(service_address "$1")/$1"; }

# client_stop NAME NODE
client_stop() { on "$2" systemctl stop "client-$1"; }

# answered_by NAME POD: that pod has answered the client.
answered_by() { grep -q "^ok $2 " "$LAB_DIR/shared/$1.requests"; }

# answers_now NAME: of the requests that were sent from now on, the client's last ten have been answered.
answers_now() { await answered_since "$1" $((${EPOCHREALTIME/[.,]/} / 1000)); }
answered_since() {
    sort -k3n "$LAB_DIR/shared/$1.requests" | awk -v since="$2" '$3 >= since { n = $1 == "ok" ? n + 1 : 0 } END { exit n < 10 }'
}

# failed_requests NAME: prints how many there were.
failed_requests() { awk '/^failed/ { n++ } END { if (!NR) exit 1; print n + 0 }' "$LAB_DIR/shared/$1.requests"; }

# no_failed_request NAME: the client is still answered, and always was.
no_failed_request() { answers_now "$1" && lacks ^failed cat "$LAB_DIR/shared/$1.requests"; }

# last_failure NAME: when the last request that failed was sent, or 0. longest_gap NAME: between two answers, in ms.
last_failure() { awk '/^failed/ && $3 > last { last = $3 } END { printf "%.0f\n", last }' "$LAB_DIR/shared/$1.requests"; }
longest_gap() {
    sort -k4n "$LAB_DIR/shared/$1.requests" |
        awk '/^ok/ { if (last && $4 - last > gap) gap = $4 - last; last = $4 } END { if (!last) exit 1; print gap + 0 }'
}
