"""Whether what Lifeboat said is what happened: its plan beforehand, its Warnings, and its incidents."""
from typing import Iterator

from compare import MOVE_TAKES_S
from draw import CAREFUL, FOR_GOOD, Workload
from history import History, seconds_of

# What a kubelet that was only cut off gives a pod whose object has gone.
FORCED_GRACE_S = 2
PLAN_COLUMNS = {**dict.fromkeys(["stop", "crash", "hang"], "kubeletDies"),
                **dict.fromkeys(["power", "partition", "control_plane_cut"], "powerLoss")}


def is_left_alone(workload: Workload, history: History) -> bool:
    """Nobody but Lifeboat removes or adds its pods."""
    return not workload.has("rolling", "scaled", "autoscaled") and history.fault.sequel != "drain"


def foretold(name: str, history: History) -> list[str]:
    column = PLAN_COLUMNS.get(history.fault.kind)
    return [row[column]["outcome"] for row in history.document("plan").get("workloads", [])
            if column and row["namespace"] == name]


def is_due_to_move(workload: Workload, history: History, look: dict) -> bool:
    """The plan cannot know of a replacement that will not run, or of a kubelet that comes back by itself."""
    return (foretold(workload.name(True), history) == ["Moves"] and not history.has_moved(workload.name(True), look)
            and is_left_alone(workload, history) and not workload.has("cannot_start", "crashes")
            and not history.kubelet_works(look, history.began + MOVE_TAKES_S))


def plan_harms(workload: Workload, history: History) -> Iterator[str]:
    if history.fault.kind not in PLAN_COLUMNS or not history.document("plan"):
        return
    name, look = workload.name(True), history.look_before(history.mended)
    ours, twin = foretold(name, history), foretold(workload.name(False), history)
    if ours not in (["Moves"], ["Held"]) or twin != ["Unprotected"]:
        yield f"plan: it says {ours}, and {twin} of the twin"
    elif history.fault.seconds == FOR_GOOD and is_due_to_move(workload, history, look):
        yield "plan: it says Moves, but a pod stayed"
    # A replacement that tolerates the taint may be lucky, and before a relapse the kubelet has had its say.
    elif (ours == ["Held"] and workload.struck and history.has_moved(name, look) and is_left_alone(workload, history)
          and not workload.has("tolerates") and history.fault.sequel != "relapse"
          and not history.kubelet_works(look, history.began + MOVE_TAKES_S)):
        yield "plan: it says Held, but every pod moved"


def warning_harms(workload: Workload, history: History) -> Iterator[str]:
    name = workload.name(True)
    has_obstacle = workload.lacks_room or workload.has("cannot_start", "crashes", "quota", "tolerates", "budget")
    # Nothing proves that a reclaimed machine is off, so a pod that must not run twice is held for a minute.
    runs_once = workload.owner in CAREFUL or workload.has("recreate", "volume")
    has_obstacle |= history.fault.kind == "reclaim" and runs_once
    if has_obstacle or not history.has_moved(name, history.look_before(history.mended)):
        return
    # That a pod on a silent node may still run is worth a warning, however well the move went.
    warnings = {event["reason"]: event["message"] for event in history.document("warnings")["items"]
                if event["metadata"]["namespace"] == name and "may still run" not in event["message"]
                and event.get("source", {}).get("component", "").startswith("lifeboat")}
    if history.fault.is_silent and workload.stop_s > FORCED_GRACE_S:
        warnings.pop("KilledAfterGrace", None)
    if warnings and history.fate(workload, True).is_well:
        yield f"warning: the move went well, but {warnings}"


def incidents_of(document: dict) -> list[dict]:
    return [{**item["spec"], "name": item["metadata"]["name"]} for item in document["items"]]


def has_ended(incident: dict, all_are_well: bool) -> bool:
    """It stays open to additions for some minutes while a pod has no replacement."""
    return "end" in incident and (not all_are_well or (
        incident.get("final", False) and incident["outcome"] not in ("InProgress", "Held")))


def ending_harms(workloads: list[Workload], history: History) -> Iterator[str]:
    incidents = incidents_of(history.document("incidents"))
    all_are_well = all(history.fate(workload, True).is_well for workload in workloads)
    if history.fault.seconds == FOR_GOOD and not incidents:
        yield "incident: there is none"
    for incident in incidents:
        if incident["node"] != "n1":
            yield f"incident: {incident['name']} is about a node that was well"
        if not has_ended(incident, all_are_well):
            yield f"incident: {incident['name']} has not ended, and says {incident['outcome']}"


def entry_harms(workload: Workload, history: History, incident: dict, entry: dict) -> Iterator[str]:
    name, outcome = workload.name(True), entry["outcome"]
    stays_at_end, stays_for_good = (
        look["pods"].get(entry["uid"], {}).get("state") in ("ready", "unready")
        for look in (history.look_before(seconds_of(incident["end"])), history.looks[-1]))
    newcomers = {pod["name"] for uid, pod in history.looks[-1]["pods_of"][name].items()
                 if uid not in history.looks[0]["pods"]}
    answered = {line[3] for line in history.requests if line[:2] == [name, "answered"]}
    is_well = history.fate(workload, True).is_well
    last = incident["timeline"][-1]
    last_look = history.look_before(seconds_of(last["time"])) if last["reason"] == "LostAgain" else history.looks[-1]
    if outcome == "Replaced" and stays_for_good and is_well:
        yield f"{entry['name']} is Replaced, but it is still there"
    elif outcome == "Replaced" and workload.replicas == 1 and is_well and not newcomers & answered:
        yield f"{entry['name']} is Replaced, but no new pod has answered a client"
    elif outcome == "Stayed" and not stays_at_end and not entry.get("note"):
        yield f"{entry['name']} has Stayed, but it had gone"
    elif outcome not in ("Replaced", "Stayed") and history.is_well(workload, name, last_look) and not entry.get("note"):
        yield f"{entry['name']} is still {outcome}, but its workload is well"


def incident_harms(workload: Workload, history: History, timed: bool) -> Iterator[str]:
    name = workload.name(True)
    incidents = [incident for incident in incidents_of(history.document("incidents")) if "end" in incident]
    entries = [(incident, entry) for incident in incidents for entry in incident.get("pods", [])
               if entry["namespace"] == name]
    if harms := [harm for incident, entry in entries for harm in entry_harms(workload, history, incident, entry)]:
        yield f"incident: {'; '.join(harms[:3])}"
    if incidents and history.fault.seconds == FOR_GOOD and history.document("plan"):
        for uid in set(history.struck_pods(name)) - {entry["uid"] for _, entry in entries}:
            yield f"incident: it leaves out {history.looks[0]['pods'][uid]['name']}"
    # Only with one pod do the clients see that pod's own time.
    if (timed and entries and workload.replicas == 1 and is_left_alone(workload, history)
            and not workload.has("crashes") and (fate := history.fate(workload, True)).is_well):
        said_s = sum(entry.get("unavailableMillis", 0) for _, entry in entries) / 1000
        is_upper_bound = any(entry.get("unavailableAtMost") for _, entry in entries)
        if fate.failing_s - said_s > MOVE_TAKES_S or (said_s - fate.failing_s > MOVE_TAKES_S and not is_upper_bound):
            yield f"incident: it says unavailable for {said_s:.0f} s, and requests failed for {fate.failing_s:.0f} s"
