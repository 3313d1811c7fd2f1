"""Both daemons against an API server that misbehaves in ways that the real one cannot be made to."""
import json
import re
import time

import objects
from waiting import slow, stays, until


def recovered(world):
    return (world.agent.get("/readyz") and world.controller.get("/readyz")
            and world.controller.metric("lifeboat_controller_leader") == 1
            and world.controller.metric('lifeboat_nodes{healthy="true"}') == 3)


def start(world):
    assert world.api
    world.controller.start(markCatalogPods=False)
    world.agent.start(nodeName="n1", shutdownDelay="0s")
    until(lambda: recovered(world))


def harmless(world):
    return not [request for request in world.api.requests() if re.match("PATCH nodes|DELETE", request)]


def recover(world):
    assert harmless(world)
    world.api.fault("none")
    until(lambda: recovered(world))
    assert harmless(world)
    assert world.controller.metric('lifeboat_protected_pods{kind="Catalog"}') == 1


def survives(world, fault, pattern, agent_too=True):
    """The daemons log the pattern, do not spin, touch no node or pod, and recover."""
    start(world)
    time.sleep(2)  # a connection counts as sound only once it has lasted
    began = time.monotonic()
    world.api.fault(fault)
    for daemon in [world.controller] + [world.agent] * agent_too:
        until(lambda: re.search(pattern, daemon.log()))
    time.sleep(3)
    # There are about 20 watches, each of which backs off. A busy loop makes thousands of requests a second.
    assert len(world.api.requests()) < 40 * (time.monotonic() - began + 2)
    recover(world)


@slow
def test_idle_connections_that_the_server_has_closed_cost_nothing(world):
    world.start_leader()
    until(lambda: world.report()["spec"]["protectedPods"])
    failed_writes = world.controller.metric("lifeboat_controller_failed_writes_total")
    world.api.fault("idle")
    world.api.stop_kubelet("n0")
    world.until_moved()
    assert not re.search("(Send|Recv) failure|Connection died|Empty reply", world.controller.log())
    assert world.controller.metric("lifeboat_controller_failed_writes_total") == failed_writes


@slow
def test_a_storm_of_500(world):
    survives(world, "500", r"etcd is unwell \(HTTP 500\)")


@slow
def test_a_storm_of_429(world):
    survives(world, "429", r"too many requests \(HTTP 429\)")


@slow
def test_a_storm_of_410(world):
    survives(world, "410", r"too old resource version \(HTTP 410\)")


def test_replies_that_are_cut_off(world):
    survives(world, "cut", "transfer closed with")


@slow
def test_an_oversized_watch_event(world):
    survives(world, "oversized", "over the limit of 4 MiB")


@slow
def test_an_oversized_reply(world):
    survives(world, "oversized-list", "over the limit of 32 MiB", agent_too=False)


@slow
def test_a_proxys_page_with_status_200(world):
    survives(world, "html", "Please sign in")


@slow
def test_a_proxys_page_with_status_404(world):
    survives(world, "html-404", "HTTP 404: <html>No such page")


@slow
def test_json_that_is_no_list(world):
    survives(world, "empty", "is not a list|not whole JSON")


@slow
def test_a_wrong_certificate(world):
    survives(world, "certificate", "SSL certificate problem")


@slow
def test_watches_that_stall_are_listed_anew_and_nothing_is_done(world):
    start(world)
    world.api.fault("stall")
    until(lambda: world.api.requests().count("GET leases ") >= 6)  # three lists and watches: over a Lease's timeout
    recover(world)


@slow
def test_a_watch_that_is_split_at_every_byte_loses_nothing(world):
    start(world)
    world.api.fault("split")
    until(lambda: len([request for request in world.api.requests() if request.startswith("PUT leader")]) > 1)
    until(lambda: recovered(world))
    for count in range(2, 8):
        pod = objects.catalog_pod("catalog-0", "n1")
        pod["metadata"].update(name=f"pod-{count}", uid=objects.uid(f"pod-{count}"))
        world.api.put("pods", pod)
        until(lambda: world.controller.metric('lifeboat_protected_pods{kind="Catalog"}') == count)
    until(lambda: len(json.loads(world.run("pods", "-o", "json").stdout)["pods"]) == 6 and recovered(world))
    assert not re.search("no watch event", world.controller.log() + world.agent.log())


@slow
def test_a_workload_that_came_back_behind_a_stalled_watch_is_not_cleaned_up_the_moment_it_goes_again(world):
    start(world)
    world.api.put("secrets", {"metadata": {"name": "lock", "namespace": "demo"}})
    world.api.put("cleanuppolicies", {
        "metadata": {"name": "policy"}, "status": {"armedFor": "Deployment demo/operator"},
        "spec": {"workload": {"kind": "Deployment", "namespace": "demo", "name": "operator"}, "after": "15s",
                 "serviceAccountName": "cleaner",
                 "onceDeleted": [{"delete": {"apiVersion": "v1", "kind": "Secret", "namespace": "demo",
                                             "name": "lock"}}]}})
    until(lambda: world.api.get("cleanuppolicies", "policy")["status"]["phase"] == "Deleted")
    world.api.fault("stall")
    until(lambda: world.api.requests().count("GET deployments ") >= 2)
    world.api.put("deployments", {"metadata": {"name": "operator", "namespace": "demo"},
                                  "spec": {"selector": {"matchLabels": {"app": "operator"}}}})
    until(lambda: "a fresh read found that the workload exists" in world.controller.log())
    world.api.delete("deployments", "operator")
    stays(5, lambda: world.api.get("secrets", "lock"))
