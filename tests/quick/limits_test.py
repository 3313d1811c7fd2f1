"""Safety rule 11: an object that passes a limit gets a clear refusal, and harms nothing else."""
from node import Node
from waiting import slow, until

# A sanitized daemon holds on to what it has freed, so this is far more than the benchmark allows.
MEMORY_CAP_MB = 600


def tenant_pod(name, metadata=None, **spec):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": True}
    pod = {"metadata": {"name": name, "namespace": "tenant", "labels": {}, "ownerReferences": [owner],
                        **(metadata or {})},
           "spec": {"nodeName": "n0", "containers": [{"name": "main"}], **spec}}
    pod["metadata"]["labels"]["lifeboat.dev/failover"] = "true"
    return pod


def containers(count):
    return [{"name": f"c{i}".ljust(63, "x")} for i in range(count)]


OVER_A_LIMIT = [
    tenant_pod("containers", containers=containers(65)),
    tenant_pod("placement", tolerations=[{"key": "k" * 60, "operator": "Exists"}] * 100),
    tenant_pod("labels", {"labels": {f"label-{i}": "v" * 63 for i in range(60)}}),
    tenant_pod("values", tolerations=[{"operator": "Exists"}] * 50000),
    tenant_pod("bytes", volumes=[{"name": "v" * 16000}] * 60),
]
WITHIN_THE_LIMITS = [
    tenant_pod("wide", containers=containers(64)),
    tenant_pod("environment", containers=[{"name": "main", "env": [{"name": "A", "value": "\x01" * 950000}]}]),
    tenant_pod("annotation", {"annotations": {"note": "\x01" * 250000}}),
]


@slow
def test_pods_over_each_limit_are_skipped_with_an_event_and_a_catalog_still_fails_over(world):
    for pod in OVER_A_LIMIT[::2] + WITHIN_THE_LIMITS[::2]:  # these are listed, and the others watched
        world.api.put("pods", pod)
    node = Node(world)
    world.start_leader()
    node.start_agent(stoppedAfter="1s")
    for pod in OVER_A_LIMIT[1::2] + WITHIN_THE_LIMITS[1::2]:
        world.api.put("pods", pod)

    def names(pods):
        return {pod["metadata"]["name"] for pod in pods}

    until(lambda: {event["involvedObject"]["name"] for event in world.api.events("NotProtected")
                   if "too large" in event["message"]} == names(OVER_A_LIMIT))
    until(lambda: {pod["name"] for pod in world.report()["spec"]["protectedPods"]}
          == names(WITHIN_THE_LIMITS) | {"catalog-0"})
    node.stop_kubelet()
    until(lambda: not world.api.get("pods", "catalog-0"))
    assert max(world.controller.peak_mb(), world.agent.peak_mb()) < MEMORY_CAP_MB
    assert "over the limit" not in world.controller.log() + world.agent.log()


@slow
def test_a_tenant_can_fill_neither_a_report_nor_the_deletion_rate(world):
    for i in range(300):
        world.api.put("pods", tenant_pod(f"crowd-{i}", containers=containers(64)))
    world.start_leader(deleteInterval="1m", deleteBurst=2)
    until(lambda: world.report()["spec"]["protectedPods"])
    world.api.stop_kubelet("n0")
    until(lambda: not world.api.get("pods", "catalog-0"))
    spec = world.report()["spec"]
    assert [stop["name"] for stop in spec["pendingStops"] + spec["stopOrders"] if stop["namespace"] == "olm"]
    assert len(spec["protectedPods"]) == 256 and len(str(spec)) < 512 << 10
    until(lambda: "RateLimited" in world.run("nodes").stdout)


def test_a_policy_whose_selector_is_too_wide_says_so(world):
    def status():
        return str(world.api.get("cleanuppolicies", "wide")["status"])

    for i in range(9):
        world.api.put("deployments", {"metadata": {"name": f"many-{i}", "labels": {"app": "many"}}})
    world.api.put("cleanuppolicies", {"metadata": {"name": "wide"}, "spec": {
        "serviceAccountName": "cleaner",
        "workload": {"kind": "Deployment", "namespace": "demo", "selector": {"matchLabels": {"app": "many"}}}}})
    world.start_leader()
    until(lambda: "More than 8 workloads match" in status())
