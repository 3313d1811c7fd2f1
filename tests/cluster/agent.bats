#!/usr/bin/env bats
# The agent on its node: hooks, SIGTERM and credentials.
# seconds: 85

load helpers

setup_file() {
    cluster_up 2
    lifeboat_up
}
teardown_file() { cluster_down; }
teardown() { end_test; }

stopped_cleanly() { [[ $(on "$1" systemctl show -P ExecMainStatus -P Result lifeboat-agent | sort | xargs) == "0 success" ]]; }

@test "a plain stop runs the agent-stop hooks, tells the controller, exits 0 and moves nothing" {
    guarded_catalog main n1
    hook n1 agent-stop record 'cat >/lab/agent-stop.json'
    on n1 systemctl stop lifeboat-agent
    stopped_cleanly n1
    json_is '.event == "agent-stop"' cat "$LAB_DIR/shared/agent-stop.json"
    report_is n1 '.status | .agent.stopping and (.shuttingDown | not) and any(.hooks[]; .event == "agent-stop" and .ok)'
    run on n1 lifeboat status
    ((status == 3))
    await prints 'n1 +Healthy .*stopped' lifeboat nodes
    stays 16 never_tainted
    nothing_deleted
    on n1 systemctl start lifeboat-agent
}

@test "the agent exits 0 and starts again while the API is out of reach" {
    cut_off n2
    on n2 systemctl stop lifeboat-agent
    stopped_cleanly n2
    on n2 systemctl start lifeboat-agent
    await agent_is n2 '.kubelet.state == "Healthy" and (.api.problem | length > 0)'
}

@test "hooks run without the API, in name order, with a timeout, and only if they are root's alone" {
    agent_install n2 'hookTimeout: 2s'
    hook n2 kubelet-lost 10-first 'cat >/lab/lost.json; echo first >>/lab/order'
    hook n2 kubelet-lost 20-hangs 'echo hangs >>/lab/order; exec sleep inf'
    hook n2 kubelet-lost 30-writable 'echo writable >>/lab/order'
    hook n2 kubelet-lost 40-foreign 'echo foreign >>/lab/order'
    hook n2 kubelet-lost '50-odd name; true' 'echo odd >>/lab/order; exit 7'
    echo 'echo needs-a-shell >>/lab/order' | put n2 /etc/lifeboat/hooks.d/kubelet-lost/60-no-interpreter 755
    hook n2 kubelet-back 10-back 'echo back >>/lab/order'
    on n2 chmod o+w /etc/lifeboat/hooks.d/kubelet-lost/30-writable
    on n2 chown nobody /etc/lifeboat/hooks.d/kubelet-lost/40-foreign
    await agent_is n2 '.kubelet.state == "Healthy"'

    on n2 systemctl stop kubelet
    await prints 60-no-interpreter on n2 lifeboat events
    json_is '.event == "kubelet-lost"' cat "$LAB_DIR/shared/lost.json"
    for result in '20-hangs.*(timed out|timeout|killed)' '30-writable.*refused' '40-foreign.*refused' '50-odd.*7'; do
        prints "$result" on n2 lifeboat events
        await prints "$result" agent_log n2
    done

    reconnect n2
    await prints 'kubelet-lost +20-hangs' lifeboat nodes n2
    on n2 systemctl start kubelet
    await grep -q back "$LAB_DIR/shared/order"
    [[ $(xargs <"$LAB_DIR/shared/order") == "first hangs odd back" ]]
    await_recovery
}

@test "on a first boot the agent is ready before the kubeconfig exists, and then finds it" {
    on n1 systemctl stop lifeboat-agent
    on n1 mv /etc/kubernetes/kubelet.conf /root/
    on n1 systemctl start lifeboat-agent
    await agent_is n1 '.api.problem | test("kubeconfig")'
    report_is n1 .status.agent.stopping
    on n1 mv /root/kubelet.conf /etc/kubernetes/
    await all_healthy
}

@test "the agent follows a rotation of the kubelet's certificate" {
    local pki=$LAB_DIR/n1/kubelet/pki
    # The new certificate has one more group, by which the audit log tells it from the old.
    openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "$pki/next.pem" \
        -subj /CN=system:node:n1/O=system:nodes/O=rotated |
        openssl x509 -req -CA "$LAB_DIR/ca.crt" -CAkey "$LAB_DIR/ca.key" -days 1 -out "$pki/next.crt"
    cat "$pki/next.crt" >>"$pki/next.pem"
    ln -sfn next.pem "$pki/kubelet-client-current.pem"
    await grep -q '/nodereports/n1/status.*"rotated"' "$LAB_DIR/audit.log"
}

@test "the agent finds the kubeconfig where RHCOS keeps it" {
    on n1 systemctl stop lifeboat-agent
    on n1 mv /etc/kubernetes/kubelet.conf /var/lib/kubelet/kubeconfig
    on n1 cp /var/lib/kubelet/config.yaml /etc/kubernetes/kubelet.conf
    report_is n1 .status.agent.stopping
    on n1 systemctl start lifeboat-agent
    await all_healthy
}

@test "eBPF tells an OOM kill" {
    kubelet_out_of_memory n1
    await report_is n1 '.status.kubelet.lastExit | .oomKilled and .signal == "SIGKILL"'
}
