"""The dashboard's queries and the hook alert's, in a real Prometheus that scrapes the real controller."""
import json
import urllib.parse
import urllib.request

import objects
from waiting import slow, until
from world import HOME, REPO, spawn, write

COMPONENTS = REPO / "packaging/kubernetes/components"


def series(query):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                "http://127.0.0.1:9090/api/v1/query?" + urllib.parse.urlencode({"query": query})) as reply:
            return [each["metric"] for each in json.load(reply)["data"]["result"]]
    except OSError:
        return []


def scrape():
    config = {"scrape_configs": [{"job_name": "a", "scrape_interval": "1s",
                                  "static_configs": [{"targets": ["127.0.0.1:9479"]}]}]}
    spawn("prometheus", "prometheus", "--config.file", write(HOME / "prometheus.yaml", json.dumps(config)),
          "--storage.tsdb.path", HOME / "data", "--web.listen-address", "127.0.0.1:9090")


@slow
def test_each_query_has_data_during_a_loss_with_the_labels_of_its_legend(world):
    pod = objects.catalog_pod("db-0", "n0")
    pod["metadata"] = {"name": "db-0", "namespace": "shop", "labels": {"lifeboat.dev/failover": "true"},
                       "ownerReferences": [
        {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": objects.uid("db"), "controller": True}]}
    world.api.put("pods", pod)
    world.api.patch("nodes", "n0", {"metadata": {"annotations": {"lifeboat.dev/paused": "true"}}})
    world.start_leader()
    scrape()
    world.api.stop_kubelet("n0")
    panels = json.loads((COMPONENTS / "dashboard/lifeboat.json").read_text())["panels"]
    for target in (target for panel in panels for target in panel["targets"]):
        print(target["expr"])
        labels = until(lambda: series(target["expr"].replace("$__rate_interval", "1m")))[0]
        assert all(f"{{{{{name}}}}}" in target.get("legendFormat", "") for name in labels)
        assert len(labels) == target.get("legendFormat", "").count("{{")


def test_a_failed_shutdown_hook_is_told_by_the_controller_after_the_next_boot_too(world):
    failed = {"time": objects.now(), "event": "shutdown", "hook": "flush", "ok": False, "result": "exited with code 1"}
    name = 'lifeboat_node_hook_failed_timestamp_seconds{node="n1",event="shutdown"}'
    world.start_leader()
    world.api.patch("nodereports", "n1", {"status": {"hooks": [failed]}})
    until(lambda: world.controller.metric(name))
    world.api.patch("nodereports", "n1", {"status": {"hooks": None}})
    scrape()
    query = next(line for line in (COMPONENTS / "monitoring/rules.yaml").read_text().splitlines()
                 if "hook_failed" in line)
    assert until(lambda: series(query.split("expr:")[1])) == [{"node": "n1", "event": "shutdown"}]
