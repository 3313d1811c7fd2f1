"""What OLM and the ReplicaSet controller do in the fake cluster. A new pod is Ready at once, on an untainted node.

An owner with the label objects.IGNORED has no controller at work.
"""
import time

import objects
import stories


class Owners:
    def __init__(self, cluster) -> None:
        self.cluster = cluster
        self.ready_at: dict[str, float] = {}  # of the pods that we have made

    def at_work(self, kind: str) -> list[dict]:
        return [owner for owner in self.cluster.store.get(kind, {}).values()
                if objects.IGNORED not in owner["metadata"].get("labels", {})]

    def create(self, owner: dict, pod: dict) -> None:
        nodes = [name for name, node in self.cluster.store["nodes"].items()
                 if not node["spec"].get("taints") and objects.STOPPED not in node["metadata"]["labels"]]
        if nodes:
            name = pod["metadata"]["name"] = f"{owner['metadata']['name']}-new{len(self.ready_at)}"
            pod["spec"] = {**pod["spec"], "nodeName": nodes[-1]}
            self.ready_at[name] = time.monotonic()
            self.cluster.put("pods", pod)
            stories.tell_siblings(self.cluster.store, owner, "replaced", but=self.ready_at)

    def step(self) -> None:
        pods = list(self.cluster.store.get("pods", {}).values())
        # For OLM any pod with the label counts, even one that is Terminating.
        served = {pod["metadata"].get("labels", {}).get("olm.catalogSource") for pod in pods}
        for catalog in self.at_work("catalogsources"):
            if catalog["metadata"]["name"] not in served:
                self.create(catalog, objects.catalog_pod(catalog["metadata"]["name"], ""))
        for replica_set in self.at_work("replicasets"):
            self.step_replica_set(replica_set, pods)

    def step_replica_set(self, owner: dict, pods: list[dict]) -> None:
        names = [pod["metadata"]["name"] for pod in pods if "deletionTimestamp" not in pod["metadata"]
                 and objects.controller_uid(pod) == owner["metadata"]["uid"]]
        if len(names) < owner["spec"]["replicas"]:
            self.create(owner, objects.replica(owner, ""))
        ready_by = time.monotonic() - owner["spec"].get("minReadySeconds", 0)
        status = {"readyReplicas": len(names),
                  "availableReplicas": sum(self.ready_at.get(name, ready_by) <= ready_by for name in names)}
        if "minReadySeconds" in owner["spec"] and status["availableReplicas"] > owner["status"]["availableReplicas"]:
            stories.tell_siblings(self.cluster.store, owner, "replacement available", but=self.ready_at)
        if status != owner["status"]:
            self.cluster.put("replicasets", {**owner, "status": status})
