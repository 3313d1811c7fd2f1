"""twins.py STEP SEED PAIRS: the steps of one round of tests/bench/twins.sh, which starts the lab and makes the fault.

    fault     prints its kind, its length in seconds, and its sequel
    set-up    creates the workloads, and returns once they run
    record    follows their pods and processes
    meddle    starts the rollouts and the scaling
    compare   prints a line for each pair in which the protected workload fared worse
"""
import dataclasses
import json
import os
import pathlib
import sys

import cluster
import compare
import record
from draw import Fault, Workload, draw

SHARED = pathlib.Path(os.environ["LAB_DIR"], "shared")


def print_harms(fault: Fault, workloads: list[Workload]) -> None:
    began = int((SHARED / "began").read_text()) / 1000
    looks = [json.loads(line) for line in (SHARED / "looks").read_text().splitlines()]
    failures = [line.split() for line in (SHARED / "failures").read_text().splitlines()]
    for workload in workloads:
        replicas = workload.replicas + ("scaled" in workload.quirks)
        ours, twin = (compare.fate_of(workload.name(protected), replicas, began, looks, failures)
                      for protected in (True, False))
        print(workload, ours, twin, sep="\n    ", file=sys.stderr)
        if harms := compare.harms(workload, fault, ours, twin):
            print(f"{', '.join(harms)}: {workload}")


def main(step: str, seed: str, pairs: str) -> None:
    fault, workloads = draw(int(seed), int(pairs))
    {"fault": lambda: print(*dataclasses.astuple(fault)),
     "set-up": lambda: (SHARED / "addresses").write_text(json.dumps(cluster.set_up(workloads))),
     "record": lambda: record.record(SHARED / "looks"),
     "meddle": lambda: cluster.meddle(workloads),
     "compare": lambda: print_harms(fault, workloads)}[step]()


if __name__ == "__main__":
    main(*sys.argv[1:])
