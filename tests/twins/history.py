"""All that was seen of one round, read from its folder."""
import collections
import dataclasses
import datetime
import functools
import json
import pathlib

import clients
from draw import Fault, Workload

LOST_TAINT = "lifeboat.dev/lost"
# Which pod a request reaches is chance. So with several, failures this near to each other are of one spell.
ONE_SPELL_S = 6


def seconds_of(timestamp: str) -> float:
    return datetime.datetime.fromisoformat(timestamp).timestamp()


@dataclasses.dataclass
class Fate:
    failing_s: float  # the time for which requests on new connections failed
    hung_connections: int
    most_processes: int
    fewest_processes: int
    most_replicas: int
    pods_created: int
    unwell_until_s: float  # from the fault
    is_well: bool


class History:
    def __init__(self, folder: pathlib.Path, fault: Fault) -> None:
        self.folder, self.fault = folder, fault
        self.began = self.moment("began")
        self.looks = [json.loads(line) for line in self.lines("looks")]
        self.requests = [line.split() for line in self.lines("requests")]
        for look in self.looks:
            look["pods_of"] = collections.defaultdict(dict)
            for uid, pod in look["pods"].items():
                look["pods_of"][pod["namespace"]][uid] = pod

    def lines(self, name: str) -> list[str]:
        """Without the last, which is empty or still being written."""
        return (self.folder / name).read_text().split("\n")[:-1]

    def moment(self, name: str) -> float:
        return float((self.folder / name).read_text())

    def document(self, name: str) -> dict:
        return json.loads((self.folder / name).read_text() or "{}")

    @functools.cached_property
    def mended(self) -> float:
        """When the last fault was mended. That of a Node which is deleted just ends then."""
        return self.moment("mended")

    @property
    def length_s(self) -> float:
        return self.mended - self.began

    def look_before(self, moment: float) -> dict:
        return next((look for look in reversed(self.looks) if look["time"] <= moment), self.looks[0])

    def struck_pods(self, name: str) -> list[str]:
        return [uid for uid, pod in self.looks[0]["pods_of"][name].items() if pod["node"] == "n1"]

    def unstarted_pods(self, name: str) -> list[str]:
        """Those that a rollout or a scale-up put on n1 between the fault and the taint."""
        look = next((look for look, later in zip(self.looks, self.looks[1:])
                     if LOST_TAINT in later["nodes"].get("n1", {}).get("taints", [])), self.looks[0])
        return [uid for uid, pod in look["pods_of"][name].items()
                if pod["node"] == "n1" and uid not in self.looks[0]["pods"]]

    def has_moved(self, name: str, look: dict) -> bool:
        return all(look["pods"][uid]["state"] in ("gone", "finished") for uid in self.struck_pods(name))

    def times_of(self, name: str, what: str) -> list[float]:
        return sorted(float(line[2]) for line in self.requests if line[:2] == [name, what]
                      and float(line[2]) >= self.began)

    def kubelet_works(self, look: dict, since: float) -> bool:
        renewed = look["nodes"].get("n1", {}).get("renewed")
        return bool(renewed) and seconds_of(renewed) > since

    def is_back_for_kubernetes(self, look: dict) -> bool:
        return self.kubelet_works(look, self.mended) and look["nodes"]["n1"]["ready"] and not any(
            taint.startswith("node.kubernetes.io/") for taint in look["nodes"]["n1"]["taints"])

    def is_back(self, look: dict) -> bool:
        return self.is_back_for_kubernetes(look) and LOST_TAINT not in look["nodes"]["n1"]["taints"]

    def is_well(self, workload: Workload, name: str, look: dict) -> bool:
        """It has just its replicas, all Ready."""
        return ["ready"] * look["replicas"].get(name, workload.replicas) == [
            pod["state"] for pod in look["pods_of"][name].values() if pod["state"] not in ("gone", "finished")]

    def fate(self, workload: Workload, protected: bool) -> Fate:
        name = workload.name(protected)
        every_s = clients.EVERY_S / workload.replicas
        spell_s = ONE_SPELL_S if workload.replicas > 1 else 2 * every_s
        failures = self.times_of(name, "failed")
        gaps = [later - earlier for earlier, later in zip(failures, failures[1:])]
        processes = [look["processes"].get(name, 0) for look in self.looks]
        replicas = [look["replicas"].get(name, workload.replicas) for look in self.looks]
        unwell = [look["time"] for look in self.looks if not self.is_well(workload, name, look)]
        return Fate(round(sum(gap if gap <= spell_s else every_s for gap in gaps) + every_s * bool(failures), 1),
                    len(self.times_of(name, "hung")), max(processes), min(processes), max(replicas),
                    len(self.looks[-1]["pods_of"][name]) - len(self.looks[0]["pods_of"][name]),
                    round(max(unwell, default=self.began) - self.began, 1), self.looks[-1]["time"] not in unwell)
