"""What becomes of the nodes, and of each workload's pods and processes, looked at once a second."""
import collections
import contextlib
import json
import os
import pathlib
import threading
import time

import cluster
from draw import Workload


def follow_pods(version: str, pods: dict[str, dict]) -> None:
    """The API server ends a watch that falls behind, so it is begun again where it ended."""
    while True:
        for event in map(json.loads, cluster.OPENER.open(
                cluster.url(f"/api/v1/pods?labelSelector=app=twin&watch=1&resourceVersion={version}"))):
            pod = event["object"]
            version = pod["metadata"]["resourceVersion"]
            pods[pod["metadata"]["uid"]] = summary(pod, event["type"] == "DELETED")


def summary(pod: dict, gone: bool = False) -> dict:
    state = ("gone" if gone else "finished" if cluster.is_finished(pod) else
             "ready" if cluster.is_ready(pod) else "unready")
    return {"namespace": pod["metadata"]["namespace"], "name": pod["metadata"]["name"],
            "node": pod["spec"].get("nodeName"), "state": state}


def count_processes() -> collections.Counter:
    """A pod's process has its workload's name as its last argument."""
    found = {}
    for init in cluster.lab_folder().glob("n[12]/init.pid"):
        with contextlib.suppress(OSError):  # the node is off
            first = pathlib.Path("/proc", init.read_text().strip())
            if (first / "comm").read_text() != "systemd\n":  # it is booting, and still has this machine's /proc
                continue
            proc = f"{first}/root/proc"
            for process in (f"{proc}/{pid}" for pid in os.listdir(proc) if pid.isdigit()):
                with contextlib.suppress(OSError), open(f"{process}/cmdline", "rb") as arguments:
                    _, mark, name = arguments.read().rstrip(b"\0").rpartition(b"\0twin:")
                    if mark:
                        found[process] = name.decode()
    # One that has ended during this look may never have run beside one that was found later.
    return collections.Counter(name for process, name in found.items() if os.path.exists(process))


def look_at_nodes() -> dict[str, dict]:
    renewals = cluster.lease_renewals()
    return {node["metadata"]["name"]: {
        "ready": cluster.is_true(node, "Ready"), "renewed": renewals.get(node["metadata"]["name"]),
        "taints": [taint["key"] for taint in node["spec"].get("taints", [])]}
        for node in cluster.api("/api/v1/nodes?resourceVersion=0")["items"]}


def record(workloads: list[Workload], path: pathlib.Path) -> None:
    """Appends a line of JSON for each look, for 15 minutes. A pod that has gone stays in it."""
    listed = cluster.api(cluster.PODS)
    pods = {pod["metadata"]["uid"]: summary(pod) for pod in listed["items"]}
    watch = threading.Thread(target=follow_pods, args=(listed["metadata"]["resourceVersion"], pods), daemon=True)
    watch.start()
    scaled = [workload.name(protected) for workload in workloads for protected in (True, False)
              if workload.has("scaled", "autoscaled")]
    with open(path, "w") as file:
        for _ in range(900):
            assert watch.is_alive(), "the watch of the pods has ended"
            replicas = {name: cluster.api(f"/apis/apps/v1/namespaces/{name}/deployments/twin/scale")["spec"]["replicas"]
                        for name in scaled}
            look = {"time": time.time(), "pods": pods.copy(), "processes": count_processes(), "replicas": replicas,
                    "nodes": look_at_nodes()}
            print(json.dumps(look), file=file, flush=True)
            time.sleep(1)
