"""The audit logs that GKE, AKS and EKS export. The records are made here, in the shapes that those clouds document."""
import json

from world import HOME, REPO, write

EVENTS = [{**json.loads(line), "user": {"username": "alice"}, "impersonatedUser": {"username": "robot"}}
          for line in (REPO / "tests/compat/42b15f3/samples/audit.log").read_text().splitlines()]


def gke(event):
    return {"insertId": event["auditID"], "logName": "projects/p/logs/cloudaudit.googleapis.com%2Factivity",
            "timestamp": event["requestReceivedTimestamp"], "protoPayload": {
                "authenticationInfo": {"principalEmail": "alice", "authoritySelector": "robot"},
                "methodName": f"io.k8s.apps.v1.deployments.{event['verb']}", "serviceName": "k8s.io", "status": {},
                "resourceName": "apps/v1/namespaces/n/deployments/d"}}


def aks(event):
    return {"category": "kube-audit", "properties": {"log": json.dumps(event), "stream": "stdout"}}


def aks_table(event):
    return {"AuditId": event["auditID"], "Stage": event["stage"], "Verb": event["verb"],
            "RequestReceivedTime": event["requestReceivedTimestamp"], "RequestUri": event["requestURI"],
            **{key[0].upper() + key[1:]: json.dumps(event[key])
               for key in ("objectRef", "user", "impersonatedUser", "responseStatus")}}


def cloudwatch(event):
    return {"timestamp": 1, "ingestionTime": 2, "message": json.dumps(event)}


def insights(event):
    return [{"field": "@timestamp", "value": "2026-01-01 00:00:00.000"},
            {"field": "@message", "value": json.dumps(event)}]


def loops_in(world, text):
    done = world.run("loops", "--audit-log", write(HOME / "export", text), "-o", "json")
    result = json.loads(done.stdout)
    assert done.returncode == 1 and not result["brokenLines"], (done, text[:300])
    return result["loops"]


def test_each_export_gives_the_same_loop_as_lines_and_as_one_document(world):
    expected = loops_in(world, "\n".join(map(json.dumps, EVENTS)))
    assert [(loop["name"], loop["creator"], loop["deleter"], loop["deleterAs"]) for loop in expected] == [
        ("d", "alice", "alice", "robot")]
    for wrap, key in (dict, "items"), (gke, "entries"), (aks, "records"), (aks_table, None), (cloudwatch, "events"):
        records = list(map(wrap, EVENTS))
        assert loops_in(world, "\n".join(map(json.dumps, records))) == expected, wrap
        for document in [records] + ([{key: records, "nextToken": "x"}] if key else []):
            for indent in None, 2:
                assert loops_in(world, json.dumps(document, indent=indent)) == expected, (wrap, indent)
    assert loops_in(world, json.dumps({"results": list(map(insights, EVENTS)), "status": "Complete"})) == expected


def test_a_request_that_gke_refused_does_not_count(world):
    records = list(map(gke, EVENTS))
    for record in records:
        record["protoPayload"]["status"] = {"code": 7}
    assert world.run("loops", "--audit-log", write(HOME / "export", json.dumps(records))).returncode == 0
