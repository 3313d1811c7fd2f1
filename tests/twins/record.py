"""What becomes of each workload's pods and processes, looked at once a second."""
import collections
import contextlib
import json
import os
import pathlib
import time

import cluster


def count_processes() -> collections.Counter:
    """Of this lab's pods. Each has a pid namespace of its own, and its workload's name as its last argument."""
    found = set()
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            mark = (process / "cmdline").read_bytes().rstrip(b"\0").rpartition(b"\0twin:")
            if mark[1] and os.environ["LAB_NAME"] in (process / "cgroup").read_text():
                found.add((mark[2].decode(), os.readlink(process / "ns/pid")))
    return collections.Counter(name for name, _ in found)


def record(path: pathlib.Path) -> None:
    """Appends a line of JSON for each look, for 15 minutes."""
    with open(path, "w") as file:
        for _ in range(900):
            pods = collections.defaultdict(dict)
            for pod in cluster.pods():
                pods[pod["metadata"]["namespace"]][pod["metadata"]["uid"]] = cluster.is_ready(pod)
            look = {"time": time.time(), "pods": pods, "processes": count_processes()}
            print(json.dumps(look), file=file, flush=True)
            time.sleep(1)
