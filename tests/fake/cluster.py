"""The state of the fake API server: a healthy cluster whose kubelets renew and whose agents beat.

On a node with the label objects.STOPPED the kubelet renews nothing, and the agent says that it is lost.
"""
import asyncio
import copy
import json
import time

import objects


class Cluster:
    def __init__(self, nodes: int, catalogs: int, hosts: int) -> None:
        self.version = 0
        self.store: dict[str, dict[str, dict]] = {}
        self.watchers: dict[str, list] = {}
        self.deleted: dict[str, list[dict]] = {}
        self.real: set[tuple[str, str]] = set()  # Leases and reports that a client keeps, so we no longer do
        self.names = [f"n{i}" for i in range(nodes)]
        self.put("namespaces", {"metadata": {"name": "lifeboat"}})
        for i, name in enumerate(self.names):
            self.put("nodes", objects.node(name))
            self.put("leases", objects.lease(name))
            spec = {"heartbeatMillis": 60000, "verdict": {"state": "Healthy"}}
            self.put("nodereports", {"metadata": {"name": name, "generation": 1}, "spec": spec, "status": objects.report_status(name, 1)})
            for j in range(3):
                self.put("deployments", {"metadata": {"name": f"application-{i}-{j}", "namespace": f"team-{i // 10}"}})
        for i in range(catalogs):
            self.put("catalogsources", {"metadata": {"name": f"catalog-{i}", "namespace": "olm"}})
            self.put("pods", objects.catalog_pod(f"catalog-{i}", self.names[i % hosts]))

    def put(self, kind: str, item: dict) -> dict:
        self.version += 1
        metadata = item["metadata"]
        metadata.setdefault("uid", objects.uid(kind + metadata["name"] + "+" * len(self.deleted.get(kind, []))))
        metadata["resourceVersion"] = str(self.version)
        self.store.setdefault(kind, {})[metadata["name"]] = item
        self.tell(kind, "MODIFIED", item)
        return item

    def tell(self, kind: str, change: str, item: dict) -> None:
        for wants, send in self.watchers.get(kind, []):
            if wants(item):
                send(json.dumps({"type": change, "object": item}).encode() + b"\n")

    def write(self, kind: str, item: dict) -> dict:
        """A client's write."""
        metadata = item["metadata"]
        old = self.store.get(kind, {}).get(metadata["name"])
        metadata["generation"] = old["metadata"].get("generation", 1) + (old.get("spec") != item.get("spec")) if old else metadata.get("generation", 1)
        if kind == "leases" or (old and old.get("status") != item.get("status")):
            self.real.add((kind, metadata["name"]))
        return self.put(kind, item)

    def delete(self, kind: str, name: str) -> None:
        item = self.store[kind].pop(name)
        self.version += 1
        item["metadata"]["resourceVersion"] = str(self.version)
        self.deleted.setdefault(kind, []).append(item)
        self.tell(kind, "DELETED", item)

    def backup(self) -> None:
        self.saved = copy.deepcopy((self.version, self.store, self.deleted))

    def restore(self) -> None:
        self.version, self.store, self.deleted = self.saved

    async def live(self) -> None:
        """Each Lease every 10 s, each report as its spec says, and each Node every 5 minutes."""
        count, last = len(self.names), time.monotonic()
        while True:
            await asyncio.sleep(0.05)
            moment = time.monotonic()
            for i, name in enumerate(self.names):
                def due(period: float) -> bool:
                    return (moment + period * i / count) // period > (last + period * i / count) // period
                report = self.store["nodereports"].get(name)
                if not report or name not in self.store["nodes"]:
                    continue
                stopped = objects.STOPPED in self.store["nodes"][name]["metadata"]["labels"]
                if due(10) and not stopped and ("leases", name) not in self.real:
                    self.put("leases", objects.lease(name))
                if due(report["spec"]["heartbeatMillis"] / 1000) and ("nodereports", name) not in self.real:
                    self.put("nodereports", {**report, "status": objects.report_status(name, int(moment * 1000), stopped)})
                if due(300):
                    self.put("nodes", self.store["nodes"][name])
            last = moment
