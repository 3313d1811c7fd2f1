"""What the person on call types: pauses, config checks, kubectl's habits, and incidents."""
import json
import re

import yaml

import objects
from waiting import slow, stays, until
from world import HOME, write


def said(world, *arguments, code=0):
    done = world.run(*arguments)
    assert done.returncode == code, done
    return done.stdout + done.stderr


def incidents(world):
    return json.loads(said(world, "incidents", "-o", "json"))["incidents"]


@slow
def test_a_pause_shows_who_why_and_until_when_and_ends_by_itself(world):
    world.start_leader()
    said(world, "pause", "n0", "--for", "20s", "--reason", "a \x1b[2J kernel" + "!" * 9000, "--as", "alice")
    table = said(world, "nodes")
    assert re.search(r"Paused for n0, by alice, until 20\S+ \S+ UTC: a \\x1b\[2J kernel", table) and len(table) < 1500
    until(lambda: world.controller.metric('lifeboat_node_paused{node="n0"}') == 1)
    world.api.stop_kubelet("n0")
    until(lambda: "`lifeboat resume n0`" in world.report()["spec"]["verdict"]["held"]["message"])
    assert world.api.get("pods", "catalog-0")
    world.until_moved()
    until(lambda: world.api.events("PauseEnded"))
    assert "pause" not in json.loads(said(world, "nodes", "n0", "-o", "json", code=1))


def test_a_pause_of_everything_names_the_cluster_and_says_that_a_namespace_is_ignored(world):
    server = f"https://127.0.0.1:{world.api.port}"
    assert server in said(world, "pause")
    for command in ["pause"], ["uninstall", "--dry-run"]:
        assert f"-n shop is ignored: this is about the whole cluster at {server}" in said(world, *command, "-n", "shop")
    for duration in "soon", "0s", "-5m", "9999h":
        assert "--for" in said(world, "pause", "--for", duration, code=2)


def test_check_config_finds_a_typo_and_its_line(world):
    good, bad = write(HOME / "good.yaml", "stopPods: false\n"), write(HOME / "bad.yaml", "\nstopPod: false\n")
    assert "valid" in said(world, "check-config", "agent", good)
    assert re.search("bad.yaml:2.*stopPod", said(world, "check-config", "agent", bad, code=2))
    assert "stopPods" in said(world, "check-config", "controller", good, code=2)
    assert json.loads(world.run("check-config", "agent", bad, "-o", "json").stdout)["valid"] is False


def test_the_habits_of_kubectl(world):
    world.start_leader()
    as_json = json.loads(said(world, "nodes", "node/n1", "-o", "json"))
    as_yaml = yaml.safe_load(said(world, "nodes", "n1", "-oyaml", "--request-timeout=30s"))
    assert as_yaml.keys() == as_json.keys() and as_yaml["kubelet"]["state"] == "Healthy"
    assert "EVIDENCE" in said(world, "nodes", "-o", "wide")
    assert re.fullmatch("n2 +Healthy.*\n", said(world, "nodes", "--no-headers", "-l", "kubernetes.io/hostname=n2"))
    assert re.fullmatch("(?i).*no incidents found.*\n", said(world, "incidents"))
    assert "olm/catalog-0" in world.run("why", "pod/catalog-0", "-n", "olm").stdout
    said(world, "drain-check", "node/n1", "--force=true", "--timeout", "5m", "--pod-selector", "a=b")


def test_watching_prints_each_change(world):
    world.start_leader()
    nodes, losses = (world.run_in_background(command, "-w", "--no-headers") for command in ("nodes", "incidents"))
    assert "Healthy" in nodes.stdout.readline()
    world.api.stop_kubelet("n0")
    assert any(re.match("n0 +Lost", line) for line in nodes.stdout)
    assert losses.stdout.readline().startswith("n0-20")
    for follower in nodes, losses:
        follower.terminate()
        follower.wait()


def deployment_pod(name, namespace, **labels):
    pod = objects.catalog_pod(name, "n0")
    pod["metadata"] = {"name": name, "namespace": namespace, "labels": labels, "ownerReferences": [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": objects.uid(name), "controller": True}]}
    return pod


def test_protect_takes_a_whole_namespace_and_expressions(world):
    for pod in (deployment_pod("any", "shop"), deployment_pod("out", "shop", **{"lifeboat.dev/failover": "false"}),
                deployment_pod("web", "other", tier="web"), deployment_pod("batch", "other", tier="batch")):
        world.api.put("pods", pod)
    web = {"key": "tier", "operator": "In", "values": ["web", "api"]}
    world.start_leader(protect=[{"namespace": "shop"}, {"matchExpressions": [web]}])
    until(lambda: {pod["name"] for pod in world.report()["spec"]["protectedPods"]} == {"catalog-0", "any", "web"})


@slow
def test_a_failover_does_not_wait_for_an_incident_that_cannot_be_written(world):
    world.start_leader()
    world.api.fault("refuse nodeincidents")
    world.api.stop_kubelet("n0")
    world.until_moved()
    assert not incidents(world)
    world.api.fault("none")
    until(lambda: "ForceDeleted" in [entry["reason"] for entry in incidents(world)[0]["timeline"]])


def test_a_cause_that_is_found_after_the_taint_gets_an_event_and_goes_into_the_incident(world):
    world.start_leader()
    world.api.stop_kubelet("n0")
    until(lambda: "Cause: Unknown" in world.api.messages("NodeLost"))
    world.api.patch("nodereports", "n0", {"status": {"cause": {"name": "BadConfig", "evidence": "a \x1b typo"}}})
    until(lambda: "Cause: BadConfig: a \\x1b typo" in world.api.messages("CauseFound"))
    until(lambda: incidents(world)[0]["cause"]["name"] == "BadConfig")


def test_incidents_are_bounded_in_age(world):
    start = "2020-01-01T00:00:00Z"
    for name, end in ("old", start), ("new", objects.now()):
        world.api.put("nodeincidents",
                      {"metadata": {"name": name}, "spec": {"node": "n1", "start": start, "end": end, "final": True}})
    world.start_leader()
    until(lambda: [incident["name"] for incident in incidents(world)] == ["new"])


@slow
def test_a_quiet_cluster_gets_no_incident_and_no_write_of_one(world):
    world.start_leader()
    stays(15, lambda: not [line for line in world.api.requests()
                           if re.match("(POST|PATCH|DELETE) nodeincidents", line)])
    assert "GET nodeincidents " in world.api.requests()
