"""CleanupPolicies through upgrades, misspellings and dead webhooks."""
import objects
from waiting import slow, stays, until

HOOKS = "validatingwebhookconfigurations"
PACKAGE = {"operators.coreos.com/thing.demo": ""}
DELETE_LOCK = {"delete": {"apiVersion": "v1", "kind": "Secret", "namespace": "demo", "name": "lock"}}


def open_hook(**which):
    return {"failOpen": {"kind": "ValidatingWebhookConfiguration", **which}}


def install(world, name, labels=None, account="default", node="n1"):
    world.api.put("deployments", {"metadata": {"name": name, "namespace": "demo", "labels": labels or {}}, "spec": {
        "selector": {"matchLabels": {"app": name}}, "template": {"spec": {"serviceAccountName": account}}}})
    world.api.put("pods", {
        "metadata": {"name": name, "namespace": "demo", "labels": {"app": name, "pod-template-hash": "h"},
                     "ownerReferences": [{"kind": "ReplicaSet", "name": f"{name}-h", "controller": True}]},
        "spec": {"nodeName": node}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}})


def remove(world, name):
    world.api.delete("deployments", name)
    world.api.delete("pods", name)


def webhook(world, name, labels=None, **config):
    world.api.put(HOOKS, {"metadata": {"name": name, "labels": labels or {}},
                          "webhooks": [{"name": "a", "failurePolicy": "Fail", "clientConfig": config}]})


def is_open(world, name):
    return world.api.get(HOOKS, name)["webhooks"][0]["failurePolicy"] == "Ignore"


def arm(world, workload, once_deleted=(DELETE_LOCK,), while_down=()):
    world.api.put("secrets", {"metadata": {"name": "lock", "namespace": "demo"}})
    world.api.put("cleanuppolicies", {"metadata": {"name": "policy"}, "spec": {
        "workload": {"kind": "Deployment", "namespace": "demo", **workload}, "serviceAccountName": "cleaner",
        "after": "0s", "onceDeleted": once_deleted, "whileDown": while_down}})
    world.start_leader()
    until(lambda: status(world)["phase"] == "Up")


def status(world):
    return world.api.get("cleanuppolicies", "policy")["status"]


def condition(world, kind="Reconciled"):
    return next(f"{each['reason']}: {each['message']}" for each in status(world)["conditions"] if each["type"] == kind)


def locked(world):
    return world.api.get("secrets", "lock")


def survives_a_rename(world, workload, old, new, shown):
    install(world, "v1", **old)
    arm(world, workload)
    world.controller.stop()  # what the workload is known by has to outlive it
    install(world, "v2", **new)
    remove(world, "v1")
    world.start_leader()
    until(lambda: shown in condition(world, "WorkloadUp"))
    stays(3, lambda: locked(world))
    remove(world, "v2")
    until(lambda: not locked(world))


def test_a_named_deployment_is_followed_through_an_upgrade_by_olm(world):
    survives_a_rename(world, {"name": "v1"}, {"labels": {"olm.owner": "thing.v1.9"}},
                      {"labels": {"olm.owner": "thing.v2.0"}}, "now called v2")


def test_a_deployment_with_the_same_account_holds_the_cleanup_and_is_named(world):
    survives_a_rename(world, {"name": "v1"}, {"account": "a"}, {"account": "a"}, "v2 has the same")


def test_a_package_finds_its_deployment_under_any_name(world):
    survives_a_rename(world, {"package": "thing"}, {"labels": PACKAGE}, {"labels": PACKAGE}, "PodReady")


def test_a_sibling_from_the_same_release_does_not_keep_a_dead_webhook_closed(world):
    for name in "operator", "sibling":
        install(world, name, {"olm.owner": "thing.v1", **PACKAGE})
    webhook(world, "hook")
    arm(world, {"name": "operator"}, while_down=[open_hook(name="hook")])
    remove(world, "operator")
    until(lambda: is_open(world, "hook") and condition(world).startswith("WorkloadRemains: sibling"))
    assert locked(world)


def test_a_policy_for_an_operator_that_is_already_gone_waits_says_how_to_act_and_then_acts(world):
    world.api.put("secrets", {"metadata": {"name": "lock", "namespace": "demo"}})
    world.api.put("cleanuppolicies", {"metadata": {"name": "policy"}, "spec": {
        "workload": {"kind": "Deployment", "namespace": "demo", "name": "gone"}, "serviceAccountName": "cleaner",
        "after": "0s", "onceDeleted": [DELETE_LOCK]}})
    world.start_leader()
    until(lambda: "spec.armNow" in condition(world))
    stays(3, lambda: locked(world))
    world.api.patch("cleanuppolicies", "policy", {"spec": {"armNow": True}})
    until(lambda: not locked(world) and status(world)["phase"] == "CleanedUp")
    assert condition(world, "Armed").startswith("ArmNow")


@slow
def test_a_target_that_appears_after_the_cleanup_is_left_alone(world):
    late = {"delete": {**DELETE_LOCK["delete"], "name": "late"}}
    install(world, "v1")
    arm(world, {"name": "v1"}, [late])
    until(lambda: condition(world).startswith("InvalidTarget"))
    remove(world, "v1")
    until(lambda: "as when the workload was up" in condition(world))
    world.api.put("secrets", {"metadata": {"name": "late", "namespace": "demo"}})
    world.controller.stop()
    world.start_leader()
    stays(6, lambda: world.api.get("secrets", "late"))


def test_webhooks_are_found_by_label_and_restored(world):
    labels = {"olm.owner.namespace": "demo"}
    install(world, "v1", labels)
    for name in "one-x7k", "two-b2m":
        webhook(world, name, labels)
    webhook(world, "foreign")
    arm(world, {"selector": {"matchLabels": labels}}, (), [open_hook(selector={"matchLabels": labels})])
    world.api.delete("pods", "v1")
    until(lambda: is_open(world, "one-x7k") and is_open(world, "two-b2m"))
    assert not is_open(world, "foreign")
    install(world, "v1", labels)
    until(lambda: not is_open(world, "one-x7k") and not is_open(world, "two-b2m"))


def test_a_selector_opens_no_webhook_of_a_neighbour(world):
    labels = {"olm.owner.namespace": "demo"}
    install(world, "v1", {"olm.owner": "thing.v1.9", **PACKAGE})
    webhook(world, "of-another-operator", {**labels, "olm.owner": "thing-two.v1.9"})
    webhook(world, "served-by-another", labels, service={"namespace": "demo", "name": "other"})
    world.api.put("endpointslices", {"metadata": {"name": "slice", "labels": {"kubernetes.io/service-name": "other"}},
                                     "endpoints": [{"nodeName": "n2", "conditions": {"ready": True}}]})
    webhook(world, "its-own", {**labels, "olm.owner": "thing.v2.0"}, service={"namespace": "demo", "name": "own"})
    arm(world, {"package": "thing"}, (), [open_hook(selector={"matchLabels": labels})])
    remove(world, "v1")
    until(lambda: is_open(world, "its-own"))
    stays(3, lambda: not is_open(world, "of-another-operator") and not is_open(world, "served-by-another"))


def test_a_webhook_stays_closed_while_olm_has_the_package_label_off(world):
    install(world, "v1", {"olm.owner": "thing.v1", **PACKAGE})
    webhook(world, "hook")
    arm(world, {"package": "thing"}, (), [open_hook(name="hook")])
    install(world, "v1", {"olm.owner": "thing.v1"})
    stays(3, lambda: not is_open(world, "hook") and status(world)["phase"] == "Up")
    world.api.delete("pods", "v1")
    until(lambda: is_open(world, "hook"))


def test_the_cleanup_waits_for_the_pods_of_a_deleted_workload(world):
    install(world, "v1")
    arm(world, {"name": "v1"})
    world.api.patch("pods", "v1", {"metadata": {"deletionTimestamp": objects.now()}})
    world.api.delete("deployments", "v1")
    until(lambda: condition(world) == "WorkloadRemains: v1 is deleted, but its pods have not ended.")
    stays(2, lambda: locked(world))
    world.api.delete("pods", "v1")
    until(lambda: not locked(world))


def test_misspelt_targets_show_while_the_workload_is_up_and_never_count_as_done(world):
    def states():
        return [action["state"] for action in status(world)["actions"]]

    install(world, "v1")
    arm(world, {"name": "v1"}, [{"removeFinalizer": {"apiVersion": "v1", "kind": "Secert", "finalizer": "a/b"}},
                                DELETE_LOCK], [open_hook(name="typo")])
    until(lambda: states() == ["Invalid", "Invalid", "Idle"])
    assert condition(world).startswith("InvalidTarget: ValidatingWebhookConfiguration typo does not exist")
    assert world.controller.metric('lifeboat_cleanup_policy_failing{policy="policy"}') == 1
    world.controller.stop()
    remove(world, "v1")
    world.start_leader()
    until(lambda: states() == ["Invalid", "Invalid", "Done"] and status(world)["phase"] == "Deleted")


def test_a_missing_right_and_a_misspelt_workload_show_in_a_condition(world):
    install(world, "v1")
    world.api.fault("no-rights")
    arm(world, {"name": "v1"})
    until(lambda: condition(world).endswith("cleaner needs the right to delete secrets"))
    world.api.patch("cleanuppolicies", "policy", {"spec": {"workload": {"name": "typo"}}})
    until(lambda: condition(world).startswith("WorkloadNotFound"))


def test_a_webhook_that_went_with_its_operator_is_not_counted_as_open(world):
    install(world, "v1")
    webhook(world, "hook")
    arm(world, {"name": "v1"}, (), [open_hook(name="hook")])
    until(lambda: condition(world).startswith("NothingToDo"))
    remove(world, "v1")
    until(lambda: is_open(world, "hook"))
    world.api.delete(HOOKS, "hook")
    until(lambda: world.controller.metric('lifeboat_cleanup_webhooks_open{policy="policy"}') == 0)
    until(lambda: status(world)["phase"] == "CleanedUp")


@slow
def test_a_webhook_stays_open_while_its_only_endpoint_is_on_a_lost_node(world):
    def endpoint(node):
        world.api.put("endpointslices", {
            "metadata": {"name": "slice", "labels": {"kubernetes.io/service-name": "hook"}},
            "endpoints": [{"nodeName": node, "conditions": {"ready": True}}]})

    install(world, "v1", node="n0")
    webhook(world, "hook", service={"namespace": "demo", "name": "hook"})
    endpoint("n0")
    arm(world, {"name": "v1"}, (), [open_hook(name="hook")])
    world.api.stop_kubelet("n0")
    until(lambda: is_open(world, "hook"))
    install(world, "v1", node="n1")
    until(lambda: "it stays open until Service demo/hook" in condition(world))
    endpoint("n1")
    until(lambda: not is_open(world, "hook"))


@slow
def test_a_dead_webhook_on_everything_is_opened_without_a_lease_or_a_taint(world):
    install(world, "v1", node="n0")
    webhook(world, "gate")
    arm(world, {"name": "v1"}, (), [open_hook(name="gate")])
    world.api.fault("webhook")
    until(lambda: world.controller.metric("lifeboat_controller_leader") == 0)
    assert not is_open(world, "gate")
    world.api.stop_kubelet("n0")
    until(lambda: is_open(world, "gate"))
    world.until_moved()
