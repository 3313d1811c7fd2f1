"""`lifeboat doctor` fails where Lifeboat would, and says "ok" only of what it has seen. Its pods are only objects."""
import json
import re

import objects
from node import Node
from waiting import slow, until
from world import HOME, write

SOUND = {"ready": True, "restartCount": 0, "state": {"running": {}}}


def sign_in(world, token="admin"):
    world.api.enforce_admission()
    config = json.loads((HOME / "kubeconfig").read_text())
    config["users"] = [{"name": "me", "user": {"token": token}}]
    config["contexts"][0]["context"]["user"] = "me"
    write(HOME / "mine", json.dumps(config))


def lead(world, **config):
    sign_in(world)
    world.start_leader(**config)


def doctor(world, *arguments):
    """A line "NAME RESULT: DETAIL" for each finding."""
    checks = json.loads(world.run("doctor", "-o", "json", *arguments or ("--kubeconfig", "mine")).stdout)["checks"]
    assert all(each.get("fix") for each in checks if each["result"] not in ("ok", "skipped")), checks
    return "\n".join(f"{each['name']} {each['result']}: {each['detail']}" for each in checks)


def finds(world, *patterns):
    said = doctor(world)
    for pattern in patterns:
        assert re.search(f"^{pattern}", said, re.M), (pattern, said)
    return said


def metadata(component, name=None):
    return {"name": name or f"lifeboat-{component}", "namespace": "lifeboat",
            "labels": {"app.kubernetes.io/component": component}}


def install(world, kind, component, volume, **annotations):
    template = {"metadata": {"annotations": annotations}, "spec": {"volumes": [{"name": "config", **volume}]}}
    world.api.put(kind, {"metadata": metadata(component), "spec": {"replicas": 2, "template": template}})


def replica(world, name, node, **container):
    status = {**SOUND, **container}
    world.api.put("pods", {"metadata": metadata("controller", name), "spec": {"nodeName": node}, "status": {
        "phase": "Running", "containerStatuses": [status],
        "conditions": [{"type": "Ready", "status": str(status["ready"])}]}})


def ended(seconds_ago, reason="Error"):
    return {"terminated": {"exitCode": 2, "reason": reason, "finishedAt": objects.now(-seconds_ago),
                           "message": "first\nlast words\n"}}


@slow
def test_one_crashing_replica_fails_although_the_other_leads(world):
    lead(world)
    install(world, "deployments", "controller", {"secret": {}})
    replica(world, "first", "n1")
    finds(world, "controller ok", "controller-pods warning: 1 of 2", "controller-config unknown")
    backing_off = {"ready": False, "restartCount": 5, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    for container, expected in (
            ({**backing_off, "lastState": ended(200)}, "failed: second is crashing .*code 2: last words$"),
            ({"restartCount": 3, "lastState": ended(5)}, "failed: second is crashing"),
            ({"ready": False, "state": {"waiting": {"reason": "ImagePullBackOff"}}}, "failed: second cannot start"),
            ({"restartCount": 1, "lastState": ended(5)}, "warning: second has crashed"),
            ({"restartCount": 3, "lastState": ended(5, "Unknown")}, "ok"),
            ({"restartCount": 3, "lastState": ended(3600)}, "ok")):
        replica(world, "second", "n2", **container)
        finds(world, f"controller-pods {expected}")
    replica(world, "second", "n1")
    finds(world, "controller-pods warning: all run on n1")


def test_the_installed_configs_are_read_as_the_daemons_would(world):
    sign_in(world)
    install(world, "deployments", "controller", {"configMap": {"name": "settings-5f7b"}})
    install(world, "daemonsets", "agent", {"downwardAPI": {}},
            **{"lifeboat.dev/config": "ebpf: true\nstopPod: false\n"})
    finds(world, "controller-config failed: the ConfigMap settings-5f7b: not found",
          'agent-config failed: .* of lifeboat-agent:2: unknown key "stopPod"')
    for data, expected in (({"other.yaml": ""}, "failed: .* has no controller.yaml"),
                           ({"controller.yaml": "agentTimeout: 1s"},
                            "failed: .*controller.yaml:1: agentTimeout must be"),
                           ({"controller.yaml": "deleteBurst: 7"}, "ok")):
        world.api.put("configmaps", {"metadata": {"name": "settings-5f7b"}, "data": data})
        finds(world, f"controller-config {expected}")


@slow
def test_a_refused_write_fails_and_one_that_cannot_be_tried_is_unknown(world):
    world.api.workload("web")
    world.api.workload("single", strategy="Recreate")
    lead(world)
    until(lambda: len(world.report()["spec"].get("protectedPods", [])) == 3)
    pods = world.api.request("GET", "pods")["items"]
    finds(world, "taint ok: .* 3 of 3 nodes$", "hand-over ok: .* 3 of 3 protected pods$")
    assert world.api.request("GET", "pods")["items"] == pods and not world.api.get("nodes", "n0")["spec"]
    for fault, expected in (("nodes PATCH", "taint failed: the taint of n0 would be refused: .*the policy says no"),
                            ("pods PATCH", "hand-over failed: the hand-over of olm/catalog-0 would be refused"),
                            ("pods DELETE", "hand-over failed: the removal of olm/catalog-0 would be refused")):
        world.api.fault(f"refuse {fault}")
        finds(world, expected)
    sign_in(world, "auditor")
    finds(world, "taint unknown", "hand-over unknown")


def test_what_the_agents_report_is_judged(world):
    lead(world)
    finds(world, "agents ok", "controller ok")
    status = objects.report_status("n1", 10**6)
    status["kubelet"].update(state="Unknown", evidence="no kubelet process has been found")
    world.api.patch("nodereports", "n1", {"status": status})
    world.api.patch("nodereports", "n2", {"status": {"sickness": {"name": "DiskFull", "evidence": "no room"}}})
    world.api.patch("nodes", "n2", {"metadata": {"annotations": {"lifeboat.dev/paused": "true"}}})
    said = finds(world, "agents failed: .*cannot judge the kubelet of n1: no kubelet process",
                 "nodes warning: .*sickness on n2: DiskFull: no room", "controller warning: .*paused for n2")
    assert "agents ok" not in said


def test_on_a_node_an_agent_that_cannot_judge_its_kubelet_fails(world):
    Node(world)
    world.agent.start(healthzURL="http://127.0.0.1:1/")
    until(lambda: "heartbeat ok" in doctor(world, "--config", "/dev/null"))
    said = doctor(world, "--config", "/dev/null")
    assert "kubelet-healthz failed: http://127.0.0.1:1/" in said, said
    assert "kubelet-state failed: the agent cannot judge" in said, said
    world.api.fault("500")
    until(lambda: "heartbeat failed" in doctor(world, "--config", "/dev/null"))


def test_the_cap_on_fast_heartbeats_is_a_warning(world):
    world.start_api(catalogs=3)
    lead(world, fastHeartbeatsPerSecond=1)
    until(lambda: any(world.report(f"n{i}")["spec"]["verdict"].get("heartbeatCapped") for i in range(3)))
    finds(world, "heartbeats warning: the cap on fast heartbeats")


def test_on_a_node_healthz_is_asked_where_the_kubelet_serves_it(world):
    write("/run/healthz-at", "127.0.0.2 10300")
    node = Node(world, "--healthz-bind-address=127.0.0.2", "--healthz-port=10300")
    until(lambda: "kubelet-healthz ok: http://127.0.0.2:10300/" in doctor(world, "--config", "/dev/null"))
    node.stop_kubelet()
    node.start_kubelet("--healthz-port=0")
    assert "kubelet-healthz failed: its healthzPort is 0" in doctor(world, "--config", "/dev/null")
