"""What a seed picks: one fault, and the workloads that it strikes. Each has a twin that opts out."""
import dataclasses
import random

FOR_GOOD = 75  # seconds: Kubernetes alone has given up on the node by then, and the fault is never mended
FAULTS = ["stop", "crash", "hang", "runtime", "network_plugin", "power", "partition", "control_plane_cut", "reclaim"]
QUIRKS = ["cannot_start", "crashes", "tolerates", "host_port", "host_network", "anti_affinity", "quota", "budget",
          "scaled", "rolling", "overlap"]


@dataclasses.dataclass
class Fault:
    kind: str
    seconds: int
    sequel: str

    @property
    def ends_after_s(self) -> int:
        """A relapse stops the kubelet for 12 s, 10 s after the first fault has ended."""
        return self.seconds + (10 + 12) * (self.sequel == "relapse")

    @property
    def is_silent(self) -> bool:
        return self.kind in ("power", "partition", "control_plane_cut", "reclaim")


@dataclasses.dataclass
class Workload:
    number: int
    owner: str
    recreate: bool
    struck: int  # replicas on the node that is struck
    spared: int  # and on another
    start_s: int
    stop_s: int
    min_ready_s: int
    quirks: list[str]

    def name(self, protected: bool) -> str:
        return f"{'with' if protected else 'without'}-{self.number}"

    @property
    def replicas(self) -> int:
        return self.struck + self.spared


def draw_workload(dice: random.Random, number: int) -> Workload:
    owner = dice.choice(["Deployment"] * 4 + ["Rollout", "DeploymentConfig", "ReplicaSet", "ReplicationController"])
    quirks = sorted(dice.sample(QUIRKS, dice.choice([0, 1, 1, 2])))
    one_for_each_node = {"host_port", "host_network", "anti_affinity"} & set(quirks)
    if owner != "Deployment":  # only that has a controller in the lab
        quirks = [quirk for quirk in quirks if quirk not in ("rolling", "scaled")]
    return Workload(number, owner, recreate=owner.startswith("Deployment") and dice.random() < 0.3,
                    struck=1 if one_for_each_node else dice.choice([1, 1, 1, 2]),
                    spared=0 if {"cannot_start", "crashes"} & set(quirks) else dice.choice([0, 0, 1]),
                    start_s=dice.choice([0, 3, 12]), stop_s=dice.choice([0, 5]), min_ready_s=dice.choice([0, 0, 10]),
                    quirks=quirks)


def draw(seed: int, pairs: int) -> tuple[Fault, list[Workload]]:
    dice = random.Random(seed)
    kind = FAULTS[seed % len(FAULTS)]
    seconds = FOR_GOOD if kind == "reclaim" else dice.choice([3, 12, 40, FOR_GOOD])
    sequel = dice.choice(["nothing", "nothing", "new_leader", "nothing" if kind == "reclaim" else "cordon"]
                         + ["relapse"] * (seconds < FOR_GOOD))
    return Fault(kind, seconds, sequel), [draw_workload(dice, number) for number in range(pairs)]
