"""What the two daemons do that needs nothing of a real cluster."""
import re
import time

import objects
from node import Node
from waiting import slow, stays, until
from world import HOME, Daemon, write


def test_bad_input_gives_one_line_with_the_file_the_place_and_the_cause_and_exit_code_2(world):
    write("/run/unknown.yaml", "# a comment\nnoSuchKey: 1\n")
    write("/run/broken.yaml", "clusters: [\n  {name: a\n")
    for daemon in "agent", "controller":
        for pattern, *arguments in (["no-such-flag", "--no-such-flag"],
                                    ["/run/none.*No such file", "--kubeconfig", "/run/none"],
                                    ["/run/broken.yaml:[0-9]+", "--kubeconfig", "/run/broken.yaml"],
                                    ["/run/none.*No such file", "--config", "/run/none"],
                                    ["/run/unknown.yaml:2.*noSuchKey", "--config", "/run/unknown.yaml"]):
            done = world.run(daemon, *arguments)
            assert done.returncode == 2 and re.fullmatch(f".*{pattern}.*\n", done.stdout + done.stderr), done


@slow
def test_heartbeats_are_slow_until_a_protected_pod_arrives_and_again_once_it_has_left(world):
    def stored():
        return world.agent.metric('lifeboat_agent_heartbeats_total{result="stored"}')

    world.api.delete("pods", "catalog-0")
    world.controller.start()
    Node(world).start_agent()
    assert world.report()["spec"]["heartbeatMillis"] == 60000
    before = stored()
    time.sleep(8)
    assert stored() - before <= 2
    world.api.put("pods", objects.catalog_pod("catalog-0", "n0"))
    until(lambda: world.report()["spec"]["heartbeatMillis"] == 2000)
    before = stored()
    until(lambda: stored() - before >= 4)
    world.api.delete("catalogsources", "catalog-0")
    until(lambda: world.report()["spec"]["heartbeatMillis"] == 60000)


def test_a_recreate_loop_names_the_manager_of_the_spec(world):
    managers = [{"manager": "labeller", "fieldsV1": {}}, {"manager": "keeper", "fieldsV1": {"f:spec": {}}}]
    world.start_leader(loopThreshold=2)
    while not world.api.events("RecreateLoop"):
        world.api.put("deployments", {"metadata": {"name": "looper", "namespace": "demo", "managedFields": managers}})
        time.sleep(0.2)
        world.api.delete("deployments", "looper")
    assert "by keeper" in world.api.messages("RecreateLoop")


@slow
def test_the_health_address_ignores_the_config_and_wants_an_agent_that_can_do_its_job(world):
    def ready():
        return Daemon("agent", 9477).get("/readyz")

    Node(world)
    write(HOME / "cgroup/cgroup.procs", "")
    world.controller.start("--health-address", "127.0.0.1:9480")
    assert until(lambda: Daemon("controller", 9480).get("/readyz")) and not Daemon("controller", 9480).get("/metrics")
    for wrong in {"healthzURL": "http://127.0.0.1:1/"}, {"cgroupRoot": "/none"}, {}:
        world.agent.start("--health-address", "127.0.0.1:9477", **wrong)
        until(lambda: world.agent.get("/readyz"))
        if wrong:
            stays(3, lambda: not ready())
            world.agent.stop()
    until(ready)
    assert world.run("agent", "--health-address", "nowhere").returncode == 2
