"""A node is lost while the cluster itself is unwell. It is handled, or a hold says why not."""
import json
import re

import objects
from node import Node
from waiting import slow, stays, until
from world import Daemon


def until_protected(world, node="n0"):
    until(lambda: world.report(node)["spec"]["protectedPods"])


@slow
def test_a_loss_is_handled_with_every_reply_2_s_late(world):
    world.start_leader()
    until_protected(world)
    world.api.fault("late 2.1")
    world.api.stop_kubelet("n0")
    world.until_moved(seconds=240)
    assert world.controller.metric("lifeboat_controller_api_lag_seconds") >= 2


@slow
def test_30_losses_are_handled_with_replies_450_ms_late(world):
    world.start_api(nodes=62, catalogs=30)
    world.start_leader()
    until_protected(world, "n29")
    world.api.fault("late 0.45")
    for i in range(30):
        world.api.stop_kubelet(f"n{i}")
    for i in range(30):
        world.until_moved(f"catalog-{i}", seconds=240)


@slow
def test_a_loss_is_handled_after_a_restore_of_etcd(world):
    world.start_leader()
    until_protected(world)
    world.api.fault("backup")
    for count in range(2, 6):  # each raises the report's generation
        pod = objects.catalog_pod("catalog-0", "n0")
        pod["metadata"]["name"] = f"later-{count}"
        world.api.put("pods", pod)
        until(lambda: len(world.report()["spec"]["protectedPods"]) == count)
    for i in range(500):
        world.api.put("secrets", {"metadata": {"name": "churn"}})
    world.api.fault("restore")
    world.api.stop_kubelet("n0")
    world.until_moved()
    assert [order["name"] for order in world.report()["spec"]["stopOrders"]] == ["catalog-0"]
    until(lambda: world.controller.metric('lifeboat_protected_pods{kind="Catalog"}') == 1)


def is_held_for_refusal(world, kind, method, reason):
    world.start_leader()
    until_protected(world)
    world.api.fault(f"refuse {kind} {method}")
    world.api.stop_kubelet("n0")
    why = f"could not .* yet: .*{kind} is forbidden"
    until(lambda: re.search(why, world.run("nodes", "n0").stdout) and "Stalled" in world.run("nodes").stdout)
    until(lambda: re.search(why, world.api.messages(reason)))
    assert re.search(why, world.controller.log())
    assert world.controller.metric('lifeboat_failover_held{node="n0",reason="Stalled"}') == 1
    world.api.fault("none")
    world.until_moved()
    until(lambda: "Stalled" not in world.run("nodes").stdout)


@slow
def test_a_refused_taint_becomes_a_hold_in_nodes_an_event_the_log_and_a_metric(world):
    is_held_for_refusal(world, "nodes", "PATCH", "FailoverHeld")


@slow
def test_a_refused_deletion_becomes_a_hold_too(world):
    is_held_for_refusal(world, "pods", "DELETE", "DeletionHeld")


def test_nodes_and_loops_say_when_no_controller_is_at_work_and_since_when(world):
    world.api.put("configmaps", {"metadata": {"name": "lifeboat-loops"}})
    world.start_leader()
    assert [world.run(command).returncode for command in ("nodes", "loops")] == [0, 0]
    world.controller.stop()
    for command in "nodes", "loops":
        done = world.run(command, "-o", "json")
        assert done.returncode == 1 and re.search(r"no controller is leading.*at work \S+ ago", done.stderr), done
        assert json.loads(done.stdout)["controller"].keys() == {"state", "lastSeen"}
    assert "has seen no" not in world.run("loops").stdout


@slow
def test_a_dry_run_neither_displaces_the_real_controller_nor_writes_over_it(world):
    world.api.enforce_admission()
    dry_run = Daemon("dry-run", 9480, "controller")
    dry_run.start("--dry-run", metricsAddress="127.0.0.1:9480", slowHeartbeat="45s")
    until(lambda: world.report("n1")["spec"]["heartbeatMillis"] == 45000)
    assert "--dry-run" in world.run("nodes").stderr
    world.start_leader()
    until(lambda: dry_run.metric("lifeboat_controller_leader") == 0)
    until(lambda: world.report("n1")["spec"]["heartbeatMillis"] == 60000)
    generation = world.report("n1")["metadata"]["generation"]
    world.api.stop_kubelet("n0")
    world.until_moved()
    assert world.report("n1")["metadata"]["generation"] == generation
    dry_run.stop()


def test_a_command_waits_as_a_429_tells_it_and_asks_again(world):
    world.start_leader()
    world.controller.stop()
    world.api.fault("429")
    command = world.run_in_background("nodes")
    first = until(lambda: next(filter(lambda request: request.startswith("GET"), world.api.requests()), None))
    stays(1, lambda: world.api.requests().count(first) == 1)
    world.api.fault("none")
    assert "n0" in command.communicate()[0]


def test_doctor_does_not_pass_a_frozen_agent_and_takes_the_agents_word_on_its_sensor(world):
    def check(name):
        checks = json.loads(world.run("doctor", "--config", "/dev/null", "-o", "json").stdout)["checks"]
        return next(f"{each['result']}: {each['detail']}" for each in checks if each["name"] == name)

    Node(world).start_agent(cgroupRoot="/run/nowhere")
    assert re.match("warning: eBPF is switched off", check("ebpf"))
    assert re.match("failed: .*/run/nowhere", check("cgroups"))
    with world.agent.frozen():
        assert re.match("failed: .*does not answer", check("agent"))
