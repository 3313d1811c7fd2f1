#!/usr/bin/env bats
# seconds: 200
# Both daemons against a fake API server that misbehaves in ways that the real one cannot be made to.

load helpers
load ../fake/fake

setup_file() {
    export FAKE=$BATS_FILE_TMPDIR
    fake_up 3 1 1
    fake_daemon controller 'markCatalogPods: false'
    fake_daemon agent "$(printf '%s\n' 'nodeName: n1' 'ebpf: false' 'shutdownDelay: 0s' 'kubeletProcess: none' 'kubeletUnit: lifeboat-test-none' \
        "healthzURL: http://127.0.0.1:$(free_port)/healthz" "socket: $FAKE/agent.sock" "hooksDir: $FAKE/hooks")"
    await recovered
}
teardown_file() { fake_down; }
teardown() { [[ $BATS_TEST_COMPLETED ]] || tail -n 30 "$FAKE"/*.log; }

recovered() {
    daemon_get agent /readyz && daemon_get controller /readyz &&
        prints '^lifeboat_controller_leader 1' daemon_get controller /metrics &&
        prints '^lifeboat_nodes\{healthy="true"\} 3' daemon_get controller /metrics
}

fault() {
    echo "$1" >"$FAKE/fault"
    : >"$FAKE/requests"
    kill -USR1 "$(pid_of api)"
    await grep -q ^FAULT "$FAKE/requests"
}

said() { tail -c +"$2" "$FAKE/$1.log" | grep -qE -- "$3"; }

# survives FAULT PATTERN [DAEMON...]: they log PATTERN, do not spin, touch no node or pod, and recover.
# shellcheck disable=SC2086
survives() {
    local daemon daemons=${3:-agent controller} began=$SECONDS
    local -A from
    sleep 2 # a connection counts as sound again only once it has lasted
    for daemon in $daemons; do from[$daemon]=$(($(stat -c %s "$FAKE/$daemon.log") + 1)); done
    fault "$1"
    for daemon in $daemons; do await said "$daemon" "${from[$daemon]}" "$2"; done
    sleep 3
    # There are about 20 watches, each of which backs off. A busy loop makes thousands of requests a second.
    (($(wc -l <"$FAKE/requests") < 40 * (SECONDS - began)))
    not grep -E '^(PATCH nodes|DELETE)' "$FAKE/requests"
    fault none
    await recovered
    not grep -E '^(PATCH nodes|DELETE)' "$FAKE/requests"
    prints 'protected_pods\{kind="Catalog"\} 1' daemon_get controller /metrics
}

@test "a storm of 500" { survives 500 'etcd is unwell \(HTTP 500\)'; }
@test "a storm of 429" { survives 429 'too many requests \(HTTP 429\)'; }
@test "a storm of 410" { survives 410 'too old resource version \(HTTP 410\)'; }
@test "replies that are cut off" { survives cut 'transfer closed with'; }
@test "an oversized watch event" { survives oversized 'over the limit of 4 MiB'; }
@test "an oversized reply" { survives oversized-list 'over the limit of 32 MiB' controller; }
@test "a proxy's page with status 200" { survives html 'Please sign in'; }
@test "a proxy's page with status 404" { survives html-404 'HTTP 404: <html>No such page'; }
@test "JSON that is no list" { survives empty 'is not a list|not whole JSON'; }
@test "a wrong certificate" { survives certificate 'SSL certificate problem'; }

@test "watches that stall make every node look silent, and nothing is done about it" {
    fault stall
    await said controller 1 'FailoverHeld|LossNotConfirmed'
    not grep -E '^(PATCH nodes|DELETE)' "$FAKE/requests"
    fault none
    await recovered
    not grep -E '^(PATCH nodes|DELETE)' "$FAKE/requests"
}

@test "a watch that is split at every byte loses nothing" {
    fault split
    await recovered
    stays 16 recovered
    not said controller 1 'no watch event: .*(MODIFIED|metadata)'
}

fake_api() { curl -sSf --noproxy '*' --cacert "$FAKE/good.crt" "https://127.0.0.1:$(cat "$FAKE/port")$1" "${@:2}" >/dev/null; }

@test "a workload that came back behind a stalled watch is not cleaned up the moment that it goes again" {
    local deployments=/apis/apps/v1/namespaces/demo/deployments
    fault none
    await recovered
    fake_api /api/v1/namespaces/demo/secrets -d '{"metadata": {"name": "lock", "namespace": "demo"}}'
    fake_api /apis/lifeboat.dev/v1alpha1/cleanuppolicies -d '{"metadata": {"name": "policy", "generation": 1},
        "spec": {"workload": {"kind": "Deployment", "namespace": "demo", "name": "operator"}, "serviceAccountName": "cleaner",
            "after": "20s", "onceDeleted": [{"delete": {"apiVersion": "v1", "kind": "Secret", "namespace": "demo", "name": "lock"}}]},
        "status": {"armedFor": "Deployment demo/operator"}}'
    await grep -q '^PATCH cleanuppolicies' "$FAKE/requests"
    fault stall
    await grep -q '^GET deployments' "$FAKE/requests"
    fake_api $deployments -d '{"metadata": {"name": "operator", "namespace": "demo"}, "spec": {"selector": {"matchLabels": {"app": "operator"}}}}'
    await said controller 1 'a fresh read found that the workload exists'
    fake_api $deployments/operator -X DELETE
    stays 5 not grep '^DELETE secrets' "$FAKE/requests"
}
