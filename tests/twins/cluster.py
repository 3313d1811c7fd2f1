"""The lab's API server, and the workloads in it. This runs on the control plane's network."""
import json
import os
import time
import urllib.request
from typing import Callable

import manifests
from draw import Workload

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
PATIENCE_S = 240


def api(path: str, body: dict | None = None, method: str | None = None) -> dict:
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    request = urllib.request.Request(f"http://{os.environ['LAB_PROXY']}{path}", body and json.dumps(body).encode(),
                                     {"Content-Type": kind}, method=method)
    with OPENER.open(request, timeout=30) as response:
        return json.load(response)


def collection(namespace: str, api_version: str, kind: str) -> str:
    return f"/{'api' if api_version == 'v1' else 'apis'}/{api_version}/namespaces/{namespace}/{kind.lower()}s"


def create(namespace: str, item: dict) -> dict:
    return api(collection(namespace, item["apiVersion"], item["kind"]), item)


def change(workload: Workload, spec: dict) -> None:
    """Of both twins, and of the owners that have no controller to pass it on."""
    for kind in filter(None, (workload.owner, manifests.CHILDREN.get(workload.owner))):
        for protected in True, False:
            path = collection(workload.name(protected), manifests.API_VERSIONS[kind], kind)
            api(f"{path}/twin", {"spec": spec}, "PATCH")


def pods() -> list[dict]:
    return api("/api/v1/pods?labelSelector=app=twin&resourceVersion=0")["items"]


def is_ready(pod: dict) -> bool:
    return "deletionTimestamp" not in pod["metadata"] and any(
        (each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", []))


def until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up on {what}")
        time.sleep(1)


def fill(node: str, pod_count: int, action: Callable[[], None]) -> None:
    """Does that while the other node is cordoned, and returns once so many pods are Ready."""
    other = f"/api/v1/nodes/{'n2' if node == 'n1' else 'n1'}"
    api(other, {"spec": {"unschedulable": True}}, "PATCH")
    action()
    until(lambda: sum(map(is_ready, pods())) == pod_count, f"the pods on {node}")
    api(other, {"spec": {"unschedulable": None}}, "PATCH")


def set_up(workloads: list[Workload]) -> dict[str, str]:
    """Returns the address of each one's Service."""
    twins = [(workload, protected) for workload in workloads for protected in (True, False)]

    def create_owners() -> None:
        for workload, protected in twins:
            name = workload.name(protected)
            api("/api/v1/namespaces", {"metadata": {"name": name}})
            parent = create(name, manifests.owner(workload, protected, workload.owner))
            if workload.owner in manifests.CHILDREN:
                create(name, manifests.child(workload, protected, parent))

    def scale_up() -> None:
        for workload in workloads:
            change(workload, {"replicas": workload.replicas})

    fill("n1", sum(workload.struck for workload, _ in twins), create_owners)
    fill("n2", sum(workload.replicas for workload, _ in twins), scale_up)
    for workload, protected in twins:
        for item in manifests.surroundings(workload):
            create(workload.name(protected), item)
    return {workload.name(protected): create(workload.name(protected), manifests.service(workload, protected))
            ["spec"]["clusterIP"] for workload, protected in twins}


def meddle(workloads: list[Workload]) -> None:
    """What a pipeline or an autoscaler does, unaware of the fault."""
    for workload in workloads:
        if "rolling" in workload.quirks:
            change(workload, {"template": {"metadata": {"annotations": {"version": "2"}}}})
        if "scaled" in workload.quirks:
            change(workload, {"replicas": workload.replicas + 1})
