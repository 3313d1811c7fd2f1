"""What a quick test gets: the real daemons, among fakes, in namespaces that end with the test.

The cluster has the nodes n0, n1 and n2, and one catalog pod, catalog-0, on n0. The real agent runs as n0.
The fake API server plays the other two, and n0 too until a kubelet or an agent starts. It also plays the owners.
"""
import contextlib
import http.client
import json
import os
import pathlib
import shutil
import signal
import ssl
import subprocess
import sys

import objects
from waiting import PATIENCE_S, until

REPO = pathlib.Path(__file__).resolve().parents[2]
LIFEBOAT = pathlib.Path(os.environ.get("LIFEBOAT", REPO / "build/asan/lifeboat")).resolve()
HOME = pathlib.Path("/run/world")
# A daemon that outgrows this is ended, which fails its test. A sanitized one is far larger than a released one.
MEMORY_CAP = "hard_rss_limit_mb=300:quarantine_size_mb=32"
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "KUBECONFIG": str(HOME / "kubeconfig"),
               "ASAN_OPTIONS": f"log_path={HOME}/sanitizer:{MEMORY_CAP}",
               "UBSAN_OPTIONS": f"log_path={HOME}/sanitizer"}
BOOT_ID = objects.uid("n0")
ENDS = ["deleted with 30 s", "ordered", "stopped", "removed"]
CATALOG_MOVES = ["handed over", "unlabelled", "replaced", "relabelled", *ENDS]


def write(path, text, mode=0o644):
    path = pathlib.Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def cover(path, text):
    """Makes a file of /proc read as the text."""
    source = write(HOME / "covers" / path.strip("/").replace("/", "-"), text)
    subprocess.run(["mount", "--bind", source, path], check=True)
    return source


def spawn(name, *command):
    with open(HOME / f"{name}.log", "a") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, env=ENVIRONMENT, cwd=HOME)


def spawn_fake(name, *arguments):
    return spawn(name, sys.executable, "-B", REPO / f"tests/fake/{name}.py", *map(str, arguments))


class Api:
    """The fake API server. It keeps objects by kind and name, whatever their group and namespace."""

    def __init__(self, nodes=3, catalogs=1):
        self.process = spawn_fake("api", HOME, nodes, catalogs, catalogs)
        self.port = int(until(lambda: (HOME / "port").exists() and (HOME / "port").read_text()))
        self.connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=ssl.create_default_context(cafile=HOME / "good.crt"))
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": "good.crt"}
        write(HOME / "kubeconfig", json.dumps({"current-context": "fake",
                                               "clusters": [{"name": "fake", "cluster": cluster}],
                                               "contexts": [{"name": "fake", "context": {"cluster": "fake"}}]}))

    def request(self, method, path, body=None):
        self.connection.request(method, f"/api/v1/{path}", body and json.dumps(body))
        response = self.connection.getresponse()
        answer = json.load(response)
        assert response.status in (200, 404), answer
        return answer if response.status == 200 else None

    def get(self, kind, name):
        return self.request("GET", f"{kind}/{name}")

    def put(self, kind, item):
        return self.request("POST", kind, item)

    def patch(self, kind, name, patch):
        assert self.request("PATCH", f"{kind}/{name}", patch)

    def delete(self, kind, name, grace=0):
        assert self.request("DELETE", f"{kind}/{name}", {"gracePeriodSeconds": grace})

    def story(self, pod):
        """What has happened to it, in order. tests/fake/stories.py has the steps."""
        return (self.get("stories", pod) or {"steps": []})["steps"]

    def workload(self, name, namespace="shop", labels=None, strategy="RollingUpdate", **spec):
        """A Deployment, its ReplicaSet and its pod on n0, all of that name. Without a strategy, no Deployment."""
        labels = labels or {"app": name, "lifeboat.dev/failover": "true"}
        if strategy:
            self.put("deployments", {"metadata": {"name": name, "namespace": namespace},
                                     "spec": {"strategy": {"type": strategy}}})
        replica_set = objects.replica_set(name, namespace, labels, bool(strategy), **spec)
        pod = self.put("pods", objects.replica(replica_set, "n0"))
        self.put("replicasets", replica_set)
        return pod

    def ignore(self, kind, name):
        """The owner gets no new pod."""
        self.patch(kind, name, {"metadata": {"labels": {objects.IGNORED: ""}}})

    def slow_to_stop(self, namespace, slow=True):
        """The fake agents answer Stopping for its pods."""
        self.put("namespaces", {"metadata": {"name": namespace, "labels": {objects.SLOW_TO_STOP: ""} if slow else {}}})

    def events(self, reason=None):
        return [event for event in self.request("GET", "events")["items"] if reason in (None, event["reason"])]

    def messages(self, reason):
        return "\n".join(event["message"] for event in self.events(reason))

    def enforce_admission(self):
        """So that the controller believes an agent at once."""
        for kind, item in json.loads((REPO / "tests/compat/42b15f3/samples/admission.json").read_text()).items():
            self.put(kind, item)

    def stop_kubelet(self, node):
        """Of a node that the fake plays."""
        self.patch("nodes", node, {"metadata": {"labels": {objects.STOPPED: ""}}})

    def requests(self):
        """Each request since the last fault, as "METHOD KIND NAME"."""
        return (HOME / "requests").read_text().splitlines()

    def fault(self, name):
        """Drops every connection, and misbehaves in that way until the fault "none"."""
        write(HOME / "fault", name)
        write(HOME / "requests", "")
        self.process.send_signal(signal.SIGUSR1)
        until(lambda: f"FAULT {name}" in self.requests())
        self.connection.close()


class Daemon:
    """The real agent or controller. Any end that the test did not ask for fails the test."""

    def __init__(self, name, port, command=None):
        self.name, self.port, self.command, self.process = name, port, command or name, None

    def start(self, *flags, **config):
        if self.name == "agent":
            config = {"nodeName": "n0", "ebpf": False, "hooksDir": f"{HOME}/hooks", "cgroupRoot": f"{HOME}/cgroup",
                      **config}
        self.start_with(write(HOME / f"{self.name}.yaml", json.dumps(config)), *flags)

    def start_with(self, config, *flags):
        assert not self.process
        self.process = spawn(self.name, LIFEBOAT, self.command, "--config", config, *flags)
        until(lambda: self.get("/healthz"))

    def check(self):
        assert not self.process or self.process.poll() is None, f"the {self.name} ended with {self.process.returncode}"

    def stop(self):
        self.check()
        self.process.terminate()
        assert self.process.wait() == 0, f"the {self.name} ended with {self.process.returncode} on SIGTERM"
        self.process = None

    def kill(self):
        self.check()
        self.process.kill()
        self.process.wait()
        self.process = None

    @contextlib.contextmanager
    def frozen(self):
        process = self.process
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    def get(self, path):
        """The body of a 200, or None."""
        self.check()
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.read().decode() if response.status == 200 else None
        except OSError:
            return None
        finally:
            connection.close()

    def metric(self, series):
        lines = (self.get("/metrics") or "").splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(series + " ")), None)

    def log(self):
        self.check()
        return (HOME / f"{self.name}.log").read_text()


class World:
    def __init__(self, certificates):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run"], check=True)
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env=ENVIRONMENT)
        os.umask(0o022)
        shutil.copytree(certificates, HOME)
        cover("/proc/sys/kernel/random/boot_id", BOOT_ID + "\n")
        self.agent, self.controller = Daemon("agent", 9478), Daemon("controller", 9479)
        self.started_api = None

    @property
    def api(self):
        """It starts when a test first uses it."""
        self.started_api = self.started_api or Api()
        return self.started_api

    def start_api(self, **size):
        self.started_api = Api(**size)

    def start_leader(self, **config):
        """A controller that believes agents, once it leads."""
        self.api.enforce_admission()
        self.controller.start(markCatalogPods=False, **config)
        until(lambda: self.controller.metric("lifeboat_controller_leader") == 1)

    def report(self, node="n0"):
        self.agent.check()
        self.controller.check()
        return self.api.get("nodereports", node)

    def until_moved(self, pod="catalog-0", story=CATALOG_MOVES, seconds=PATIENCE_S):
        """The pod has gone, by exactly these steps."""
        until(lambda: self.report() and not self.api.get("pods", pod), seconds)
        assert self.api.story(pod) == story, self.api.story(pod)

    def run(self, *arguments):
        """The command line."""
        done = subprocess.run([LIFEBOAT, *arguments], capture_output=True, text=True, env=ENVIRONMENT, cwd=HOME)
        assert done.returncode >= 0, f"lifeboat {arguments} died of signal {-done.returncode}"
        return done

    def run_in_background(self, *arguments):
        return subprocess.Popen([LIFEBOAT, *arguments], stdout=subprocess.PIPE, text=True, env=ENVIRONMENT, cwd=HOME)

    def __enter__(self):
        return self

    def __exit__(self, failure, *unused):
        try:
            for daemon in self.agent, self.controller:
                if daemon.process and not failure:
                    daemon.stop()  # which also looks for leaks
            assert not list(HOME.glob("sanitizer.*")), "a sanitizer has reported"
        except AssertionError:
            failure = True
            raise
        finally:
            for path in [*HOME.glob("*.log"), *HOME.glob("sanitizer.*")] if failure else []:
                lines = path.read_text(errors="replace").splitlines()
                print(f"==> {path.name} <==", *(lines[-25:] if path.suffix == ".log" else lines[:25]), sep="\n",
                      flush=True)
