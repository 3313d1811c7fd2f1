"""What has been released keeps working. tests/compat/ lists it, one fact on each line, and has samples.

Each test plays a story, notes the facts that it sees, and fails if one that is listed for it is not among them.
With COMPAT_RECORD=FOLDER it writes them there instead, to list a new release.
"""
import json
import os
import pathlib
import re
import shutil
import signal
import time

import yaml

import objects
from node import Node, Pod, ask, hook
from waiting import slow, until
from world import HOME, LIFEBOAT, REPO, write

RELEASES = sorted(path for path in (REPO / "tests/compat").iterdir() if path.is_dir())
SAMPLES = REPO / "tests/compat/42b15f3/samples"


def listed(story):
    return {line for release in RELEASES for line in (release / f"{story}.txt").read_text().splitlines()}


def keeps(story, facts):
    if "COMPAT_RECORD" in os.environ:
        write(pathlib.Path(os.environ["COMPAT_RECORD"], f"{story}.txt"), "".join(f"{fact}\n" for fact in sorted(facts)))
        return
    assert listed(story)
    lost = sorted(listed(story) - set(facts))
    assert not lost, "released, and no longer there:\n" + "\n".join(lost)


def sample(name):
    return json.loads((SAMPLES / name).read_text())


def paths(subject, value, path=""):
    """The facts "SUBJECT .PATH TYPE" of a JSON value."""
    if isinstance(value, dict):
        return {fact for key in value for fact in paths(subject, value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {f"{subject} {path} list"}.union(*(paths(subject, item, f"{path}[]") for item in value))
    return {f"{subject} {path} {type(value).__name__}"}


def command(world, *arguments):
    """The exit code and the JSON paths of a command."""
    done = world.run(*arguments, "-o", "json")
    subject = "lifeboat " + " ".join(arguments)
    return {f"{subject} exits {done.returncode}"}.union(
        *(paths(subject, json.loads(line)) for line in done.stdout.splitlines()))


def metrics(daemon):
    text = daemon.get("/metrics")
    kinds = dict(re.findall(r"^# TYPE (\S+) (\S+)", text, re.M))
    series = re.findall(r"^(\w+)(\{.*\})? \S+$", re.sub(r'version=".*?"', 'version=""', text), re.M)
    return {f"metric {name}{labels} {kinds[name]}" for name, labels in series}


def events(world, *reasons):
    for reason in reasons:
        until(lambda: world.api.events(reason))
    return {f"Event {event['reason']} {event['type']} on {event['involvedObject']['kind']} by "
            f"{event['source']['component']}" for reason in reasons for event in world.api.events(reason)}


def record_hooks(*names):
    for name in names:
        hook(name, "record", f'cat >{HOME}/$LIFEBOAT_EVENT.new && mv {HOME}/$LIFEBOAT_EVENT.new {HOME}/{name}.json')


def hook_input(name):
    until((HOME / f"{name}.json").exists)
    return paths(f"hook {name}", json.loads((HOME / f"{name}.json").read_text()))


def test_commands_and_flags(world):
    facts = {f"lifeboat {word} exits {world.run(word).returncode}"
             for word in ("--version", "version", "--help", "-h", "help", "no-such-command")}
    for name in re.findall(r"^  ([a-z-]+)  ", world.run("--help").stdout, re.M):
        flags = re.findall(r"^ +(?:(-\w), )?(--[a-z-]+)( [A-Z]+)?  ", world.run(name, "--help").stdout, re.M)
        used = [word for letter, flag, value in flags for form in (letter, flag) if form
                for word in ([form, "json"] if value else [form])]
        assert world.run(name, *used, "--help").returncode == 0
        facts |= {f"lifeboat {name} takes {form}{' VALUE' if value else ''}"
                  for letter, flag, value in flags for form in (letter, flag) if form}
    keeps("commands", facts | command(world, "status") | command(world, "why") | command(world, "nodes"))


def test_api_fields_and_overlays(world):
    def fields(kind, schema, path):
        found = {f"{kind} {path} {schema['type']}"} | {f"{kind} {path} = {value}" for value in schema.get("enum", [])}
        for key, child in schema.get("properties", {}).items():
            found |= fields(kind, child, f"{path}.{key}")
        return found | (fields(kind, schema["items"], f"{path}[]") if "items" in schema else set())

    facts = {f"folder {path.parent.relative_to(REPO)}" for path in REPO.glob("packaging/**/kustomization.yaml")}
    for name in "nodereport", "cleanuppolicy":
        crd = yaml.safe_load((REPO / f"packaging/kubernetes/api/{name}.yaml").read_text())
        for version in crd["spec"]["versions"]:
            kind = f"{crd['metadata']['name']}/{version['name']}"
            facts |= {f"{kind} column {column['name']}" for column in version["additionalPrinterColumns"]}
            for part, schema in version["schema"]["openAPIV3Schema"]["properties"].items():
                facts |= fields(kind, schema, f".{part}")
    keeps("api", facts)


def test_reasons_and_verdicts_that_need_a_real_cluster_are_still_in_the_binary(world):
    binary = LIFEBOAT.read_bytes()
    assert not [word for word in listed("words") if word.encode() + b"\0" not in binary]


def test_config_files_with_every_key(world):
    Node(world)
    world.agent.start_with(SAMPLES / "agent.yaml")
    world.controller.start_with(SAMPLES / "controller.yaml")
    until(lambda: world.report()["status"]["kubelet"]["state"] == "Healthy" and world.agent.get("/readyz"))
    until(lambda: world.report()["spec"]["heartbeatMillis"] == 1500 and world.controller.get("/readyz"))


@slow
def test_a_failover(world):
    node, pod = Node(world), Pod(world)
    record_hooks("kubelet-lost", "kubelet-back", "shutdown", "agent-stop", "pod-sigterm")
    for name, item in sample("admission.json").items():
        world.api.put(name, item)
    world.controller.start()
    node.start_agent(stoppedAfter="1s", stopTimeout="1m")
    until(lambda: node.status()["protectedPods"] and node.status()["shutdownLock"])
    facts = command(world, "status") | command(world, "nodes") | command(world, "pods")
    facts |= command(world, "pause", "n0") | command(world, "pause", "n9")

    node.stop_kubelet(systemd_knows_how=False)  # 42b15f3 crashes when it does
    facts |= events(world, "FailoverHeld")
    until(lambda: world.report()["spec"]["verdict"]["held"] and world.report()["status"]["hooks"])
    facts |= {fact for fact in metrics(world.controller) if "drain" not in fact}
    facts |= command(world, "nodes", "n0") | command(world, "resume", "n0")
    facts |= events(world, "ForceDeleted")
    replacement = objects.catalog_pod("catalog-0", "n1")
    replacement["metadata"]["name"] = "replacement"
    world.api.put("pods", replacement)
    until(lambda: pod.stop_state() == "Stopped")
    facts |= events(world, "NodeLost", "ForceDeleted", "Stopping", "Stopped")
    facts |= paths("NodeReport", {part: world.report()[part] for part in ("spec", "status")})
    marked = world.api.get("nodes", "n0")
    facts |= {f"taint {taint['key']}:{taint['effect']}" for taint in marked["spec"]["taints"]}
    facts |= {f"condition {each['type']}: {each['reason']}" for each in marked["status"]["conditions"][4:]}
    for arguments in ["status"], ["events"], ["why", "olm/catalog-0"], ["why", "olm/none"], ["nodes"]:
        facts |= command(world, *arguments)
    for request in ({"command": "status"}, {"command": "pods", "namespace": "olm"}, {"command": "events"},
                    {"command": "why", "namespace": "olm", "name": "catalog-0"}, {"command": "why"}, {}):
        facts = facts.union(*(paths(f"socket {json.dumps(request)}", line) for line in ask(request)))

    node.start_kubelet()
    until(lambda: node.events().count("HookSucceeded") == 3)
    facts |= events(world, "NodeRecovered") | metrics(world.agent)
    node.systemd.announce_shutdown()
    until(lambda: not node.systemd.is_inhibited())
    world.agent.stop()
    for name in "kubelet-lost", "kubelet-back", "shutdown", "agent-stop", "pod-sigterm":
        facts |= hook_input(name)
    keeps("failover", facts)


def test_the_commands_beside_failover(world):
    world.api.put("configmaps", {"metadata": {"name": "lifeboat-loops"}})
    world.controller.start(loopThreshold=2)
    until(lambda: world.controller.metric("lifeboat_controller_leader"))
    facts = events(world, "MarkedForDrain")
    while not world.api.events("RecreateLoop"):
        world.api.put("deployments", {"metadata": {"name": "looper", "namespace": "demo"}})
        time.sleep(0.2)
        world.api.delete("deployments", "looper")
    until(lambda: world.api.get("configmaps", "lifeboat-loops")["data"])
    facts |= {fact for fact in metrics(world.controller) if "loop" in fact or "drain" in fact}
    world.controller.stop()
    world.api.delete("leader", "lifeboat-controller")
    world.api.put("pods", {"metadata": {"name": "bare", "namespace": "demo"}, "spec": {"nodeName": "n1"}})
    world.api.patch("nodes", "n1", {"spec": {"taints": [{"key": "lifeboat.dev/lost", "effect": "NoSchedule"}]}})
    unserved = sample("opened-webhook.json")
    for webhook in unserved["webhooks"]:
        webhook["clientConfig"] = {"url": "https://127.0.0.1:1/"}
    world.api.put("validatingwebhookconfigurations", unserved)
    shutil.copy(SAMPLES / "audit.log", HOME)
    for arguments in (["loops"], ["loops", "--audit-log", "audit.log"], ["drain-check", "n1"], ["drain-check", "n2"],
                      ["doctor"], ["uninstall", "--dry-run"]):
        facts |= command(world, *arguments)
    keeps("others", facts | events(world, "RecreateLoop"))


def test_a_stored_report_is_shown_whole(world):
    report = sample("nodereport.json")
    world.api.put("nodereports", report)
    shown = json.loads(world.run("nodes", "n1", "-o", "json").stdout)
    assert shown.items() >= {"name": "n1", "controller": {"state": "Absent"}, **report["spec"],
                             **report["status"]}.items()
    for arguments, name in (["nodes", "n1"], "nodes-n1.txt"), (["nodes"], "nodes.txt"):
        shown = re.sub(r" +", " ", re.sub(r"\S+ ago", "AGE", world.run(*arguments).stdout))
        assert not [line for line in (SAMPLES / name).read_text().splitlines() if line not in shown], shown


def test_a_new_leader_keeps_stored_stop_orders_whole(world):
    world.api.put("leases", objects.lease("n1"))
    world.api.patch("nodes", "n1", {"spec": {"taints": [{"key": "lifeboat.dev/lost", "effect": "NoSchedule"}]}})
    report = world.api.put("nodereports", sample("nodereport.json"))
    world.controller.start()
    until(lambda: world.report("n1")["metadata"]["generation"] > report["metadata"]["generation"])
    assert world.report("n1")["spec"]["stopOrders"] == report["spec"]["stopOrders"]


def test_a_stored_policy_resumes_and_restores_saved_failure_policies(world):
    def policies():
        return [each["failurePolicy"] for each in world.api.get("validatingwebhookconfigurations", "hook")["webhooks"]]

    def status():
        return world.api.get("cleanuppolicies", "operator")["status"]

    world.api.put("validatingwebhookconfigurations", sample("opened-webhook.json"))
    world.api.put("cleanuppolicies", sample("cleanuppolicy.json"))
    world.api.put("secrets", {"metadata": {"name": "deleted-before", "namespace": "demo"}})
    world.api.put("secrets", {"metadata": {"name": "held", "namespace": "demo", "finalizers": ["a/b", "c/d"]}})
    world.controller.start()
    until(lambda: status()["phase"] == "CleanedUp")
    assert world.api.get("secrets", "held")["metadata"]["finalizers"] == ["c/d"]
    assert world.api.get("secrets", "deleted-before"), "an action that was done ran again"
    facts = paths("CleanupPolicy", status(), ".status")
    facts |= {fact for fact in metrics(world.controller) if "clean" in fact}

    world.api.put("deployments", {"metadata": {"name": "operator", "namespace": "demo"},
                                  "spec": {"selector": {"matchLabels": {"app": "operator"}}}})
    world.api.put("pods", sample("operator-pod.json"))
    until(lambda: policies() == ["Fail", "Ignore"] and status()["phase"] == "Up")
    world.api.delete("pods", "operator-1-a")
    until(lambda: policies() == ["Ignore", "Ignore"])
    saved = world.api.get("validatingwebhookconfigurations", "hook")["metadata"]["annotations"]
    assert saved == sample("opened-webhook.json")["metadata"]["annotations"]
    keeps("cleanup", facts | events(world, "CleanedUp", "WebhookRestored", "WebhookOpened"))


def test_an_agent_resumes_from_stored_state_files(world):
    """They say that the kubelet's loss was announced, and that the pod had its SIGTERM long ago."""
    node, pod = Node(world), Pod(world, polite=False)
    record_hooks("kubelet-lost", "kubelet-back")
    node.stop_kubelet()
    shutil.copytree(SAMPLES / "state", "/run/lifeboat")
    pod.order_stopped(grace=30)
    world.agent.start(stoppedAfter="1s")
    until(lambda: pod.stop_state() == "Stopped")
    assert pod.process.returncode == -signal.SIGKILL and pod.signals() == 0
    node.start_kubelet()
    hook_input("kubelet-back")
    assert not (HOME / "kubelet-lost.json").exists()
