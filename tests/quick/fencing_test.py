"""The real fencer and controller, with Debian's fence_ipmilan against ipmi_sim and fence_redfish against a fake.

tests/unit/fencing_test.c has the many cases. Here n0 has a pod that needs a proof.
"""
import base64
import contextlib
import json
import subprocess

import objects
from doctor_test import sign_in
from waiting import slow, stays, until
from world import ENVIRONMENT, HOME, LIFEBOAT, REPO, Daemon, spawn, spawn_fake, write

PASSWORD = "$(Hunter2);'x"
# A machine without power is silent. While the file "stuck" exists, no machine's power changes.
CHASSIS = f"""#!/bin/sh
cd {HOME}
[ $2 = set ] || exec echo "power:$(cat $1.power)"
echo "$1 $4" >>switched
[ ! -e stuck ] || exit 0
label=null; [ $4 = 1 ] || label='""'
curl -sS -o /dev/null --cacert good.crt -X PATCH https://127.0.0.1:$(cat port)/api/v1/nodes/$1 \\
    -d "{{\\"metadata\\": {{\\"labels\\": {{\\"{objects.SILENT}\\": $label}}}}}}"
echo $4 >$1.new && mv $1.new $1.power
"""


def set_secret(world, password=PASSWORD, name="bmc", **more):
    data = {"username": "admin", "password": password, **more}
    world.api.put("secrets", {"metadata": {"name": name, "namespace": "lifeboat"},
                              "data": {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}})


def add_device(world, agent, wiring, name="rack", secret="bmc", power_on=False, **parameters):
    """`wiring` maps each node to the machine whose BMC it gets."""
    parameters |= {"lanplus": "1", "cipher": "3"} if agent == "fence_ipmilan" else {}
    world.api.put("fencedevices", {"metadata": {"name": name}, "spec": {
        "agent": agent, "secretName": secret, "powerOn": power_on, "parameters": {"ip": "127.0.0.1", **parameters},
        "nodes": [{"name": node, "parameters": {"ipport": f"623{machine[1]}"}} for node, machine in wiring.items()]}})


def plug(world, device="rack", node="n0"):
    return {each["name"]: each for each in world.api.get("fencedevices", device)["status"]["nodes"]}[node]


def switched():
    return (HOME / "switched").read_text().splitlines()


def cut_off(world, node="n0"):
    world.api.patch("nodes", node, {"metadata": {"labels": {objects.SILENT: ""}}})


def held_because(world, words):
    until(lambda: any(pod["held"]["reason"] == "NoProof" and words in pod["held"]["message"]
                      for pod in world.report()["spec"]["protectedPods"]))
    assert world.api.story("db-0") == []


def start_fencer(fencer):
    fencer.process = spawn("fencer", LIFEBOAT, "fencer", "--health-address", "127.0.0.1:9480")


@contextlib.contextmanager
def fencing(world, agent, wiring, pod=True, **device):
    world.start_api(nodes=4, catalogs=0)
    chassis = write(HOME / "chassis", CHASSIS, 0o755)
    write(HOME / "switched", "")
    for machine in set(wiring.values()):
        write(HOME / f"{machine}.power", "1\n")
        port = f"623{machine[1]}"
        if agent == "fence_redfish":
            spawn_fake("redfish", HOME / "good.pem", port, PASSWORD, chassis, machine)
        else:
            spawn("bmc", "env", f"BMC_PASSWORD={PASSWORD}", REPO / "tests/fake/bmc", HOME / machine, "127.0.0.1", port,
                  chassis, machine)
    if pod:
        world.api.put("pods", {
            "metadata": {"name": "db-0", "namespace": "shop", "labels": {"lifeboat.dev/failover": "true"},
                         "ownerReferences": [objects.reference("example.com/v1", "Database", "db")]},
            "spec": {"nodeName": "n0", "containers": [{"name": "main"}]}, "status": {"phase": "Running"}})
    set_secret(world)
    add_device(world, agent, wiring, **device)
    world.start_leader(fenceAfter="10s")
    fencer = Daemon("fencer", 9480)
    start_fencer(fencer)
    until(lambda: all(plug(world, node=node)["lastOn"] for node in wiring))
    yield fencer
    shown = [fencer.log(), world.controller.log(), world.api.events(), world.api.request("GET", "fencedevices"),
             world.api.request("GET", "nodereports")]
    assert "Hunter" not in json.dumps(shown)
    fencer.stop()


@slow
def test_ipmi_a_wrong_password_holds_and_then_the_machine_goes_off_and_on(world):
    with fencing(world, "fence_ipmilan", {"n0": "n0"}, power_on=True) as fencer:
        set_secret(world, "Hunter3")
        cut_off(world)
        held_because(world, "check its address, the password")
        fencer.kill()
        set_secret(world)
        start_fencer(fencer)
        until(lambda: not world.api.get("pods", "db-0"))
        until(lambda: switched() == ["n0 0", "n0 1"])
        assert "A fence device reads that its machine is off" in world.api.messages("ForceDeleted")


@slow
def test_redfish_a_device_that_cannot_switch_off_holds_until_the_power_goes(world):
    with fencing(world, "fence_redfish", {"n0": "n0"}, ssl_insecure="1", power_timeout="2"):
        write(HOME / "stuck", "")
        cut_off(world)
        held_because(world, "the device took the command, but the power did not change")
        write(HOME / "n0.power", "0\n")
        until(lambda: not world.api.get("pods", "db-0"))
        assert "n0 1" not in switched()
        sign_in(world)
        said = world.run("doctor", "--kubeconfig", "mine").stdout
        assert 'cannot be fenced: the fence device rack reads "off"' in said, said
        assert "no agent is heard from n0" in said, said


@slow
def test_a_device_that_is_wired_to_another_machine_switches_that_on_again(world):
    with fencing(world, "fence_ipmilan", {"n0": "n1"}):
        cut_off(world)
        until(lambda: switched() == ["n1 0", "n1 1"])
        held_because(world, "wired wrongly")
        assert "n1 fell silent" in world.api.messages("Miswired")
        stays(5, lambda: world.api.story("db-0") == [] and len(switched()) == 2)


@slow
def test_a_mistake_is_named_in_the_status_the_metric_and_doctor(world):
    with fencing(world, "fence_redfish", {"n0": "n0"}, pod=False, ssl_insecure="1"):
        spawn_fake("redfish", HOME / "good.pem", "6231", PASSWORD, HOME / "chassis", "n1")
        set_secret(world, name="typo", pasword="Hunter4")
        mistakes = {
            "there is no Secret none": {"secret": "none"},
            "has no parameter pasword": {"secret": "typo", "ssl_insecure": "1"},
            "certificate is not trusted": {"ssl_insecure": "false"},
            "does not answer": {"ip": "127.0.0.2"},
            "missing_as_off is refused": {"missing_as_off": "false"},
            "n0 has the same parameters": {"wiring": {"n1": "n0"}},
            "could not be started": {"agent": "fence_none"},
        }
        for number, mistake in enumerate(mistakes.values()):
            add_device(world, **{"agent": "fence_redfish", "wiring": {"n1": "n1"}, "name": f"d{number}", **mistake})
        for number, words in enumerate(mistakes):
            until(lambda: words in plug(world, f"d{number}", "n1")["message"])
        world.api.put("pods", {
            "metadata": {"name": "db-0", "namespace": "shop", "labels": {"lifeboat.dev/failover": "stateful"},
                         "ownerReferences": [objects.reference("apps/v1", "StatefulSet", "db")]},
            "spec": {"nodeName": "n1", "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}})
        until(lambda: world.controller.metric('lifeboat_node_unfenceable{node="n1"}') == 1)
        until(lambda: world.report("n1")["spec"]["protectedPods"])
        sign_in(world)
        said = world.run("doctor", "--kubeconfig", "mine").stdout
        assert "n1 has a stateful pod, and cannot be fenced: the fence device d0" in said, said
        assert switched() == []


def fence_test(node, answer="y\n"):
    done = subprocess.run([LIFEBOAT, "fence-test", node], input=answer, text=True, env=ENVIRONMENT,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.returncode, done.stdout.splitlines()[-1]


@slow
def test_fence_test_asks_first_and_passes(world):
    with fencing(world, "fence_ipmilan", {"n0": "n0"}):
        assert fence_test("n0") == (1, "lifeboat: refused to switch n0 off: it is not cordoned; drain it first")
        world.api.patch("nodes", "n0", {"spec": {"unschedulable": True}})
        assert "still has the pod shop/db-0" in fence_test("n0")[1]
        world.api.delete("pods", "db-0")
        assert fence_test("n0", "") == (1, "lifeboat: not confirmed, so nothing was switched")
        assert switched() == []
        code, said = fence_test("n0")
        assert code == 0 and said.startswith("Passed: n0 went off"), said
        assert switched() == ["n0 0", "n0 1"] and plug(world)["testedAt"]


@slow
def test_fence_test_finds_the_wrong_machine(world):
    with fencing(world, "fence_ipmilan", {"n0": "n1"}, pod=False):
        world.api.patch("nodes", "n0", {"spec": {"unschedulable": True}})
        assert fence_test("n0") == (1, "Failed: n0 kept running and n1 went off, so the device is wired wrongly")
        assert switched() == ["n1 0", "n1 1"] and plug(world)["power"] == "Miswired"
