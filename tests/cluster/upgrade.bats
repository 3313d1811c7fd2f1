#!/usr/bin/env bats
# From the release 42b15f3 to this one, and back. n1 and n2 have agent pods and the controllers, and n3 has a host agent.
# seconds: 350

load helpers
load helpers-endings
load helpers-install

OLD=0.1.0

# manifests FROM NAME: $LAB_DIR/NAME gets that tree's manifests, with agent pods only on n1 and n2.
manifests() {
    cp -r "$1/packaging/kubernetes" "$LAB_DIR/$2"
    sed -i 's|nodeSelector: {kubernetes.io/os: linux}|nodeSelector: {pods: "yes"}|' "$LAB_DIR/$2"/{agent/daemonset,controller/deployment}.yaml
}

# host_agent TREE: installs that tree's binary and unit on n3, and restarts the agent, as its package would.
host_agent() {
    put n3 /usr/bin/lifeboat.new 755 <"$1/build/lifeboat"
    put n3 /usr/lib/systemd/system/lifeboat-agent.service <"$1/systemd/lifeboat-agent.service"
    on n3 sh -c 'mv /usr/bin/lifeboat.new /usr/bin/lifeboat; systemctl daemon-reload; systemctl restart lifeboat-agent'
}

setup_file() {
    RELEASE=$("$BATS_TEST_DIRNAME/build-release" 42b15f3)
    export RELEASE
    cluster_up 3
    load_image
    for node in n1 n2; do on $node ctr -n k8s.io images import - <"$RELEASE/build/dist/lifeboat-$OLD.oci.tar"; done
    kubectl label node n1 n2 pods=yes
    manifests "$RELEASE" old
    manifests "$REPO" packaging
    kubectl apply -k "$LAB_DIR/old"
    host_agent "$RELEASE"
    olm_up
    await rolled_out
    await all_healthy
}
teardown_file() { cluster_down; }
teardown() { end_test; }

# versions N1 N2 N3: `lifeboat nodes` has those for the agents.
versions() { json_is "[.nodes[].agent.version | sub(\"[+].*\"; \"\")] == [\"$1\", \"$2\", \"$3\"]" lifeboat nodes -o json; }
terms() { grep -c TERM "$LAB_DIR/shared/signals"; }

@test "the old release has a policy, an open webhook and a stop under way" {
    opener_account
    guarded_webhook hooked n1
    kubectl -n olm scale deployment hooked --replicas 0
    await fails hooked Ignore
    for node in n1 n2; do guarded_catalog "on-$node" $node; done
    guarded_catalog slow n3 '{standIn: {pod: {spec: {terminationGracePeriodSeconds: 90, volumes: [{name: "lab", hostPath: {path: "/lab"}}],
        containers: [{name: "registry-server", image: "localhost/busybox:lab", volumeMounts: [{name: "lab", mountPath: "/lab"}],
            command: ["sh", "-c", "trap \"echo TERM >>/lab/signals\" TERM; while :; do sleep 1 & wait; done"]}]}}}}'
    pod "$(catalog_pod slow)" .metadata.uid | remember uid
    on n3 systemctl stop kubelet
    await report_is n3 '.status.stops[0].state == "Stopping"'
    await terms
    await catalog_moved slow n3
    deleted_pods | remember deleted
    versions $OLD $OLD $OLD
}

@test "the upgrade carries the stop on, with no second signal" {
    kubectl apply -k "$LAB_DIR/packaging"
    host_agent "$REPO"
    await agent_is n3 ".stops[0].state == \"Stopping\" and (.version | startswith(\"$VERSION\"))"
    has_processes n3 "$(recall uid)"
    await rolled_out
    await no_processes n3 "$(recall uid)"
    await report_is n3 '.status.stops[0].state == "Stopped"'
    [[ $(terms) == 1 ]]
}

@test "it moves no pod, keeps the loss, and closes the webhook when its workload is back" {
    await versions "$VERSION" "$VERSION" "$VERSION"
    [[ $(deleted_pods) == "$(recall deleted)" ]]
    tainted n3
    unmarked n1
    unmarked n2
    fails hooked Ignore
    kubectl -n olm scale deployment hooked --replicas 1
    await fails hooked Fail
    on n3 systemctl start kubelet
    await_recovery
    kubectl -n olm delete catalogsources --all
}

@test "the new controller fails over with an old agent, which nodes and doctor show" {
    host_agent "$RELEASE"
    await versions "$VERSION" "$VERSION" $OLD
    prints "^n3 .* $OLD\$" lifeboat nodes
    await finding versions warning "$OLD on 1" lifeboat doctor
    main_job n3
}

@test "after a rollback, the old controller fails over with a new agent, and with an old one" {
    host_agent "$REPO"
    kubectl apply -k "$LAB_DIR/old"
    await rolled_out
    await versions $OLD $OLD "$VERSION"
    main_job n3
    main_job n2
    kubectl -n olm scale deployment hooked --replicas 0
    await fails hooked Ignore
}
