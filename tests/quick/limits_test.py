"""Safety rule 11: an object that passes a limit gets a clear refusal, and harms nothing else.

Like every quick test, these run under world.py's cap on memory and the runner's cap on time.
"""
import policy_test as policy
from node import Node, Pod, hook
from waiting import slow, until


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
    node, catalog = Node(world), Pod(world)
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
    world.until_moved()
    assert catalog.signals() == 1
    assert "over the limit" not in world.controller.log() + world.agent.log()


@slow
def test_a_tenant_can_fill_neither_a_report_nor_the_deletion_rate(world):
    for i in range(300):
        world.api.put("pods", tenant_pod(f"crowd-{i}", containers=containers(64)))
    world.start_leader(deleteInterval="1m", deleteBurst=2)
    until(lambda: world.report()["spec"]["protectedPods"])
    world.api.stop_kubelet("n0")
    world.until_moved()
    spec = world.report()["spec"]
    assert [stop["name"] for stop in spec["stopOrders"] if stop["namespace"] == "olm"]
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


@slow
def test_orders_and_their_containers_end_at_their_limits_and_the_other_pods_wait_for_room(world):
    def crowd():
        return [pod for pod in world.api.request("GET", "pods")["items"] if pod["metadata"]["namespace"] != "olm"]

    world.api.delete("catalogsources", "catalog-0")
    for i in range(270):
        world.api.slow_to_stop(f"tenant-{i % 90}")
        pod = tenant_pod(f"crowd-{i}", {"namespace": f"tenant-{i % 90}"}, containers=containers(1 + i % 2 * 9))
        world.api.put("pods", {**pod, "status": {"phase": "Running"}})
    world.start_leader(deleteInterval="1ms", deleteBurst=1000)
    until(lambda: world.report()["spec"]["protectedPods"])
    world.api.stop_kubelet("n0")
    for count in range(32, 257, 32):  # this is bound by the processor, so the deadline is for progress
        until(lambda: len(world.report()["spec"]["stopOrders"]) >= count)
    until(lambda: "no room for another stop order" in world.api.messages("DeletionHeld"))
    orders = world.report()["spec"]["stopOrders"]
    assert len(orders) == 256 and 500 < sum(len(order.get("containers", [])) for order in orders) <= 512
    assert len(crowd()) == 270
    for i in range(6):
        world.api.slow_to_stop(f"tenant-{i}", False)
    until(lambda: len(crowd()) == 270 - 6 * 3)
    until(lambda: all("ordered" in world.api.story(pod["metadata"]["name"]) for pod in crowd()))


@slow
def test_holds_beyond_the_first_32_give_only_their_reason(world):
    for i in range(40):
        world.api.put("pods", tenant_pod(f"crowd-{i}"))
    world.start_leader()
    until(lambda: world.report()["spec"]["protectedPods"])
    world.api.fault("refuse pods DELETE")
    world.api.stop_kubelet("n0")

    def holds():
        pods = world.report()["spec"]["protectedPods"]
        return [pod["held"]["message"] for pod in pods if pod.get("held", {}).get("reason") == "Stalled"]

    until(lambda: len(holds()) == 41 and sum("forbidden" in hold for hold in holds()) == 32)


def test_a_selector_for_too_many_webhooks_opens_none_and_says_so(world):
    policy.install(world, "v1")
    for i in range(33):
        policy.webhook(world, f"hook-{i}", {"a": "b"})
    policy.arm(world, {"name": "v1"}, (), [policy.open_hook(selector={"matchLabels": {"a": "b"}})])
    world.api.delete("pods", "v1")
    until(lambda: policy.status(world)["phase"] == "Down" and "more than 32 configurations" in policy.condition(world))
    assert not any(policy.is_open(world, f"hook-{i}") for i in range(33))


def test_a_selector_that_is_too_long_makes_its_policy_invalid(world):
    labels = {f"label-{i}": "v" * 63 for i in range(8)}
    world.api.put("cleanuppolicies", {"metadata": {"name": "policy"}, "spec": {
        "serviceAccountName": "cleaner",
        "workload": {"kind": "Deployment", "namespace": "demo", "selector": {"matchLabels": labels}}}})
    world.start_leader()
    until(lambda: "selector.matchLabels is too long" in policy.condition(world))


def test_hooks_beyond_the_queue_are_dropped_with_a_line(world):
    node = Node(world)
    for i in range(300):
        hook("kubelet-lost", f"wait-{i}", "sleep 600")
    node.start_agent(stoppedAfter="1s", hookTimeout="10m")
    node.stop_kubelet()
    until(lambda: "KubeletLost" in node.events())
    node.start_kubelet()
    until(lambda: "kubelet-back: its hooks were dropped, because 256 are waiting" in world.agent.log())
