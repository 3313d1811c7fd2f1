"""What the manual of a release shows keeps working, and what any release stored still opens.

Each story notes the facts that it sees, and fails if one that tests/compat/ lists for it is not among them.
With COMPAT_RECORD=FOLDER it writes those that the manual shows there instead, to list a new release.
"""
import itertools
import json
import os
import pathlib
import re
import shutil
import signal
import textwrap
import time

import yaml

import objects
from node import Node, Pod, ask, hook
from waiting import slow, until
from world import HOME, REPO, write

COMPAT = REPO / "tests/compat"
LISTS = COMPAT / "15a4a83"
SAMPLES_0_1, SAMPLES_0_2 = COMPAT / "42b15f3/samples", COMPAT / "15a4a83/samples"


def documented(facts):
    """Those whose every word stands in the manual's code, examples or headings."""
    manual = "".join(path.read_text() for path in REPO.glob("docs/*.md"))
    shown = set(re.findall(r"[\w-]+", " ".join(re.findall(r"(?s:```.*?```)|`.*?`|^#.*", manual, re.M)).lower()))
    return {(subject, name) for subject, name in facts
            if shown.issuperset(re.findall(r"[a-z-][\w-]*", name.split(":")[0].lower()))}


def keeps(story, facts=frozenset(), always=frozenset()):
    """A fact is a subject and a name, which may end in ":TYPE". A line of a list is "SUBJECT = NAME NAME...".

    Those in `always` are listed even if docs/ lacks them: the help shows them, or users' files hold them.
    """
    if "COMPAT_RECORD" in os.environ:
        lines = [textwrap.fill(" ".join(name for _, name in group), 120, initial_indent=f"{subject} = ",
                               subsequent_indent=f"{subject} = ", break_long_words=False, break_on_hyphens=False) + "\n"
                 for subject, group in itertools.groupby(sorted(documented(facts) | always), lambda fact: fact[0])]
        write(pathlib.Path(os.environ["COMPAT_RECORD"], f"{story}.txt"), "".join(lines))
        return
    lines = [line.split(" = ") for line in (LISTS / f"{story}.txt").read_text().splitlines()]
    assert lines
    lost = sorted({(subject, name) for subject, names in lines for name in names.split()} - facts - always)
    assert not lost, "released, and no longer there:\n" + "\n".join(" = ".join(fact) for fact in lost)


def sample(name, folder=SAMPLES_0_1):
    return json.loads((folder / name).read_text())


def paths(subject, value, path=""):
    """The facts ".PATH:TYPE" of a JSON value."""
    if isinstance(value, dict):
        return {fact for key in value for fact in paths(subject, value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {fact for item in value for fact in paths(subject, item, f"{path}[]")}
    return {(subject, f"{path}:{type(value).__name__}")}


def command(world, *arguments):
    """The exit code and the JSON paths of a command."""
    done = world.run(*arguments, "-o", "json")
    subject = " ".join(arguments)
    return {(f"{subject} exits", str(done.returncode))}.union(
        *(paths(arguments[0], json.loads(line)) for line in done.stdout.splitlines()))


def metrics(daemon):
    """Each with each of its labels. Only values in lower case count here, as the others are in words.txt."""
    text = daemon.get("/metrics")
    kinds = dict(re.findall(r"^# TYPE (\S+) (\S+)", text, re.M))
    return {(kinds[name], name + (label and f"{{{label}}}"))
            for name, labels in re.findall(r"^(\w+)(\{.*\})? \S+$", text, re.M)
            for label in re.findall(r'[{,](\w+(?:="[a-z-]+")?)', labels) or [""]}


def events(world, *reasons):
    for reason in reasons:
        until(lambda: world.api.events(reason))
    return {(f"{event['type']} Event on {event['involvedObject']['kind']} by {event['source']['component']}", reason)
            for reason in reasons for event in world.api.events(reason)}


def record_hooks(*names):
    for name in names:
        hook(name, "record", f'cat >{HOME}/$LIFEBOAT_EVENT.new && mv {HOME}/$LIFEBOAT_EVENT.new {HOME}/{name}.json')


def hook_input(name):
    until((HOME / f"{name}.json").exists)
    return paths("hook", json.loads((HOME / f"{name}.json").read_text()))


def holds(value, old):
    """The JSON value has all of the old one, and perhaps new keys."""
    if isinstance(old, dict):
        return all(key in value and holds(value[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(value) == len(old) and all(map(holds, value, old))
    return value == old


def test_commands_and_flags(world):
    facts = {(f"{word} exits", str(world.run(word).returncode)) for word in ("--version", "--help", "no-such-command")}
    for name in re.findall(r"^  ([a-z-]+) +[A-Z]", world.run("--help").stdout, re.M):
        flags = re.findall(r"^ +(?:(-\w), )?(--[a-z-]+)( [A-Z]+)?  ", world.run(name, "--help").stdout, re.M)
        facts |= {("commands", name)} | {(name, form + ":VALUE" * bool(value))
                                         for letter, flag, value in flags for form in (letter, flag) if form}
    keeps("commands", always=facts | command(world, "status") | command(world, "why") | command(world, "nodes"))


def test_api_fields_overlays_chart_values_and_alerts(world):
    def load(path):
        return yaml.safe_load((REPO / "packaging" / path).read_text())

    def fields(kind, schema, path=""):
        if "items" in schema:
            return fields(kind, schema["items"], f"{path}[]")
        if "properties" in schema:
            return set().union(*(fields(kind, child, f"{path}.{key}") for key, child in schema["properties"].items()))
        return {(kind, f"{path}:{value}") for value in [schema["type"], *schema.get("enum", [])]}

    stored = {("chart", f"{key}.{child}".rstrip(".")) for key, value in load("helm/lifeboat/values.yaml").items()
              for child in (value if isinstance(value, dict) else [""])}
    stored |= {(str(path.parents[1].relative_to(REPO)), path.parent.name)
               for path in REPO.glob("packaging/**/kustomization.yaml")}
    groups = load("kubernetes/components/monitoring/rules.yaml")["spec"]["groups"]
    facts = {("alerts", rule["alert"]) for group in groups for rule in group["rules"]}
    for name in "nodereport", "nodeincident", "cleanuppolicy":
        for version in load(f"kubernetes/api/{name}.yaml")["spec"]["versions"]:
            facts |= fields(f"{name}/{version['name']}", version["schema"]["openAPIV3Schema"])
    stored |= {(kind, path) for kind, path in facts if kind.startswith("cleanuppolicy") and path.startswith(".spec")}
    keeps("api", facts, stored)


def test_words_that_need_a_real_cluster_are_still_in_the_source(world):
    """The binary would not do: there, OptedIn is only the end of NotOptedIn."""
    source = "".join(path.read_text() for folder in ("agent", "cli", "common", "controller")
                     for path in (REPO / folder).rglob("*.[ch]"))
    keeps("words", {("word", word) for word in re.findall(r'"([A-Z]\w*[a-z]\w*|lifeboat[_.][\w/-]+)"', source)})


def test_config_files_with_every_key(world):
    for daemon in "agent", "controller":
        done = world.run("check-config", daemon, SAMPLES_0_2 / f"{daemon}.yaml")
        assert done.returncode == 0, done
    Node(world)
    world.agent.start_with(SAMPLES_0_1 / "agent.yaml")
    world.controller.start_with(SAMPLES_0_1 / "controller.yaml")
    until(lambda: world.report()["status"]["kubelet"]["state"] == "Healthy" and world.agent.get("/readyz"))
    until(lambda: world.report()["spec"]["heartbeatMillis"] == 1500 and world.controller.get("/readyz"))


@slow
def test_a_failover(world):
    node, pod = Node(world), Pod(world)
    record_hooks("kubelet-lost", "kubelet-back", "shutdown", "agent-stop", "pod-sigterm")
    world.api.enforce_admission()
    world.controller.start()
    node.start_agent(stoppedAfter="1s", stopTimeout="1m")
    until(lambda: node.status()["protectedPods"] and node.status()["shutdownLock"])
    facts = command(world, "status") | command(world, "nodes") | command(world, "pods") | command(world, "plan", "n0")
    facts |= command(world, "pause", "n0") | command(world, "pause", "n9")

    node.stop_kubelet()
    facts |= events(world, "FailoverHeld")
    until(lambda: world.report()["spec"]["verdict"]["held"] and world.report()["status"]["hooks"])
    facts |= {fact for fact in metrics(world.controller) if "drain" not in fact[1]}
    facts |= command(world, "resume", "n0")
    world.until_moved()
    assert pod.signals() == 1
    facts |= events(world, "NodeLost", "ForceDeleted", "Stopping", "Stopped")
    marked = world.api.get("nodes", "n0")
    facts |= {("taint", f"{taint['key']}:{taint['effect']}") for taint in marked["spec"]["taints"]}
    facts |= {("condition", f"{each['type']}:{each['reason']}") for each in marked["status"]["conditions"][4:]}
    for arguments in ["status"], ["events"], ["why", "olm/catalog-0"], ["why", "olm/none"]:
        facts |= command(world, *arguments)
    for request in ({"command": "status"}, {"command": "pods", "namespace": "olm"}, {"command": "events"},
                    {"command": "why", "namespace": "olm", "name": "catalog-0"}):
        assert "error" not in ask(request)[0]
    facts |= paths("socket", ask({})[0])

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
    facts |= {fact for fact in metrics(world.controller) if "loop" in fact[1] or "drain" in fact[1]}
    world.controller.stop()
    world.api.delete("leader", "lifeboat-controller")
    world.api.put("pods", {"metadata": {"name": "bare", "namespace": "demo"}, "spec": {"nodeName": "n1"}})
    world.api.patch("nodes", "n1", {"spec": {"taints": [{"key": "lifeboat.dev/lost", "effect": "NoSchedule"}]}})
    unserved = sample("opened-webhook.json")
    for webhook in unserved["webhooks"]:
        webhook["clientConfig"] = {"url": "https://127.0.0.1:1/"}
    world.api.put("validatingwebhookconfigurations", unserved)
    shutil.copy(SAMPLES_0_1 / "audit.log", HOME)
    for arguments in (["loops"], ["loops", "--audit-log", "audit.log"], ["drain-check", "n1"], ["drain-check", "n2"],
                      ["doctor"], ["uninstall", "--dry-run"]):
        facts |= command(world, *arguments)
    keeps("others", facts | events(world, "RecreateLoop"))


def test_stored_reports_and_incidents_are_shown_whole(world):
    incident = world.api.put("nodeincidents", sample("nodeincident.json", SAMPLES_0_2))
    shown = json.loads(world.run("incidents", "-o", "json").stdout)
    assert holds(shown, {"incidents": [{"name": incident["metadata"]["name"], **incident["spec"]}]}), shown
    for folder in SAMPLES_0_2, SAMPLES_0_1:
        report = world.api.put("nodereports", sample("nodereport.json", folder))
        shown = json.loads(world.run("nodes", "n1", "-o", "json").stdout)
        assert holds(shown, {"name": "n1", **report["status"], **report["spec"]}), shown
    for arguments, name in (["nodes", "n1"], "nodes-n1.txt"), (["nodes"], "nodes.txt"):
        shown = re.sub(r" +", " ", re.sub(r"\S+ ago", "AGE", world.run(*arguments).stdout))
        assert not [line for line in (SAMPLES_0_1 / name).read_text().splitlines() if line not in shown], shown


def test_stored_marks_on_a_node_and_a_released_pod_are_understood_and_can_be_removed(world):
    pod = world.api.put("pods", sample("released-pod.json", SAMPLES_0_2))["metadata"]
    world.api.patch("nodes", "n1", sample("node-marks.json", SAMPLES_0_2))
    assert re.search("Paused for n1, by admin, until .*: kernel update", world.run("nodes").stdout)
    world.run("uninstall")
    assert not re.search("lifeboat|KubeletLost", json.dumps(world.api.get("nodes", "n1")))
    pod = world.api.get("pods", pod["name"])["metadata"]
    assert pod["labels"] == {"app": "returned", "lifeboat.dev/failover": "true", "pod-template-hash": "7569784f4c"}
    assert [owner["name"] for owner in pod["ownerReferences"]] == ["returned-7569784f4c"] and not pod["annotations"]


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
    facts = {fact for fact in metrics(world.controller) if "clean" in fact[1]}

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
    shutil.copytree(SAMPLES_0_1 / "state", "/run/lifeboat")
    pod.order_stopped(grace=30)
    world.agent.start(stoppedAfter="1s")
    until(lambda: pod.stop_state() == "Stopped")
    assert pod.process.returncode == -signal.SIGKILL and pod.signals() == 0
    node.start_kubelet()
    hook_input("kubelet-back")
    assert not (HOME / "kubelet-lost.json").exists()
