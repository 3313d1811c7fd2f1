"""Nodes without machines, for the real API server: each renews its Lease and beats as its NodeReport says.

    simulated_nodes.py LAB_DIR HOST COUNT

Those named in LAB_DIR/dead fall silent. It ends by itself after 15 minutes.
"""
import concurrent.futures
import http.client
import json
import pathlib
import ssl
import sys
import threading
import time

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "fake"))
import objects

lab, host, names = pathlib.Path(sys.argv[1]), sys.argv[2], [f"sim-{i}" for i in range(int(sys.argv[3]))]
tls = ssl.create_default_context(cafile=lab / "ca.crt")
tls.load_cert_chain(lab / "admin.crt", lab / "admin.key")
local = threading.local()
periods: dict[str, float] = {}
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
REPORTS = "/apis/lifeboat.dev/v1alpha1/nodereports"


def connect() -> http.client.HTTPSConnection:
    return http.client.HTTPSConnection(host, 6443, context=tls)


def send(method: str, path: str, body: dict) -> None:
    local.connection = getattr(local, "connection", None) or connect()
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    local.connection.request(method, path, json.dumps(body), {"Content-Type": kind})
    local.connection.getresponse().read()


def join(name: str) -> None:
    send("POST", "/api/v1/nodes", objects.node(name))
    send("POST", LEASES, objects.lease(name))


def renew(name: str) -> None:
    send("PATCH", f"{LEASES}/{name}", {"spec": {"renewTime": objects.now()}})


def beat(name: str) -> None:
    send("PATCH", f"{REPORTS}/{name}/status", {"status": objects.report_status(name, int(time.monotonic() * 1000))})


def follow_specs() -> None:
    connection = connect()
    connection.request("GET", f"{REPORTS}?watch=true&resourceVersion=0")
    for line in connection.getresponse():
        report = json.loads(line)["object"]
        name, period = report["metadata"]["name"], report["spec"]["heartbeatMillis"] / 1000
        if period < periods.get(name, 3600) and name not in dead:
            pool.submit(beat, name)
        periods[name] = period


dead: set[str] = set()
pool = concurrent.futures.ThreadPoolExecutor(8)
list(pool.map(join, names))
threading.Thread(target=follow_specs, daemon=True).start()
started = last = time.monotonic()
while last - started < 900:
    time.sleep(0.1)
    moment, dead = time.monotonic(), set((lab / "dead").read_text().split())
    for i, name in enumerate(names):
        for period, write in ((10, renew), (periods.get(name), beat)):
            offset = period and period * i / len(names)
            if period and name not in dead and (moment + offset) // period > (last + offset) // period:
                pool.submit(write, name)
    last = moment
