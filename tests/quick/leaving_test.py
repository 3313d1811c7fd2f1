"""The one way out: the steps by which each kind of pod leaves a lost node, and what calls them off."""
import json

from node import Node, Pod
from waiting import slow, stays, until
from world import ENDS

MARKED = ["marked", "ordered", "stopped", "deleted with 30 s", "replaced", "removed"]


def protected(world):
    return {pod["name"] for pod in world.report()["spec"]["protectedPods"]}


def marks(pod):
    """What Lifeboat may change, for a while."""
    metadata = pod["metadata"]
    return (metadata["labels"], metadata.get("annotations", {}), metadata["ownerReferences"],
            metadata.get("deletionTimestamp"))


@slow
def test_each_kind_of_pod_goes_in_its_order_and_only_after_the_real_agent_has_stopped_it(world):
    world.api.workload("web", minReadySeconds=5)
    world.api.workload("bare", strategy=None)
    world.api.workload("lone", strategy="Recreate")
    node, pods = Node(world), [Pod(world, name) for name in ("web", "bare", "lone")]
    world.api.delete("catalogsources", "catalog-0")
    world.start_leader(statefulAfter="1s")
    node.start_agent(stoppedAfter="1s")
    until(lambda: len(protected(world)) == 3)
    node.stop_kubelet()
    world.until_moved("web", ["handed over", "replaced", "replacement available", *ENDS])
    world.until_moved("bare", ["handed over", "deleted with 86413 s", "replaced", *ENDS[1:]])
    world.until_moved("lone", MARKED)
    assert [(pod.signals(), pod.process.poll()) for pod in pods] == [(1, 128 + 15)] * 3


@slow
def test_a_dry_run_writes_no_stop_order_and_changes_no_pod(world):
    world.api.workload("web")
    world.api.workload("lone", strategy="Recreate")
    world.api.workload("deleted")
    world.api.delete("pods", "deleted", grace=3600)
    until(lambda: "replaced" in world.api.story("deleted"))
    before = world.api.request("GET", "pods")["items"]
    world.api.enforce_admission()
    world.controller.start("--dry-run", statefulAfter="1s")
    until(lambda: len(protected(world)) == 4)
    world.api.stop_kubelet("n0")
    until(lambda: [pod["held"]["reason"] for pod in world.report()["spec"]["protectedPods"]] == ["DryRun"] * 4)
    stays(5, lambda: not world.report()["spec"].get("stopOrders"))
    assert world.api.story("deleted") == ["deleted with 3600 s", "replaced"]
    assert world.api.request("GET", "pods")["items"] == before
    assert not world.api.get("nodes", "n0")["spec"].get("taints")


@slow
def test_uninstall_gives_back_what_a_dead_leader_has_left_half_done(world):
    pods = [world.api.workload("web"), world.api.get("pods", "catalog-0")]
    world.api.workload("lone", "slow", strategy="Recreate")
    world.api.workload("bare", strategy=None)
    world.api.slow_to_stop("slow")
    for owner in ("replicasets", "web"), ("replicasets", "bare"), ("catalogsources", "catalog-0"):
        world.api.ignore(*owner)
    world.start_leader(statefulAfter="1s")
    until(lambda: len(protected(world)) == 4)
    world.api.stop_kubelet("n0")

    def left_half_done():
        with world.controller.frozen():
            last = [world.api.story(name)[-1] for name in ("web", "lone", "bare", "catalog-0")]
            if last == ["handed over", "ordered", "deleted with 86413 s", "unlabelled"]:
                world.controller.kill()
        return not world.controller.process

    until(left_half_done)
    until(lambda: [stop["state"] for stop in world.report()["status"]["stops"]] == ["Stopping"])
    world.api.delete("leader", "lifeboat-controller")
    half_done = world.api.request("GET", "pods")["items"]
    assert "pod/shop/web: give it back" in world.run("uninstall", "--dry-run").stdout
    assert world.api.request("GET", "pods")["items"] == half_done
    done = world.run("uninstall", "-o", "json")
    assert done.returncode == 0 and not json.loads(done.stdout)["left"], done
    for pod in pods:
        assert marks(world.api.get("pods", pod["metadata"]["name"])) == marks(pod)
    assert world.api.story("bare")[-2:] == ["deleted with 30 s", "given back"]
    assert world.api.story("lone")[2] == "deleted with 30 s" and "unmarked" in world.api.story("lone")


@slow
def test_uninstall_deletes_a_spare_that_its_replica_set_might_prefer_to_the_old_pod(world):
    world.api.workload("web", minReadySeconds=3600)
    world.start_leader()
    until(lambda: "web" in protected(world))
    world.api.stop_kubelet("n0")
    until(lambda: "replaced" in world.api.story("web"))
    world.controller.stop()
    (spare,) = [pod["metadata"]["name"] for pod in world.api.request("GET", "pods")["items"]
                if pod["metadata"]["name"].startswith("web-")]
    for name, year in ("web", 2025), (spare, 2026):
        world.api.patch("pods", name, {"metadata": {"creationTimestamp": f"{year}-01-01T00:00:00Z"},
                                       "status": {"conditions": [{"type": "Ready", "status": "False"}]}})
    assert world.run("uninstall").returncode == 0
    assert world.api.story(spare) == ["deleted with 30 s"]
    assert "given back" in world.api.story("web")
    assert "deletionTimestamp" not in world.api.get("pods", "web")["metadata"]


@slow
def test_the_parts_of_olm_v1_are_protected_without_a_label_but_only_in_their_namespaces(world):
    for name, namespace, part in (("catalogd", "olmv1-system", "catalogd"),
                                  ("operator", "openshift-operator-controller", "operator-controller"),
                                  ("impostor", "shop", "catalogd")):
        world.api.workload(name, namespace, {"control-plane": f"{part}-controller-manager"})
    world.start_leader()
    until(lambda: protected(world) == {"catalog-0", "catalogd", "operator"})
    world.api.stop_kubelet("n0")
    for name in "catalogd", "operator":
        world.until_moved(name, ["handed over", "replaced", *ENDS])
    assert not world.api.story("impostor")
