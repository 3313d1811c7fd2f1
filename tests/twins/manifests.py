"""The objects of one workload, in a namespace of its own name. Its pods echo what they are sent."""
from draw import Workload

HOST = "kubernetes.io/hostname"
API_VERSIONS = {"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "ReplicationController": "v1",
                "Rollout": "argoproj.io/v1alpha1", "DeploymentConfig": "apps.openshift.io/v1"}
CHILDREN = {"Rollout": "ReplicaSet", "DeploymentConfig": "ReplicationController"}


def port_of(workload: Workload, protected: bool) -> int:
    return 20000 + 2 * workload.number + protected


def on_nodes(*names: str) -> dict:
    return {"matchExpressions": [{"key": HOST, "operator": "In", "values": names}]}


def container(workload: Workload, protected: bool) -> dict:
    port, quirks = port_of(workload, protected), workload.quirks
    # One that crashes does so only away from n1, a moment after it has turned Ready.
    wait = "if [ $NODE = n1 ]; then wait; else sleep 3; exit 1; fi" if "crashes" in quirks else "wait"
    script = (f"trap 'sleep {workload.stop_s}; exit' TERM; sleep {workload.start_s} & wait; "
              f"nc -ll -p {port} -e cat & {wait}")
    on_host = {"hostPort": port} if {"host_port", "host_network"} & set(quirks) else {}
    return {"name": "main", "image": "localhost/rare:lab" if "cannot_start" in quirks else "localhost/busybox:lab",
            "imagePullPolicy": "Never", "command": ["sh", "-c", script, f"twin:{workload.name(protected)}"],
            "env": [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
            "ports": [{"containerPort": port, **on_host}],
            "readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 1}}


def template(workload: Workload, protected: bool) -> dict:
    affinity: dict = {"nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [on_nodes("n1", "n2")]},
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": on_nodes("n1")}]}}
    if "anti_affinity" in workload.quirks:
        affinity["podAntiAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "twin"}}}]}
    return {"metadata": {"labels": {"app": "twin", "team": "shop", "lifeboat.dev/failover": str(protected).lower()}},
            "spec": {"affinity": affinity, "containers": [container(workload, protected)],
                     "hostNetwork": "host_network" in workload.quirks, "automountServiceAccountToken": False,
                     "tolerations": [{"operator": "Exists"}] * ("tolerates" in workload.quirks)}}


def named(api_version: str, kind: str, name: str, **spec: object) -> dict:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def owner(workload: Workload, protected: bool, kind: str) -> dict:
    labels = {"app": "twin"}
    strategy = {"strategy": {"type": "Recreate"}} if workload.recreate and kind == workload.owner else {}
    return named(API_VERSIONS[kind], kind, "twin", replicas=workload.struck, minReadySeconds=workload.min_ready_s,
                 selector=labels if kind in ("ReplicationController", "DeploymentConfig") else {"matchLabels": labels},
                 template=template(workload, protected), **strategy)


def child(workload: Workload, protected: bool, parent: dict) -> dict:
    """What the parent's own controller would make."""
    item = owner(workload, protected, CHILDREN[workload.owner])
    item["metadata"]["ownerReferences"] = [{"apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": "twin",
                                            "uid": parent["metadata"]["uid"], "controller": True}]
    return item


def surroundings(workload: Workload) -> list[dict]:
    """What its quirks put beside it, once it runs."""
    neighbour = {"metadata": {"labels": {"team": "shop"}}, "spec": {"containers": [{"name": "main", "image": "none"}]}}
    items = {"quota": named("v1", "ResourceQuota", "twin", hard={"pods": workload.replicas}),
             "budget": named("policy/v1", "PodDisruptionBudget", "twin", maxUnavailable=0,
                             selector={"matchLabels": {"app": "twin"}}),
             # It wants no pods, and so deletes any that it can adopt.
             "overlap": named("apps/v1", "ReplicaSet", "neighbour", replicas=0, template=neighbour,
                              selector={"matchLabels": {"team": "shop"}})}
    return [items[quirk] for quirk in workload.quirks if quirk in items]


def service(workload: Workload, protected: bool) -> dict:
    return named("v1", "Service", "twin", selector={"app": "twin"},
                 ports=[{"port": 80, "targetPort": port_of(workload, protected)}])
