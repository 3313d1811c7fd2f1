"""Whether a protected workload fared worse than its twin. docs/failover.md states each trade that is allowed here."""
import dataclasses
import math

import clients
from draw import FOR_GOOD, Fault, Workload

# Twins differ by this much anyway: a kubelet gets round to its pods one by one.
NOISE_S = 3
# For Lifeboat's own steps, and for the scheduler, the kubelet and kube-proxy.
MOVE_TAKES_S = 10
SHORTEST_LOSS_S = 5
SERVICES_DROP_AFTER_S = 40


@dataclasses.dataclass
class Fate:
    new_failed_s: float  # the time for which requests failed, on new connections
    kept_failed_s: float
    most_processes: int
    pods_created: int
    well_after_s: float  # from the fault, until it has just its replicas, all Ready


def fate_of(name: str, replicas: int, began: float, looks: list[dict], failures: list[list[str]]) -> Fate:
    def failed(client: str) -> int:
        return sum(1 for who, how, sent in failures if (who, how) == (name, client) and float(sent) >= began)

    pods = [look["pods"].get(name, {}) for look in looks]
    unwell = [look["time"] for look, ready in zip(looks, pods) if list(ready.values()) != [True] * replicas]
    return Fate(failed("new") * clients.EVERY_S, failed("kept") * clients.TIMEOUT_S,
                max(look["processes"].get(name, 0) for look in looks), len(set().union(*pods) - set(pods[0])),
                math.inf if looks[-1]["time"] in unwell else max(unwell, default=began) - began)


def allowed_outage_s(workload: Workload, fault: Fault) -> float:
    """A move that cannot be undone leaves the workload to its replacement, even if the fault turns out short."""
    is_final = (workload.recreate or workload.owner in ("ReplicaSet", "ReplicationController")
                or (fault.is_silent and workload.spared))
    makes_way = {"quota", "anti_affinity"} & set(workload.quirks) and fault.seconds >= SERVICES_DROP_AFTER_S
    fails_once_available = "crashes" in workload.quirks and not workload.min_ready_s
    if not (is_final or makes_way or fails_once_available) or fault.ends_after_s < SHORTEST_LOSS_S:
        return 0
    if {"cannot_start", "crashes"} & set(workload.quirks):
        return math.inf
    owner_waits_s = fault.seconds if "quota" in workload.quirks else 0  # as long as it has been refused
    return workload.stop_s + owner_waits_s + workload.start_s + MOVE_TAKES_S


def harms(workload: Workload, fault: Fault, ours: Fate, twin: Fate) -> list[str]:
    outage_s = allowed_outage_s(workload, fault)
    losses = 1 + (fault.sequel == "relapse")
    runs_once = workload.recreate and workload.replicas == 1 and not fault.is_silent
    # A spare that tolerates the taint can land on the lost node again, after a wait that doubles from 2 s.
    tries = math.log2(FOR_GOOD) if "tolerates" in workload.quirks else 1
    moving_s = workload.start_s + workload.min_ready_s + workload.stop_s + 2 * MOVE_TAKES_S
    limits = {"new_failed_s": twin.new_failed_s + NOISE_S + outage_s,
              "kept_failed_s": twin.kept_failed_s + NOISE_S + clients.TIMEOUT_S + outage_s,
              "most_processes": twin.most_processes + (0 if runs_once else workload.replicas * losses),
              "pods_created": twin.pods_created + 2 * workload.replicas * losses * tries,
              "well_after_s": max(twin.well_after_s, fault.ends_after_s) + max(moving_s, outage_s)}
    if fault.seconds == FOR_GOOD:  # the twin is not well, whatever the API says
        del limits["well_after_s"]
    return [f"{measure} {getattr(ours, measure):.0f} against {getattr(twin, measure):.0f}"
            for measure, limit in limits.items() if getattr(ours, measure) > limit]
