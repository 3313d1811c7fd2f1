#!/usr/bin/env bats
# Host agents: the deb on n1, the RPM on n2, and on n3 a build from a clone, which is the controller too.
# seconds: 185

load helpers
load helpers-install

build_from_clone() {
    local clone=$BATS_FILE_TMPDIR/clone
    printf '[safe]\ndirectory = *\n' >"$BATS_FILE_TMPDIR/gitconfig"
    GIT_CONFIG_GLOBAL=$BATS_FILE_TMPDIR/gitconfig git clone -q "file://$REPO" "$clone"
    cmake -S "$clone" -B "$clone/build" -G Ninja -DCMAKE_BUILD_TYPE=Debug
    cmake --build "$clone/build"
    DESTDIR=$BATS_FILE_TMPDIR/installed cmake --install "$clone/build" --prefix /usr/local >/dev/null
    rm -rf "$clone"
}

setup_file() {
    local installed=$BATS_FILE_TMPDIR/installed/usr/local
    build_from_clone
    LIFEBOAT=$installed/bin/lifeboat cluster_up 3
    package deb rpm
    kubectl apply -k "$installed/share/lifeboat/kubernetes/api"
    install_api
    install_admission
    olm_up
    controller_start
    on n1 sh -c 'dpkg -i /lab/dist/*.deb'
    # On Debian, the RPM database does not know of /bin/sh.
    on n2 rpm -i --nodeps "/lab/dist/lifeboat-$VERSION-1.$(uname -m).rpm"
    tar -C "$installed" -c . | on n3 tar -C /usr/local -x --keep-directory-symlink
    for node in $(nodes); do on "$node" systemctl enable --now lifeboat-agent; done
    await all_healthy
}
teardown_file() { cluster_down; }
teardown() { end_test; }

@test "the deb, with no configuration, passes the main job" {
    on n1 test ! -e /etc/lifeboat
    main_job n1
}

@test "so does the RPM" {
    main_job n2
}

@test "so does a clone, installed outside the checkout" {
    prints /usr/local/bin/lifeboat on n3 systemctl show -P ExecStart lifeboat-agent
    main_job n3
}

@test "a new kubelet certificate costs at most one heartbeat" {
    local before pki=/var/lib/kubelet/pki
    guarded_catalog fast n1
    before=$(failed_beats n1)
    # The extra group shows in the audit log.
    openssl req -new -key "$LAB_DIR/n2.key" -subj /CN=system:node:n1/O=system:nodes/O=rotated |
        openssl x509 -req -CA "$LAB_DIR/ca.crt" -CAkey "$LAB_DIR/ca.key" -days 1 | cat - "$LAB_DIR/n2.key" | put n1 $pki/second.pem 600
    on n1 sh -c "cd $pki && ln -s $pki/second.pem new && mv -T new kubelet-client-current.pem && rm kubelet-client-first.pem"
    await beat_with n1 '"rotated"'
    beats n1
    at_most_one_more_failed n1 "$before"
}

@test "the agent's memory is locked" {
    prints '^VmLck:\s+[1-9]' on n1 cat "/proc/$(on n1 systemctl show -P MainPID lifeboat-agent)/status"
}

@test "the kubelet does not wait for the agent, which stops before the network" {
    lacks 'kubelet|containerd|crio' on n1 systemctl show -P Before lifeboat-agent
    prints network.target on n1 systemctl show -P After lifeboat-agent
}

@test "doctor passes on a node, and gives a fix for each fault" {
    json_is '.ok and all(.checks[]; .result == "ok" or .name == "cluster")' on n1 lifeboat doctor -o json
    finding shutdown-delay ok 'allows 15s' on n1 lifeboat doctor
    printf '[Login]\nInhibitDelayMaxSec=2\n' | put n1 /run/systemd/logind.conf.d/99-other.conf
    on n1 systemctl kill -s HUP systemd-logind
    await finding shutdown-delay warning 'allows 2s' on n1 lifeboat doctor
    put n1 /run/wrong.yaml <<<'{kubeletUnit: none, kubeletProcess: none, cgroupRoot: /none, shutdownDelay: 1m,
        healthzURL: "http://127.0.0.1:1/", socket: /run/none.sock, kubeconfig: /none}'
    for name in kubelet-{unit,process,healthz} cgroups agent credentials; do
        finding "$name" failed . on n1 lifeboat doctor --config /run/wrong.yaml
    done
    finding shutdown-delay warning 1m on n1 lifeboat doctor --config /run/wrong.yaml
    finding dbus warning . on n1 env DBUS_SYSTEM_BUS_ADDRESS=unix:path=/none lifeboat doctor
    finding ebpf ok . on n1 setpriv --bounding-set -bpf,-sys_admin lifeboat doctor # by the word of the agent
    finding ebpf warning CAP_BPF on n1 setpriv --bounding-set -bpf,-sys_admin lifeboat doctor --config /run/wrong.yaml
    kubectl config view --flatten | put n1 /etc/kubernetes/admin.conf 600 # as on a control-plane node
    finding controller ok leads on n1 lifeboat doctor
    on n1 rm /etc/kubernetes/admin.conf
    kubectl delete crd/cleanuppolicies.lifeboat.dev clusterrolebinding/lifeboat-agent
    await finding crds failed cleanuppolicies on n1 lifeboat doctor
    await finding rights failed 'patch nodereports/status' on n1 lifeboat doctor
}

@test "uninstall also stops a controller that is not in the Deployment" {
    await leads c1
    lifeboat uninstall
    await stands_by c1
}

@test "removing the packages leaves no file and no process" {
    on n1 dpkg -r lifeboat
    on n2 rpm -e lifeboat
    for node in n1 n2; do
        no_agent_runs $node
        lacks . find "$LAB_DIR/$node"/upper/{etc,usr} -name '*lifeboat*' ! -type c
        on $node test ! -e /run/lifeboat
    done
}
