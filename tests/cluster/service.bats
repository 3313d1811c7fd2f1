#!/usr/bin/env bats
# Make before break, as a client sees it through a real kube-proxy.
# seconds: 330

load helpers
load helpers-endings
load helpers-services

setup_file() {
    cluster_up 3
    lab services
    install_api
    install_admission
    olm_up n3
    controller_start
    agents_up ""
    kubectl taint node n3 clients:NoSchedule # it keeps the clients and the operator
}
teardown_file() { cluster_down; }
teardown() { end_test; }

# on_n1 NAME: remembers the pod of that Deployment or catalog, and its UID, once it is protected.
on_n1() {
    { pods "app=$1" && catalog_pod "$1"; } | remember "$1"
    pod "$(recall "$1")" .metadata.uid | remember "$1-uid"
    await protected n1 "$(recall "$1")"
}

is_stopped() { await no_processes n1 "$(recall "$1-uid")"; }

@test "a stopped kubelet's pod serves until its replacement is Ready, and no request fails" {
    local name
    START_SECONDS=10 meanwhile web_service web n1 "$OPT_IN"
    START_SECONDS=10 meanwhile serving_catalog polled n1 "$POLLED"
    START_SECONDS=10 meanwhile web_service refused n1 "$OPT_IN"
    START_SECONDS=10 meanwhile web_service single n1 "$OPT_IN" '{strategy: {type: "Recreate"}}'
    meanwhile deployment olm-operator n1 '{}' '{strategy: {type: "Recreate"}}'
    all_done
    dead_webhook pods UPDATE '{matchLabels: {app: refused}}'
    for name in web polled refused single olm-operator; do on_n1 $name; done
    pods app=catalog-operator | remember operator
    client_start web n3
    catalog_client_start polled n3

    on n1 systemctl stop kubelet
    await_event Released "$(recall web)"
    await gone "$(recall web)"
    is_stopped web
    no_failed_request web
    answered_by web "$(pods app=web)"
    settled web 1
    await_event ReplacementReady "" "replaces $(recall web)"
}

# stopped_after_ready NAME SELECTOR: the old pod got its signal only once the new one was Ready.
stopped_after_ready() {
    local signalled ready
    signalled=$(on n1 lifeboat why "olm/$(recall "$1")" -o json | jq -er 'first(.timeline[] | select(.what | test("SIGTERM"))).time')
    ready=$(pod "$(pods "$2")" '.status.conditions[] | select(.type == "Ready" and .status == "True").lastTransitionTime')
    [[ $ready && ${signalled:0:19} > ${ready:0:19} ]]
}

@test "a catalog's old process answers the operator until its replacement is Ready, and the operator is left alone" {
    await answered_by polled "$(catalog_pod polled)"
    is_stopped polled
    stopped_after_ready polled olm.catalogSource=polled
    answers_now polled
    (($(failed_requests polled) <= 1)) # the one that finds the connection closed
    untouched "$(recall operator)"
}

@test "a pod that admission will not let us release is deleted, an Event says so, and its process waits too" {
    await_event ReleaseRefused "$(recall refused)" dead.example.com
    is_stopped refused
    stopped_after_ready refused app=refused
    kubectl delete validatingwebhookconfiguration dead-pods-update
}

@test "a pod that must not run twice is never released, and is stopped without waiting" {
    is_stopped single
    await ready_off app=single n1
    no_event Released "$(recall single)"
    await_event ForceDeleted "$(recall single)" 'no start is pending$'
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
    await protected "$1" "$(pods app=web)"
    pods app=web | remember web
    client_start web n3
}

@test "no request fails under a hung kubelet" {
    client_stop polled n3
    kubectl -n olm delete deployment refused single olm-operator
    kubectl -n olm delete catalogsource polled
    on n1 systemctl start kubelet
    fresh_web n2
    on n2 systemctl kill -s STOP kubelet
    await_loss n2 KubeletHung
    await_event Stopped "$(recall web)"
    no_failed_request web
    on n2 systemctl kill -s CONT kubelet
}

@test "no request fails under a kubelet that keeps crashing" {
    # Kubernetes gives up on the node 40 s after the crash at the earliest, which a busy machine could come close to.
    agent_install n1 'crashedAfter: 15s'
    fresh_web n1
    printf '[Service]\nRestartSec=3\nExecStart=\nExecStart=/bin/false\n' | put n1 /run/systemd/system/kubelet.service.d/crash.conf
    on n1 systemctl daemon-reload
    on n1 systemctl kill -s KILL kubelet
    await_loss n1 KubeletCrashing
    await_event Stopped "$(recall web)"
    no_failed_request web
    on n1 sh -c 'rm -r /run/systemd/system/kubelet.service.d; systemctl daemon-reload; systemctl restart kubelet'
    await_recovery
    await settled web 1
}

@test "the controller may create a pod only as a dry run" {
    create() { kubectl --as system:serviceaccount:lifeboat:lifeboat-controller -n olm run real --image localhost/busybox:lab "$@"; }
    create --dry-run=server
    prints 'only as a dry run' create
}
