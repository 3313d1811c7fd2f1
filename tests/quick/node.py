"""The node n0 as the agent sees it: a fake kubelet under a fake systemd, and pods in a fake cgroup tree."""
import contextlib
import ctypes
import json
import os
import pathlib
import signal
import socket
import threading

import objects
import systemd
from waiting import until
from world import HOME, cover, spawn, spawn_fake, write

SOCKET = "/run/lifeboat/agent.sock"


def ask(request):
    """The lines of the agent's reply to a request on its socket."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(SOCKET)
        connection.sendall(json.dumps(request).encode() + b"\n")
        return [json.loads(line) for line in connection.makefile()]


def listens(path):
    """A socket's file is there a moment before it takes connections."""
    with socket.socket(socket.AF_UNIX) as connection:
        return connection.connect_ex(path) == 0


def hook(event, name, script):
    return write(HOME / "hooks" / event / name, f"#!/bin/sh\n{script}\n", 0o755)


@contextlib.contextmanager
def hung_folder(path):
    """A FUSE file system whose server never answers, so every look inside it blocks."""
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
    assert ctypes.CDLL(None).mount(b"hung", bytes(path), b"fuse", 0, options.encode()) == 0
    yield
    os.close(device)


class Node:
    """It starts with a healthy kubelet, and no agent."""

    def __init__(self, world):
        self.world = world
        write(HOME / "cgroup/cgroup.controllers", "")
        spawn("dbus", "dbus-daemon", "--nofork", "--config-file", write("/run/dbus/bus.conf", systemd.BUS_CONFIG))
        until(lambda: listens("/run/dbus/system_bus_socket"))
        self.systemd = systemd.Systemd()
        self.start_kubelet()

    def start_kubelet(self):
        self.systemd.set_kubelet("activating", "start")
        self.kubelet = spawn_fake("kubelet", "n0", self.world.api.port, HOME / "good.crt")
        until(lambda: pathlib.Path(f"/proc/{self.kubelet.pid}/comm").read_text() == "kubelet\n")
        self.systemd.set_kubelet("active", "running")

    def stop_kubelet(self):
        self.systemd.last_exit = (self.kubelet.pid, os.CLD_KILLED, signal.SIGKILL)
        self.kubelet.kill()
        self.kubelet.wait()
        self.systemd.set_kubelet("inactive", "dead")

    def start_agent(self, **config):
        """Returns once the agent has found the kubelet healthy, and has said so to the API."""
        self.world.agent.start(**config)
        until(lambda: self.world.report()["status"]["kubelet"].get("pid") == self.kubelet.pid
              and self.world.report()["status"]["kubelet"]["state"] == "Healthy")

    def status(self):
        self.world.agent.check()
        return ask({"command": "status"})[0]

    def events(self):
        """The types of the agent's events, oldest first."""
        self.world.agent.check()
        return [event["type"] for event in ask({"command": "events"})]


class Pod:
    """A process of the catalog pod, or of a new pod, that notes each SIGTERM and ends only if `polite`.

    A `stray` one is where containerd puts it with SystemdCgroup = false.
    """

    def __init__(self, world, name="catalog-0", polite=True, stray=False):
        self.world, self.name, self.id = world, name, objects.digest(name)
        self.marks = write(HOME / f"{name}.marks", "")
        item = world.api.get("pods", name) or world.api.put("pods", objects.catalog_pod(name, "n0"))
        self.uid = item["metadata"]["uid"]
        self.process = spawn(name, "sh", "-c", f"trap 'echo TERM >>{self.marks}; {'exit' if polite else ':'}' TERM; "
                             f"echo ready >{self.marks}; while :; do sleep 1 & wait; done")
        until(self.marks.read_text)
        path = f"kubepods/pod{self.uid}/{self.id}"
        write(HOME / f"cgroup/kubepods/pod{self.uid}/cgroup.procs", "")
        if stray:
            name_of_slice = f"kubepods-pod{self.uid.replace('-', '_')}.slice"
            path = f"system.slice/containerd.service/{name_of_slice}:cri-containerd:{self.id}"
        cover(f"/proc/{self.process.pid}/cgroup", f"0::/{path}\n")
        self.procs = write(HOME / "cgroup" / path / "cgroup.procs", f"{self.process.pid}\n")
        self.bundle = write(f"/run/containerd/io.containerd.runtime.v2.task/k8s.io/{self.id}/config.json",
                            json.dumps({"annotations": {"io.kubernetes.cri.container-name": "registry-server"}}))
        world.api.patch("pods", name, {"status": {"containerStatuses": [
            {"name": "registry-server", "containerID": f"containerd://{self.id}", "state": {"running": {}}}]}})
        threading.Thread(target=self.leave_cgroup_at_exit, daemon=True).start()

    def leave_cgroup_at_exit(self):
        self.process.wait()
        self.procs.write_text("")

    def signals(self):
        return self.marks.read_text().count("TERM")

    def order_stopped(self, grace):
        """Does as the controller: stores the order, and force-deletes the pod."""
        order = {"namespace": "olm", "name": self.name, "uid": self.uid, "gracePeriodSeconds": grace,
                 "containers": [{"name": "registry-server", "id": self.id}]}
        self.world.api.patch("nodereports", "n0", {"spec": {"stopOrders": [order]}})
        self.world.api.delete("pods", self.name)

    def stop_state(self):
        return next((stop["state"] for stop in self.world.report()["status"]["stops"] if stop["uid"] == self.uid), None)
