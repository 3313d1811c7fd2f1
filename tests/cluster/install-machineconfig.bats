#!/usr/bin/env bats
# The MachineConfig's files and units on a Debian node, with real podman. The test writes them, in place of
# OpenShift's Machine Config Operator. Then the checks of what else is shipped.
# seconds: 200

load helpers
load helpers-install

apply_machineconfig() { # NODE
    local config path mode data name
    config=$(as_json "$DIST/machineconfig.yaml" | jq 'select(.metadata.name == "99-worker-lifeboat").spec.config')
    while read -r path mode data; do
        base64 -d <<<"${data#*,}" | put "$1" "$path" "$(printf %o "$mode")"
    done < <(jq -r '.storage.files[] | "\(.path) \(.mode) \(.contents.source)"' <<<"$config")
    for name in $(jq -r '.systemd.units[] | select(.enabled).name' <<<"$config"); do
        jq -r --arg name "$name" '.systemd.units[] | select(.name == $name).contents' <<<"$config" | put "$1" "/etc/systemd/system/$name"
        on "$1" systemctl -q enable "$name"
    done
}

setup_file() {
    cluster_up 3
    package image machineconfig
    install_api
    install_admission
    olm_up
    controller_start
    agent_install n2
    agent_install n3
    on n1 sh -c 'rm /usr/lib/*/libev.so* /usr/lib/*/libcjson.so* /usr/lib/*/libbpf.so* && ldconfig'
    # The node's root is an overlay already, and cannot hold another.
    printf '[storage]\ndriver = "vfs"\ngraphroot = "/var/lib/containers/storage"\nrunroot = "/run/containers/storage"\n' |
        put n1 /etc/containers/storage.conf
    apply_machineconfig n1
}
teardown_file() { cluster_down; }
teardown() {
    [[ ${BATS_TEST_COMPLETED:-} ]] || on n1 journalctl -n 20 -u lifeboat-fetch || true
    dump_on_failure
}

power_cycle() {
    lab poweroff n1
    lab boot n1
}
booted() { on n1 systemctl is-active multi-user.target && [[ -z $(on n1 systemctl list-jobs --no-legend) ]]; }

@test "a node boots with no kubeconfig, no image and no API" {
    prints 'error while loading shared libraries' on n1 /lab/lifeboat --version
    # Without its kubeconfig a kubelet exits, unless it is told to do without.
    on n1 sh -c 'mv /etc/kubernetes/kubelet.conf /root/ && cp /etc/systemd/system/kubelet.service /root/ &&
        sed -i "s, --kubeconfig [^ ]*, --anonymous-auth --authentication-token-webhook=false --authorization-mode AlwaysAllow," \
            /etc/systemd/system/kubelet.service'
    cut_off n1
    power_cycle
    await booted
    on n1 systemctl is-active kubelet
    await prints 'Failed with result' on n1 journalctl -b -u lifeboat-fetch
    prints '^inactive' on n1 systemctl is-active lifeboat-agent
}

@test "the payload arrives with neither the kubelet nor the runtime, and the agent waits for a kubeconfig" {
    on n1 systemctl stop kubelet containerd
    on n1 podman load -i "/lab/dist/lifeboat-$VERSION.oci.tar"
    await prints 'waiting for a kubeconfig' agent_log n1
    agent_is n1 '.sensor == "ebpf"'
    on n1 cat "/proc/$(on n1 systemctl show -P MainPID lifeboat-agent)/maps" >"$BATS_TEST_TMPDIR/maps"
    grep -q /opt/lifeboat/lib/libc.so "$BATS_TEST_TMPDIR/maps"
    not grep /usr/lib "$BATS_TEST_TMPDIR/maps"
    await on n1 test -e /opt/lifeboat/image
}

@test "the next boot needs no image, and the main job passes" {
    on n1 podman rmi "localhost/lifeboat:$VERSION"
    on n1 sh -c 'mv /root/kubelet.conf /etc/kubernetes/ && mv /root/kubelet.service /etc/systemd/system/'
    reconnect n1
    power_cycle
    await booted
    await_recovery
    await node_ready n1
    kubectl -n default delete events --all >/dev/null
    main_job n1
    on n1 lifeboat doctor
}

@test "promtool tests each alert, and each has a runbook entry and real metrics" {
    local name
    cd "$BATS_TEST_TMPDIR"
    as_json "$REPO/packaging/kubernetes/components/monitoring/rules.yaml" | jq .spec >rules.json
    cp "$REPO/tests/packaging/alerts.yaml" .
    promtool check rules rules.json
    promtool test rules alerts.yaml
    for name in $(jq -r '.groups[].rules[].alert' rules.json); do
        grep -q "alertname: $name$" alerts.yaml
        grep -qx "### $name" "$REPO/docs/monitoring.md"
    done
    grep -aoE 'lifeboat_[a-z_]+' "$LAB_DIR/shared/lifeboat" | sort -u >known
    diff /dev/null <(grep -ohE 'lifeboat_[a-z_]+' rules.json "$REPO/docs/monitoring.md" | grep -vxFf known)
}

@test "the code needs nothing newer than RHEL 9's libraries" {
    "$REPO/packaging/check-rhel9" "$LAB_DIR/shared/lifeboat"
    echo 'CURLOPT_CAINFO_BLOB' >"$BATS_TEST_TMPDIR/a.c"
    echo 'curl_url_strerror' >"$BATS_TEST_TMPDIR/b.c"
    prints 'CURLOPT_CAINFO_BLOB is newer' "$REPO/packaging/check-rhel9" "$LAB_DIR/shared/lifeboat" "$BATS_TEST_TMPDIR/a.c"
    prints 'curl_url_strerror' "$REPO/packaging/check-rhel9" "$LAB_DIR/shared/lifeboat" "$BATS_TEST_TMPDIR/b.c"
}

@test "the man pages are valid, and the shells complete" {
    cd "$REPO/build/manual"
    mandoc -T lint -W error ./*.1
    prints 'lifeboat uninstall --dry-run' mandoc -T ascii lifeboat-uninstall.1
    # shellcheck disable=SC2016
    prints '^--dry-run$' bash -c 'source lifeboat.bash; COMP_WORDS=(lifeboat uninstall --d) COMP_CWORD=2; _lifeboat; echo "${COMPREPLY[*]}"'
    prints '^doctor' env HOME="$BATS_TEST_TMPDIR" fish -N -c 'source lifeboat.fish; complete -C "lifeboat doc"'
    # zsh completes only on a terminal, so this looks at what the script hands to _arguments.
    prints '^--dry-run\[' zsh -fc '_arguments() { print -l -- "$@"; }; words=(lifeboat uninstall -); CURRENT=3; source ./_lifeboat'
}
