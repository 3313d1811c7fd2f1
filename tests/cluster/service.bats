#!/usr/bin/env bats
# Make before break, as a client sees it through a real kube-proxy.
# seconds: 330
# shellcheck disable=SC2317 # teardown calls each mend

load helpers
load helpers-endings
load helpers-services

setup_file() { services_lab 'statefulAfter: 5s'; }
teardown_file() { cluster_down; }

# A test that defines mend ends its fault there, so that the next can run even if this one fails.
mend() { :; }
teardown() {
    local status=0
    end_test || status=1
    mend && return $status
}

# mounting FOLDER...: a TEMPLATE's last step, which gives its container those folders of the node.
mounting() {
    jq -nr '$ARGS.positional | ".spec.volumes = \(map({name: ., hostPath: {path: "/\(.)"}}))
        | .spec.containers[0].volumeMounts = \(map({name: ., mountPath: "/\(.)", readOnly: (. != "lab")}))"' --args "$@"
}

# writer KIND NAME NODE: a Recreate workload whose process logs its start and its end, which is 8 s after SIGTERM.
writer() {
    local log="hostname) >>/lab/$2.log"
    workload "$@" "$OPT_IN * {spec: {containers: [{name: \"main\", image: \"localhost/busybox:lab\", command: [\"sh\", \"-c\",
        \"echo start \$($log; trap 'sleep 8; echo end \$($log; exit' TERM; sleep inf & wait\"]}]}} | $(mounting lab)" "$RECREATE"
}

# polite_service: see fixtures/polite-server, which borrows curl from its node. Its preStop hook calls the Service peer.
polite_service() {
    web_service peer n3 '{spec: {nodeName: "n3"}}'
    cp "$REPO/tests/cluster/fixtures/polite-server" "$LAB_DIR/shared/"
    create_in_olm <<<'{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "polite"}, "spec": {"holderIdentity": "old"}}'
    kubectl -n olm create role polite --verb patch --resource leases
    kubectl -n olm create rolebinding polite --role polite --serviceaccount olm:default
    web_service polite n1 "$OPT_IN | .spec.containers[0] += {command: [\"/lab/polite-server\"], lifecycle: {preStop: {exec:
        {command: [\"wget\", \"-qO\", \"/lab/signed-off\", \"http://$(service_address peer)/\"]}}}} | $(mounting lab usr lib lib64)"
}

# is_stopped NAME [NODE]: the old pod's object and processes are gone.
is_stopped() {
    await gone "$(recall "$1")"
    await no_processes "${2:-n1}" "$(recall "$1-uid")"
}

# moved_unnoticed NAME: the old pod is gone, its replacement answers, and no request has failed.
moved_unnoticed() {
    is_stopped "$@"
    await settled "$1" 1
    no_failed_request "$1"
    answered_by "$1" "$(pods "app=$1")"
}

@test "a kubelet stops under every kind of workload" {
    local name
    export START_SECONDS=10
    kubectl cordon n2 # so many pods at once would not all get the node that they prefer
    meanwhile web_service web n1 "$OPT_IN"
    meanwhile web_service refused n1 "$OPT_IN"
    KIND=Rollout meanwhile web_service rollout n1 "$OPT_IN"
    KIND=DeploymentConfig meanwhile web_service config n1 "$OPT_IN"
    KIND=ReplicaSet meanwhile web_service bare-set n1 "$OPT_IN"
    KIND=ReplicationController meanwhile web_service bare-controller n1 "$OPT_IN"
    meanwhile serving_catalog polled n1 "$POLLED"
    START_SECONDS=0 meanwhile polite_service
    meanwhile writer Deployment single n1
    meanwhile writer DeploymentConfig single-config n1
    meanwhile deployment olm-operator n1 '{}' "$RECREATE"
    all_done
    kubectl uncordon n2
    for name in web refused rollout config bare-set bare-controller polled polite single single-config olm-operator; do note_pod $name n1; done
    pods app=catalog-operator | remember operator

    dead_webhook pods UPDATE '{matchLabels: {app: refused}}'
    kubectl -n olm patch service web -p "$(pod "$(recall web)" '{spec: {selector: .metadata.labels}}')"
    for name in web rollout config bare-set bare-controller; do meanwhile client_start $name n3; done
    meanwhile catalog_client_start polled n3
    all_done
    await on n3 curl -sSf --noproxy '*' -m 2 "http://$(service_address polite)/"
    on n3 systemd-run -q curl -sN --noproxy '*' -o /lab/long-answer "http://$(service_address polite)/cgi-bin/long"
    await grep -q begun "$LAB_DIR/shared/long-answer"

    on n1 systemctl stop kubelet
    await_loss n1 KubeletStopped
}

@test "a Deployment's pod serves until its replacement is Ready, even through a Service that selects on its hash" {
    moved_unnoticed web
    await_event Released "$(recall web)"
    await_event ReplacementReady "" "replaces $(recall web)"
}

@test "so does a Rollout's, and a DeploymentConfig's" {
    local name
    for name in rollout config; do
        moved_unnoticed $name
        await_event Released "$(recall $name)"
        client_stop $name n3
    done
}

@test "so does a bare ReplicaSet's, and a bare ReplicationController's" {
    local name
    for name in bare-set bare-controller; do
        moved_unnoticed $name
        client_stop $name n3
    done
}

# stopped_after_ready NAME SELECTOR: the old pod got its signal only once the new one was Ready.
stopped_after_ready() {
    local signalled ready
    signalled=$(on n1 lifeboat why "olm/$(recall "$1")" -o json | jq -er 'first(.timeline[] | select(.what | test("SIGTERM"))).time')
    ready=$(pod "$(pods "$2")" '.status.conditions[] | select(.type == "Ready" and .status == "True").lastTransitionTime')
    [[ $ready && ${signalled:0:19} > ${ready:0:19} ]]
}

@test "a catalog's old process answers the operator until its replacement is Ready, and the operator is left alone" {
    is_stopped polled
    await settled polled 1
    await answered_by polled "$(catalog_pod polled)"
    stopped_after_ready polled olm.catalogSource=polled
    answers_now polled
    (($(failed_requests polled) <= 1)) # the one that finds the connection closed
    untouched "$(recall operator)"
}

@test "a pod that admission will not let us hand over is deleted, an Event says so, and its process waits too" {
    await_event ReleaseRefused "$(recall refused)" dead.example.com
    is_stopped refused
    stopped_after_ready refused app=refused
    kubectl delete validatingwebhookconfiguration dead-pods-update
}

@test "a preStop hook reaches another pod, and a request in flight is answered" {
    is_stopped polite
    [[ $(<"$LAB_DIR/shared/signed-off") == "$(pods app=peer)" ]]
    await grep -q finished "$LAB_DIR/shared/long-answer"
}

@test "an operator's token works to the end of its shutdown, so it can give up its Lease" {
    is_stopped polite
    holds /apis/coordination.k8s.io/v1/namespaces/olm/leases/polite '.spec.holderIdentity == null'
}

@test "a Recreate pod's process has ended before the next one starts, under a Deployment and a DeploymentConfig" {
    local name
    for name in single single-config; do
        is_stopped $name
        await settled $name 1
        await prints "^start $(pods app=$name)$" cat "$LAB_DIR/shared/$name.log"
        diff "$LAB_DIR/shared/$name.log" <(printf '%s %s\n' start "$(recall $name)" end "$(recall $name)" start "$(pods app=$name)")
        no_event Released "$(recall $name)"
    done
}

@test "the rest of OLM is protected as the catalog operator is" {
    await ready_off app=olm-operator n1
    await_event ForceDeleted "$(recall olm-operator)" 'pod of OLM'
}

# fresh_web NODE: the Service web, with a new client, from one pod on that node.
fresh_web() {
    client_stop web n3
    await_recovery
    await ready_on app=web "$1"
    note_pod web "$1"
    client_start web n3
}

@test "no request fails under a hung kubelet" {
    mend() { on n2 systemctl kill -s CONT kubelet; }
    client_stop polled n3
    kubectl -n olm delete catalogsource/polled deployment/{refused,polite,peer,single,olm-operator} rollout/rollout \
        deploymentconfig/{config,single-config} replicaset/{rollout-1,bare-set} replicationcontroller/{config-1,single-config-1,bare-controller} \
        --ignore-not-found # the garbage collector may or may not know the new kinds yet
    on n1 systemctl start kubelet
    fresh_web n2
    on n2 systemctl kill -s STOP kubelet
    await_loss n2 KubeletHung
    moved_unnoticed web n2
}

@test "no request fails under a kubelet that keeps crashing" {
    mend() { on n1 sh -c 'rm -r /run/systemd/system/kubelet.service.d; systemctl daemon-reload; systemctl restart kubelet'; }
    agent_install n1 'crashedAfter: 15s'
    fresh_web n1
    printf '[Service]\nRestartSec=3\nExecStart=\nExecStart=/bin/false\n' | put n1 /run/systemd/system/kubelet.service.d/crash.conf
    on n1 systemctl daemon-reload
    on n1 systemctl kill -s KILL kubelet
    await_loss n1 KubeletCrashing
    moved_unnoticed web
}

@test "the controller may create a pod only as a dry run" {
    create() { kubectl --as system:serviceaccount:lifeboat:lifeboat-controller -n olm run real --image localhost/busybox:lab "$@"; }
    create --dry-run=server
    prints 'only as a dry run' create
}

# all_that_is_said NODE: Events, and the node's last incident.
all_that_is_said() {
    api /api/v1/events | jq -r '.items[] | "\(.involvedObject.name) \(.message)"'
    lifeboat incidents "$(lifeboat incidents --node "$1" -o json | jq -r '.incidents[-1].name')"
}

@test "no request fails when a node is cut off from the control plane, but not from its clients" {
    fresh_web n2
    writer Deployment unproven n2
    note_pod unproven n2
    beats n2
    cut_from_control_plane n2
    await_loss n2 NodeSilent
    await gone "$(recall web)"
    await settled web 1
    no_failed_request web
    client_stop web n3
}

@test "a Recreate pod there is replaced, and Lifeboat says that it may still run" {
    mend() { reconnect_control_plane n2; }
    await gone "$(recall unproven)"
    await settled unproven 1
    has_processes n2 "$(recall unproven-uid)"
    await prints "$(recall unproven).* may still (run|be running)" all_that_is_said n2
    kubectl -n olm delete deployment unproven
}

@test "when a machine is reclaimed and its Node deleted, Lifeboat moves its pods, and OLM gets answers again" {
    local name
    await_recovery
    serving_catalog spot n1 "$POLLED"
    for name in web spot; do note_pod $name n1; done
    catalog_client_start spot n3
    lab poweroff n1
    api /api/v1/nodes/n1 -X DELETE >/dev/null
    await_loss n1 NodeDeleted
    for name in web spot; do
        await gone "$(recall $name)"
        await settled $name 1
        prints "^$(recall $name)$" deleted_pods # and not Kubernetes, a minute later
    done
    await answered_by spot "$(catalog_pod spot)"
}
