"""The agent without eBPF, beside a fake kubelet and a fake systemd."""
import ctypes
import http.server
import os
import pathlib
import shutil
import signal
import socket
import threading
import time

from node import Node, Pod, hook, hung_folder
from waiting import needs, slow, stays, until
from world import HOME, LIFEBOAT, cover, spawn, write

# The agent asks systemd once a minute anyway, so only a shorter wait shows that a signal told it.
BEFORE_THE_NEXT_POLL_S = 45


def test_systemd_tells_how_the_kubelet_ended(world):
    node = Node(world)
    node.start_agent()
    node.stop_kubelet()
    until(lambda: world.report()["status"]["kubelet"]["lastExit"]["summary"] == "the kubelet died of SIGKILL")
    until(lambda: node.status()["kubelet"]["state"] == "Stopped")


@slow
def test_a_restarted_agent_does_not_call_a_hung_kubelet_healthy(world):
    node, pod = Node(world), Pod(world, polite=False)
    hook("kubelet-back", "note", f"touch {HOME}/back")
    node.start_agent(hungAfter="5s")
    node.kubelet.send_signal(signal.SIGSTOP)
    pod.order_stopped(grace=3600)
    until(lambda: pod.signals() and pod.stop_state() == "Stopping" and pod.id in saved_stops())
    world.agent.kill()

    world.agent.start(hungAfter="5s")
    until(lambda: "Stopping" in node.events())
    assert world.agent.log().count("KubeletState: Healthy") == 1
    stays(1, lambda: pod.signals() == 1 and not (HOME / "back").exists())
    node.kubelet.send_signal(signal.SIGCONT)
    until((HOME / "back").exists)


def test_a_restarted_agent_still_explains_the_pod_that_it_is_stopping(world):
    node, pod = Node(world), Pod(world, polite=False)
    node.start_agent(stoppedAfter="1s")
    node.stop_kubelet()
    pod.order_stopped(grace=3600)
    until(lambda: pod.signals() and pod.id in saved_stops())
    world.agent.kill()

    world.agent.start(stoppedAfter="1s")
    until(lambda: "registry-server got SIGTERM" in world.run("why", "olm/catalog-0").stdout, 20)
    assert "Terminating" in world.run("why", "olm/catalog-0").stdout


def saved_stops():
    return pathlib.Path("/run/lifeboat/stops.json").read_text()


def test_a_job_that_systemd_queues_or_cancels_is_noticed(world):
    node = Node(world)
    node.start_agent(crashedAfter="10m")
    node.stop_kubelet()
    until(lambda: node.status()["kubelet"]["state"] == "Stopped")
    for job, state in ("start", "Restarting"), ("", "Stopped"):
        node.systemd.queue_job("kubelet.service", job)
        until(lambda: node.status()["kubelet"]["state"] == state, BEFORE_THE_NEXT_POLL_S)
    for job in "start", "":
        node.systemd.queue_job("shutdown.target", job)
        until(lambda: world.report()["status"]["shuttingDown"] == bool(job), BEFORE_THE_NEXT_POLL_S)


def count_opens(path):
    """Returns a function that tells how often the file or folder has been opened since."""
    in_open, in_close_nowrite, event_size = 0x20, 0x10, 16
    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_NONBLOCK)
    assert libc.inotify_add_watch(events, bytes(path), in_open | in_close_nowrite) >= 0  # so no two events merge
    path.open().close() if path.is_file() else os.listdir(path)
    return lambda: len(os.read(events, 1 << 20)) // event_size // 2 - 1


def test_waiting_out_a_grace_period_reads_little_of_the_node(world):
    node, pod = Node(world), Pod(world, polite=False)
    any_process = cover("/proc/1/comm", "init\n")
    (HOME / "cgroup/kubepods/cgroup.procs").touch()
    node.start_agent(stoppedAfter="1s")
    node.stop_kubelet()
    pod.order_stopped(grace=3600)
    until(lambda: pod.signals() and pod.id in saved_stops())  # the step that signals reads the bundle once more
    began = time.monotonic()
    scans, searches, bundles = map(count_opens, (any_process, HOME / "cgroup", pod.bundle))
    time.sleep(4)
    assert scans() <= 2 * (time.monotonic() - began), "all of /proc is read more than about once a second"
    counts = {"searches of the cgroup tree": searches(), "reads of the bundle": bundles()}
    assert not any(counts.values()), counts


def test_a_stop_ends_when_the_kubelet_starts_again(world):
    node, pod = Node(world), Pod(world, polite=False)
    node.start_agent(stoppedAfter="1s")
    node.stop_kubelet()
    pod.order_stopped(grace=3600)
    until(pod.signals)
    node.start_kubelet()
    until(lambda: pod.stop_state() == "StoodDown")
    assert pod.process.poll() is None


def test_a_healthz_that_another_program_answers_makes_the_kubelet_unknown_and_never_lost(world):
    """As kube-proxy does, on the port next to the kubelet's."""
    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    threading.Thread(target=http.server.HTTPServer(("127.0.0.1", 10249), Proxy).serve_forever, daemon=True).start()
    node = Node(world)
    node.start_agent(healthzURL="http://127.0.0.1:10249/healthz", stoppedAfter="5s")
    node.stop_kubelet()
    until(lambda: "there is no process of the kubelet's name" in node.status()["kubelet"]["evidence"])
    stays(6, lambda: node.status()["kubelet"]["state"] == "Unknown" and not node.status()["kubelet"]["lost"])


def test_a_shutdown_waits_for_the_hooks_and_the_controller(world):
    node = Node(world)
    hook("shutdown", "wait", f"until [ -e {HOME}/go ]; do sleep 0.1; done")
    node.start_agent(shutdownDelay="1m", hookTimeout="10m")
    until(node.systemd.is_inhibited)
    node.systemd.announce_shutdown()
    until(lambda: world.report()["status"]["shuttingDown"])
    (HOME / "go").touch()
    until(lambda: "HookSucceeded" in node.events())
    stays(1, node.systemd.is_inhibited)
    world.api.patch("nodereports", "n0", {"spec": {"shutdownHandled": True}})
    until(lambda: "the controller has acted and the hooks have run" in world.agent.log())
    assert not node.systemd.is_inhibited()


def test_a_stop_goes_on_when_the_report_is_deleted_and_the_agent_restarts(world):
    node, pod = Node(world), Pod(world, polite=False)
    node.start_agent(stoppedAfter="1s")
    node.stop_kubelet()
    pod.order_stopped(grace=6)
    until(lambda: pod.signals() and pod.id in saved_stops())
    world.api.delete("nodereports", "n0")
    until(lambda: not node.status()["api"]["connected"] or pod.process.returncode)
    world.agent.kill()
    world.agent.start(stoppedAfter="1s")
    until(lambda: pod.process.returncode == -signal.SIGKILL)
    assert pod.signals() == 1


def test_containers_that_the_runtime_keeps_in_its_own_cgroup_are_stopped(world):
    node, pod = Node(world), Pod(world, polite=False, stray=True)
    node.start_agent(stoppedAfter="1s")
    node.stop_kubelet()
    pod.order_stopped(grace=2)
    until(lambda: pod.stop_state() == "Stopped")
    assert pod.signals() == 1 and pod.process.returncode == -signal.SIGKILL


def test_an_empty_cgroup_is_not_called_stopped_while_its_containers_run_elsewhere(world):
    node, pod = Node(world), Pod(world)
    pod.procs.write_text("")
    node.start_agent(stoppedAfter="1s")
    node.stop_kubelet()
    pod.order_stopped(grace=0)
    until(lambda: pod.stop_state() == "CgroupNotFound")
    assert pod.process.poll() is None and not world.api.events("Stopped")


def test_a_marked_pod_is_stopped_and_stopped_again_if_a_kubelet_has_restarted_it(world):
    node, pod = Node(world), Pod(world)
    node.start_agent(stoppedAfter="1s")
    assert world.report()["status"]["agent"]["stopsPods"] == "DeletedOrMarked"
    node.stop_kubelet()
    until(lambda: node.status()["kubelet"]["lost"])
    pod.mark("the-uid-of-another-pod")
    pod.order(grace=3600)
    until(lambda: pod.stop_state() == "Refused")
    assert not pod.signals()
    pod.mark(pod.uid)
    until(lambda: pod.stop_state() == "Stopped")
    assert pod.signals() == 1

    node.start_kubelet()
    until(lambda: pod.stop_state() == "StoodDown")
    pod.start()
    node.stop_kubelet()
    until(lambda: pod.stop_state() == "Stopped")
    assert pod.signals() == 1 and pod.process.poll() is not None


def test_a_restarted_agent_looks_again_before_it_says_stopped(world):
    node, pod = Node(world), Pod(world)
    node.start_agent(stoppedAfter="1s")
    node.stop_kubelet()
    pod.order_stopped(grace=3600)
    until(lambda: pod.stop_state() == "Stopped" and '"stopped":true' in saved_stops())
    world.agent.kill()
    pod.polite = False
    pod.start()
    world.agent.start(stoppedAfter="1s")
    until(lambda: pod.signals() and pod.stop_state() == "Stopping")


def test_an_agent_that_may_not_stop_pods_says_so(world):
    Node(world).start_agent(stopPods=False)
    assert world.report()["status"]["agent"]["stopsPods"] == "Never"


def test_an_agent_that_sees_no_cgroups_says_that_it_stops_no_pods(world):
    Node(world)
    config = write(HOME / "agent.yaml", f"{{nodeName: n0, ebpf: false, cgroupRoot: {HOME}/nowhere}}")
    world.agent.process = spawn("agent", LIFEBOAT, "agent", "--config", config)
    until(lambda: world.report()["status"]["agent"]["stopsPods"] == "Never")


def test_a_terminating_pod_gets_the_grace_period_of_its_order_and_needs_no_runtime(world):
    node = Node(world)
    runtime = node.start_agent_with_runtime(stoppedAfter="1s")
    pod = Pod(world, polite=False, runtime=runtime)
    runtime.stop()
    node.stop_kubelet()
    pod.terminate()
    pod.order(grace=2)
    until(lambda: pod.stop_state() == "Stopped")
    assert pod.signals() == 1 and pod.process.returncode == -signal.SIGKILL
    assert "its grace period is 2s" in world.run("why", "olm/catalog-0").stdout


def test_a_pod_that_has_ended_unseen_is_stopped_on_the_word_of_the_runtime(world):
    node = Node(world)
    runtime = node.start_agent_with_runtime(stoppedAfter="1s")
    exited, rebooted, elsewhere = pods = [Pod(world, name, runtime=runtime) for name in "abc"]
    for pod in exited, rebooted:
        pod.process.kill()
        until(lambda: not pod.procs.read_text())
    for pod in rebooted, elsewhere:
        shutil.rmtree(pod.procs.parents[1])
    node.stop_kubelet()
    for pod in pods:
        pod.terminate()
        pod.order(grace=3600)
    until(lambda: [pod.stop_state() for pod in pods] == ["Stopped", "Stopped", "CgroupNotFound"])


def test_containers_in_a_sandbox_get_their_hook_signal_and_grace_period_from_the_runtime(world):
    node = Node(world)
    runtime = node.start_agent_with_runtime(stoppedAfter="1s")
    runtime.stops_to_fail = 2
    pod = Pod(world, polite=False, sandboxed=True, runtime=runtime,
              pre_stop={"exec": {"command": ["sh", "-c", f"echo hook >>{HOME}/catalog-0.marks"]}})
    node.stop_kubelet()
    pod.terminate()
    pod.order(grace=3600)
    until(lambda: pod.signals() or pod.process.returncode)
    assert pod.marks.read_text().split() == ["ready", "hook", "TERM"]
    until(lambda: pod.id in saved_stops())

    runtime.stop()
    world.agent.kill()
    world.agent.start_with(HOME / "agent.yaml")
    until(lambda: node.events().count("Stopping"))
    stays(1, lambda: pod.process.poll() is None)
    runtime.start()
    pod.process.kill()
    until(lambda: pod.stop_state() == "Stopped")
    assert pod.signals() == 1 and not pod.procs.read_text()


def serve_in_place_of_tls(greeting):
    """Answers a TLS handshake with the greeting. Returns its port, and the plain requests that it gets."""
    server, requests = socket.create_server(("127.0.0.1", 0)), []

    def serve():
        while True:
            with server.accept()[0] as client:
                request = client.recv(4096)
                requests.extend([request.decode()] if request.startswith(b"GET") else [])
                client.sendall(greeting)

    threading.Thread(target=serve, daemon=True).start()
    return server.getsockname()[1], requests


def test_an_https_hook_that_gets_a_plain_answer_is_asked_again_without_its_credentials(world):
    node = Node(world)
    runtime = node.start_agent_with_runtime(stoppedAfter="1s")
    node.stop_kubelet()
    headers = [{"name": "authorization", "value": "secret"}, {"name": "X-Reason", "value": "drain"}]
    asked = {}
    for name, greeting in ("plain", b"HTTP/1.1 400 Bad Request\r\n\r\n"), ("other", b"SSH-2.0-other\r\n"):
        port, asked[name] = serve_in_place_of_tls(greeting)
        request = {"scheme": "HTTPS", "host": "127.0.0.1", "port": port, "path": "/drain", "httpHeaders": headers}
        pod = Pod(world, name, runtime=runtime, pre_stop={"httpGet": request})
        pod.order_stopped(grace=3600)
        until(pod.signals)
    assert len(asked["plain"]) == 1 and not asked["other"]
    assert asked["plain"][0].startswith("GET /drain ") and "X-Reason: drain" in asked["plain"][0]
    assert "secret" not in asked["plain"][0]
    assert node.events().count("FailedPreStopHook") == 1


@needs("/dev/fuse")
def test_a_disk_that_hangs_under_the_hooks_and_the_credentials_stops_no_report(world):
    node = Node(world)
    for name in "kubeconfig", "good.crt":
        write(HOME / "disk" / name, (HOME / name).read_text())
    node.start_agent(stoppedAfter="1s", hookTimeout="1s", hooksDir=f"{HOME}/disk/hooks",
                     kubeconfig=f"{HOME}/disk/kubeconfig")
    with hung_folder(HOME / "disk"):
        node.stop_kubelet()
        until(lambda: world.report()["status"]["kubelet"]["lost"])
        for _ in range(2):
            sequence = world.report()["status"]["heartbeat"]["sequence"]
            until(lambda: world.report()["status"]["heartbeat"]["sequence"] > sequence)
        assert "cannot be read in time" in world.agent.log()


def test_the_hooks_of_events_that_wait_behind_another_all_run_in_order(world):
    node = Node(world)
    hook("kubelet-lost", "wait", f"until [ -e {HOME}/go ]; do sleep 0.1; done")
    for name in "abc":
        hook("kubelet-back", name, f"printf {name} >>{HOME}/ran")
    node.start_agent(stoppedAfter="1s", hookTimeout="10m")
    for count in 1, 2:
        node.stop_kubelet()
        until(lambda: node.events().count("KubeletLost") == count)
        node.start_kubelet()
        until(lambda: node.events().count("KubeletBack") == count)
    (HOME / "go").touch()
    until(lambda: (HOME / "ran").read_text() == "abcabc")


@slow
def test_an_agent_that_stalled_for_longer_than_its_timeouts_misjudges_nothing(world):
    node, pod = Node(world), Pod(world, polite=False)
    node.start_agent(hungAfter="5s")
    pod.order_stopped(grace=0)
    until(lambda: pod.stop_state() == "Refused")
    with world.agent.frozen():
        time.sleep(8)
    stays(6, lambda: node.status()["kubelet"]["state"] == "Healthy" and pod.process.poll() is None)
    assert "KubeletLost" not in node.events() and not pod.signals()
