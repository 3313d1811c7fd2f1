"""The arm64 image's files, under Debian's arm64 kernel in QEMU."""
import json
import os
import pathlib
import shutil
import signal
import subprocess

import objects
from waiting import slow, until
from world import HOME, REPO, write

SYSROOT = pathlib.Path(os.environ.get("LIFEBOAT_CACHE", "/var/cache/lifeboat-dev"), "sysroot-arm64")
GUEST = HOME / "guest"


def boot(*command):
    with open(HOME / "console.log", "w") as log:
        return subprocess.Popen([REPO / "tests/qemu/arm64", GUEST, *command], stdout=log, stderr=log,
                                start_new_session=True)


def console():
    return (HOME / "console.log").read_text(errors="replace")


@slow
def test_the_bpf_programs(world):
    GUEST.mkdir()
    shutil.copy(REPO / "build/slim-arm64/tests/kernel_test", GUEST)
    shutil.copy(SYSROOT / "usr/lib/aarch64-linux-gnu/libcmocka.so.0", GUEST)
    for change in ["--set-interpreter", "/opt/lifeboat/lib/ld-linux-aarch64.so.1"], ["--force-rpath", "--set-rpath",
                                                                                     "/opt/lifeboat/lib:/"]:
        subprocess.run(["patchelf", *change, GUEST / "kernel_test"], check=True)
    boot("/kernel_test").wait()
    assert "exit code 0" in console() and "PASSED" in console() and "SKIPPED" not in console(), console()


@slow
def test_the_agent_sees_the_kubelet_die_and_stops_the_pod_that_the_controller_deletes(world):
    uid, container = world.api.get("pods", "catalog-0")["metadata"]["uid"], objects.digest("catalog-0")
    running = {"name": "registry-server", "containerID": f"containerd://{container}", "state": {"running": {}}}
    world.api.patch("pods", "catalog-0",
                    {"spec": {"terminationGracePeriodSeconds": 2}, "status": {"containerStatuses": [running]}})
    cluster = {"server": f"https://10.0.2.2:{world.api.port}", "tls-server-name": "127.0.0.1",
               "certificate-authority": "/good.crt"}
    write(GUEST / "kubeconfig", json.dumps({"current-context": "a", "clusters": [{"name": "a", "cluster": cluster}],
                                            "contexts": [{"name": "a", "context": {"cluster": "a"}}]}))
    write(GUEST / "agent.yaml", "{nodeName: n0, crashedAfter: 2s}")
    shutil.copy(HOME / "good.crt", GUEST)
    shutil.copy(REPO / "tests/packaging/arm64-node", GUEST)
    guest = boot("/arm64-node", uid, container)
    until(lambda: world.report()["status"]["agent"]["version"] != "simulated", 400)
    world.api.patch("nodes", "n0", {"status": {"nodeInfo": {"bootID": world.report()["status"]["bootID"]}}})
    world.start_leader(makeBeforeBreak=False)

    until(lambda: world.report()["status"]["kubelet"]["lost"])
    world.api.stop_kubelet("n0")
    until(lambda: not world.api.get("pods", "catalog-0"))
    until(lambda: "the pod's process has ended" in console())
    until(lambda: world.report()["status"]["stops"][0]["state"] == "Stopped")
    status = world.report()["status"]
    assert status["agent"]["sensor"] == "ebpf"
    assert status["kubelet"]["lastExit"]["sender"]["command"] == "arm64-node", status
    os.killpg(guest.pid, signal.SIGTERM)
