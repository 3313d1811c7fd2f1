"""What a seed picks: one fault, and the workloads that it strikes. Each has a twin that opts out."""
import dataclasses
import random

# Seconds. Kubernetes alone has given up on the node by then. Such a fault lasts until Lifeboat has done all it will.
FOR_GOOD = 65
FAULTS = ["stop", "crash", "hang", "runtime", "network_plugin", "power", "partition", "control_plane_cut", "reclaim"]

# A PodSet stands for an operator's own kind, which Lifeboat does not know.
REPLICATED = ["Deployment", "Rollout", "DeploymentConfig", "ReplicaSet", "ReplicationController"]
CAREFUL = ["StatefulSet", "PodSet", "Job"]
OWNERS = [*REPLICATED, *CAREFUL, "CatalogSource"]
OWNER_WEIGHTS = [6, 1, 1, 1, 1, 3, 2, 2, 2]

# Each quirk, and the owners that can have it. manifests.py says what it means.
QUIRKS = {
    **dict.fromkeys(["cannot_start", "tolerates", "host_port", "host_network", "anti_affinity", "overlap"], OWNERS),
    **dict.fromkeys(["quota", "budget", "budget_of_one", "by_namespace"], REPLICATED + CAREFUL),
    **dict.fromkeys(["scaled", "autoscaled", "rolling"], ["Deployment"]),  # the other parents have no controller here
    "crashes": [owner for owner in OWNERS if owner != "Job"],
}
# Of these, an owner always gets one.
VARIANTS = {
    "Deployment": [[]] * 6 + [["recreate"]] * 2 + [["recreate", "volume"]],
    "DeploymentConfig": [[], [], ["recreate"]],
    "StatefulSet": [[], ["parallel"], ["volume"], ["parallel", "volume"], ["parallel", "budget_of_one"]],
    "PodSet": [[], ["volume"]],
    "Job": [[], ["no_retries"], ["no_retries", "ignores_disruptions"]],
}


@dataclasses.dataclass
class Fault:
    kind: str
    seconds: int
    sequel: str

    @property
    def is_silent(self) -> bool:
        return self.kind in ("power", "partition", "control_plane_cut", "reclaim")


@dataclasses.dataclass
class Workload:
    number: int
    owner: str
    quirks: list[str] = dataclasses.field(default_factory=list)
    struck: int = 1  # replicas on the node that is struck
    spared: int = 0  # and on another
    start_s: int = 0
    stop_s: int = 0
    min_ready_s: int = 0

    def name(self, protected: bool) -> str:
        """Of its namespace. Twins sort side by side, because a drain evicts in that order, at five pods a second."""
        return f"pair-{self.number}-{'with' if protected else 'without'}"

    def has(self, *any_of: str) -> bool:
        return any(quirk in self.quirks for quirk in any_of)

    @property
    def replicas(self) -> int:
        return self.struck + self.spared

    @property
    def is_interrupted(self) -> bool:
        """Its pod must not run twice, and so stops before its replacement starts."""
        return self.owner in CAREFUL or (self.has("recreate") and self.replicas == 1)

    @property
    def lacks_room(self) -> bool:
        """Only two nodes take its pods, and it may want more pods than fit them."""
        return self.has("host_port", "host_network", "anti_affinity") and (
            self.spared > 0 or self.has("scaled", "autoscaled", "rolling"))

    @property
    def may_stay_unwell(self) -> bool:
        """With Lifeboat or without, as when a rollout is stuck on its quota."""
        return self.lacks_room or self.has("cannot_start", "crashes", "quota", "no_retries")


BYSTANDER = Workload(0, "Deployment", struck=0, spared=1)

# The seed "fixed", which is a test.
FIXED = Fault("stop", FOR_GOOD, "nothing"), [
    BYSTANDER,
    Workload(1, "Deployment", ["by_namespace"]),
    Workload(2, "Deployment", ["recreate"]),
    Workload(3, "Deployment", ["tolerates"]),
    Workload(4, "CatalogSource"),
    Workload(5, "StatefulSet", ["volume"]),
    Workload(6, "PodSet"),
    Workload(7, "Job", ["ignores_disruptions", "no_retries"]),
]


def draw_workload(dice: random.Random, number: int) -> Workload:
    [owner] = dice.choices(OWNERS, OWNER_WEIGHTS)
    variant = dice.choice(VARIANTS.get(owner, [[]]))
    quirks = dice.sample([quirk for quirk, owners in QUIRKS.items() if owner in owners], dice.choice([0, 1, 1, 2]))
    workload = Workload(number, owner, sorted({*variant, *quirks}),
                        struck=dice.choice([1, 2] if owner == "StatefulSet" else [1, 1, 1, 2]),
                        spared=dice.choice([0, 0, 1]), start_s=dice.choice([0, 3, 12]), stop_s=dice.choice([0, 5]),
                        min_ready_s=dice.choice([0, 0, 10]) if owner in (*REPLICATED, "StatefulSet") else 0)
    is_alone = owner == "CatalogSource" or (owner == "Deployment" and workload.has("volume"))
    if is_alone or workload.has("host_port", "host_network", "anti_affinity"):
        workload.struck = 1
    if is_alone or workload.has("cannot_start", "crashes", "tolerates"):  # the last would ignore the set-up's cordon
        workload.spared = 0
    excluded = {"scaled", "autoscaled"} if is_alone else {"scaled"} if workload.has("autoscaled") else set()
    excluded |= {"budget_of_one"} if workload.has("budget") else set()
    workload.quirks = [quirk for quirk in workload.quirks if quirk not in excluded]
    return workload


def draw(seed: str, pairs: int) -> tuple[Fault, list[Workload]]:
    if seed == "fixed":
        return FIXED
    dice = random.Random(int(seed))
    kind = FAULTS[int(seed) % len(FAULTS)]
    seconds = FOR_GOOD if kind == "reclaim" else dice.choice([3, 12, 40, FOR_GOOD])
    sequel = dice.choice(["nothing", "nothing", "new_leader"] + ["cordon", "drain"] * (kind != "reclaim")
                         + ["relapse"] * (seconds < FOR_GOOD))
    return Fault(kind, seconds, sequel), [BYSTANDER, *(draw_workload(dice, number + 1) for number in range(pairs))]
