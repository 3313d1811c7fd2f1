#!/usr/bin/env bats
# Orderly shutdowns, and a rolling upgrade.
# seconds: 190

load helpers

setup_file() {
    cluster_up 3
    lifeboat_up
}
teardown_file() { cluster_down; }
teardown() { end_test; }

setup() {
    await_recovery
    clean_slate
}

holds_lock() { prints 'lifeboat.* shutdown .* delay' on "$1" systemd-inhibit --list --no-pager; }

@test "a rolling upgrade ends with every catalog running, no mark, and no unplanned loss" {
    local node
    for node in n1 n2 n3; do guarded_catalog "of-$node" "$node"; done
    for node in n1 n2 n3; do
        kubectl drain "$node" --timeout 240s
        node_reboot "$node"
        await_event PlannedShutdown "$node"
        await node_ready "$node"
        kubectl uncordon "$node"
        await_recovery
    done
    for node in n1 n2 n3; do await ready_off "olm.catalogSource=of-$node" none; done
    no_event NodeLost
    lacks '^lifeboat_node_losses_total.*planned="false".* [1-9]' controller_metrics
    prints '^lifeboat_node_losses_total.*planned="true".* 3' controller_metrics
}

@test "logind waits while the pods are handed over, the hooks run, and the agent lets go" {
    local name
    deployment opted-in n1 "$OPT_IN"
    guarded_catalog main n1
    for name in main opted-in; do note_pod $name n1; done
    hook n1 shutdown record 'cat >>/lab/shutdown.json'
    # logind would wait ten minutes, so the node goes off only if the agent lets go.
    printf '[Login]\nInhibitDelayMaxSec=600\n' | put n1 /run/systemd/logind.conf.d/zz-patient.conf
    on n1 systemctl restart systemd-logind lifeboat-agent
    await holds_lock n1
    await all_healthy
    logind n1 PowerOff
    await is_off n1
    await_loss n1 Shutdown
    for name in main opted-in; do
        await moved_off $name n1
        await_event Released "$(recall $name)"
        deleted_after_ready "$(recall $name)" $name
    done
    json_is '.event == "shutdown"' cat "$LAB_DIR/shared/shutdown.json"
    lab boot n1
}

@test "a shutdown that bypasses logind counts too, and so does the SIGTERM that is part of it" {
    guarded_catalog main n2
    on n2 systemctl start --no-block --job-mode=replace-irreversibly poweroff.target
    await_loss n2 Shutdown
    await moved_off main n2
    power_on n2
}

@test "the agent hears at once when systemd queues a shutdown, while it is not yet being stopped" {
    # Units stop in reverse order, so this one holds up the agent's SIGTERM.
    on n2 systemd-run -q --unit slow -p After=lifeboat-agent.service -p RemainAfterExit=yes -p TimeoutStopSec=600 \
        -p ExecStop='/bin/sh -c "until [ -e /lab/go-on ]; do sleep 0.2; done"' true
    # A running kubelet would get a stop job, and that would tell the agent too. So does its poll, a minute from now.
    on n2 systemctl stop kubelet
    await report_is n2 '.status.kubelet.lost'
    on n2 systemctl start --no-block --job-mode=replace-irreversibly poweroff.target
    await 45 report_is n2 '.status | .shuttingDown and (.agent.stopping | not)'
    touch "$LAB_DIR/shared/go-on"
    power_on n2
}

@test "the agent takes its lock again after D-Bus restarts" {
    local agent
    agent=$(on n3 systemctl show -P MainPID lifeboat-agent)
    on n3 systemctl restart dbus.service
    on n3 systemctl restart systemd-logind
    await holds_lock n3
    [[ $(on n3 systemctl show -P MainPID lifeboat-agent) == "$agent" ]]
}

@test "a node shuts down although the API is out of reach and a hook hangs" {
    guarded_catalog main n3
    hook n3 shutdown hang 'exec sleep inf'
    cut_off n3
    logind n3 PowerOff
    await is_off n3
    prints 'lifeboat-agent.service: Deactivated successfully' agent_log n3
    await moved_off main n3
}
