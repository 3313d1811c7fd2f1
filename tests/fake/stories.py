"""What has happened to each pod of the fake cluster, in order. A test reads it as the kind "stories"."""


def steps_of_pod(old: dict, new: dict | None) -> list[str]:
    if not new:
        return ["removed"]
    before, after = old["metadata"], new["metadata"]
    steps = []
    for label, added, taken in (("lifeboat.dev/replacing", "handed over", "given back"),
                                ("lifeboat.dev/stopping", "marked", "unmarked"),
                                ("olm.catalogSource", "relabelled", "unlabelled")):
        if (label in before.get("labels", {})) != (label in after.get("labels", {})):
            steps.append(added if label in after.get("labels", {}) else taken)
    if before.get("deletionGracePeriodSeconds") != after.get("deletionGracePeriodSeconds"):
        steps.append(f"deleted with {after['deletionGracePeriodSeconds']} s")
    return steps


def steps_of_report(report: dict) -> set[tuple[str, str]]:
    return ({(order["name"], "ordered") for order in report["spec"].get("stopOrders", [])}
            | {(stop["name"], "stopped") for stop in report.get("status", {}).get("stops", [])
               if stop["state"] == "Stopped"})


def add(store: dict, name: str, step: str) -> None:
    store.setdefault("stories", {}).setdefault(name, {"metadata": {"name": name}, "steps": []})["steps"].append(step)


def tell_siblings(store: dict, owner: dict, step: str, but: dict) -> None:
    """Each pod of the owner, even if it has another controller, but those of these names."""
    for name, pod in store["pods"].items():
        owners = [each.get("uid") for each in pod["metadata"].get("ownerReferences", [])]
        if name not in but and owner["metadata"]["uid"] in owners:
            add(store, name, step)


def tell_change(store: dict, kind: str, old: dict | None, new: dict | None) -> None:
    steps = []
    if kind == "pods" and old:
        steps = [(old["metadata"]["name"], step) for step in steps_of_pod(old, new)]
    elif kind == "nodereports" and old and new:
        steps = sorted(steps_of_report(new) - steps_of_report(old))
    for name, step in steps:
        add(store, name, step)
