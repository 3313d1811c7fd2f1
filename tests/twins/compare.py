"""Whether anything fared worse than without Lifeboat. docs/failover.md states each trade that is allowed here."""
import json
import math
from typing import Iterator

from draw import CAREFUL, Workload
from history import LOST_TAINT, Fate, History, seconds_of

# Twins differ by this much anyway: a kubelet gets round to its pods one by one. With several replicas, chance adds
# as much to the time for which requests fail.
NOISE_S = 3
# A drain has the kubelets stop and start dozens of pods at once. Twins then differ by this much, either way, even in a
# round in which Lifeboat does nothing.
DRAIN_NOISE_S = 10
# For Lifeboat's own steps, and for the scheduler, the kubelet and kube-proxy.
MOVE_TAKES_S = 10
SHORTEST_LOSS_S = 5
STATEFUL_AFTER_S = 30
SERVICES_DROP_AFTER_S = 40
CATALOG_UNLABELLED_S = 10
JOB_BACKOFF_S = 10
LEASE_RENEWS_EVERY_S = 10
# What a busy machine cannot change.
COUNTS = ["most_processes", "most_replicas", "pods_created"]


def has_final_step(workload: Workload, history: History) -> bool:
    """Whether the fault lasted long enough for a step that cannot be undone, before the pod was replaced."""
    fault = history.fault
    if workload.is_interrupted:
        waits = fault.sequel != "drain" and not (fault.is_silent and workload.owner not in CAREFUL)
        return history.length_s >= (STATEFUL_AFTER_S if waits else SHORTEST_LOSS_S)
    is_deleted_first = (workload.has("recreate") or workload.owner in ("ReplicaSet", "ReplicationController")
                        or (fault.is_silent and workload.spared > 0)
                        or (workload.owner == "CatalogSource" and fault.sequel == "drain"
                            and not workload.has("tolerates")))
    fails_once_available = workload.has("crashes") and not workload.min_ready_s
    makes_way = (workload.has("quota", "anti_affinity") and history.length_s >= SERVICES_DROP_AFTER_S
                 and history.has_moved(workload.name(True), history.look_before(history.mended)))
    return history.length_s >= SHORTEST_LOSS_S and (is_deleted_first or fails_once_available or makes_way)


def allowed_outage_s(workload: Workload, history: History) -> float:
    """Such a step leaves the workload to its replacement, even if the fault turns out short."""
    if not workload.struck or not has_final_step(workload, history):
        return 0
    if workload.has("cannot_start", "crashes"):
        return math.inf
    # A drain fails such a Job, and its twin's too. The twin's pod runs on only until its kubelet is back.
    is_failed = (history.fault.sequel == "drain" and workload.has("no_retries")
                 and not workload.has("ignores_disruptions"))
    if is_failed:
        return history.length_s
    owner_waits_s = history.length_s if workload.has("quota") else JOB_BACKOFF_S * (workload.owner == "Job")
    moves_in_turn = workload.struck if workload.owner in CAREFUL else 1
    return moves_in_turn * (workload.stop_s + owner_waits_s + workload.start_s + MOVE_TAKES_S)


def limits(workload: Workload, history: History, twin: Fate) -> dict[str, float]:
    """The most that each measure of the protected workload may be."""
    fault, outage_s = history.fault, allowed_outage_s(workload, history)
    losses = 1 + (fault.sequel == "relapse")
    unstarted = len(history.unstarted_pods(workload.name(True)))
    spares = workload.struck * losses + unstarted
    replicas = workload.replicas + workload.has("scaled", "autoscaled")
    runs_once = workload.owner in CAREFUL or (workload.is_interrupted and replicas == 1 and not fault.is_silent)
    surge = workload.has("rolling") and not workload.has("recreate")
    # A spare that tolerates the taint can land on the lost node again, after a wait that doubles from 2 s.
    tries = max(math.log2(history.length_s), 1) if workload.has("tolerates") else 1
    unlabelled_s = CATALOG_UNLABELLED_S * losses * (workload.owner == "CatalogSource")
    # Nobody can close the connections of a pod on a silent node.
    unclosed = workload.struck if fault.is_silent or outage_s else 0
    moving_s = workload.start_s + workload.min_ready_s + workload.stop_s + 2 * MOVE_TAKES_S
    if unstarted and workload.has("cannot_start"):
        moving_s = math.inf
    noise_s = DRAIN_NOISE_S if fault.sequel == "drain" else NOISE_S * min(workload.replicas, 2)
    return {"failing_s": twin.failing_s + noise_s + unlabelled_s + outage_s,
            "hung_connections": twin.hung_connections + unclosed,
            "most_processes": max(twin.most_processes, replicas + surge) + (0 if runs_once else spares),
            "most_replicas": max(twin.most_replicas, replicas),
            # An undo can cost a second spare, which the owner drops before it runs.
            "pods_created": (max(twin.pods_created, replicas - workload.replicas + replicas * workload.has("rolling"))
                             + 2 * spares * tries),
            "unwell_until_s": max(twin.unwell_until_s, history.length_s) + max(moving_s, outage_s)}


def pair_harms(workload: Workload, history: History, timed: bool) -> Iterator[str]:
    ours, twin = history.fate(workload, True), history.fate(workload, False)
    for measure, limit in limits(workload, history, twin).items():
        if getattr(ours, measure) > limit and (timed or measure in COUNTS):
            yield f"{measure}: {getattr(ours, measure)} against {getattr(twin, measure)}, and {limit:.0f} is allowed"
    if workload.owner in CAREFUL and ours.fewest_processes < min(twin.fewest_processes, workload.replicas - 1):
        yield f"stopped together: {ours.fewest_processes} of {workload.replicas} ran, against {twin.fewest_processes}"
    if not timed and not ours.is_well:
        yield "unwell: it does not end with its replicas, all Ready"


def machine_harms(history: History) -> Iterator[str]:
    """It is no harm of Lifeboat's, but the times of such a round prove nothing."""
    gap_s = max(later["time"] - earlier["time"] for earlier, later in zip(history.looks, history.looks[1:]))
    if gap_s > 1 + NOISE_S:
        yield f"machine: it was too busy, and stood still for {gap_s:.0f} s. Run this seed again."


def node_harms(history: History, timed: bool) -> Iterator[str]:
    for node in "n2", "n3":
        if any(LOST_TAINT in look["nodes"][node]["taints"] for look in history.looks):
            yield f"bystander: {node} was tainted"
    if history.fault.kind == "reclaim":
        return
    if not history.is_back(history.looks[-1]):
        yield f"node: it is not back: {history.looks[-1]['nodes']['n1']}"
    elif timed:
        kept_s = sum(later["time"] - look["time"] for look, later in zip(history.looks, history.looks[1:])
                     if history.is_back_for_kubernetes(look) and not history.is_back(look))
        # The taint goes once the Lease has moved again.
        if kept_s > LEASE_RENEWS_EVERY_S + NOISE_S:
            yield f"node: only the taint kept pods off it for {kept_s:.0f} s"


def bystander_harms(history: History) -> Iterator[str]:
    """The controller's writes to pods that had opted out, or were on another node."""
    bystanders = {(pod["namespace"], pod["name"]) for pod in history.looks[0]["pods"].values()
                  if pod["node"] != "n1" or pod["namespace"].endswith("-without")}
    for entry in map(json.loads, history.lines("writes")):
        target = entry["objectRef"]
        if (target["resource"] == "pods" and (target["namespace"], target.get("name")) in bystanders
                and seconds_of(entry["stageTimestamp"]) >= history.began and "dryRun" not in entry["requestURI"]):
            yield f"bystander: the controller sent {entry['verb']} {entry['requestURI']}"
