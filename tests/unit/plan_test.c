#include "controller/failover/core/pod/plan.h"
#include "controller/model/core/replacements.h"
#include "tests/unit/cluster_rig.h"

/* A Ready pod of a Deployment on n0, whose kubelet is stopped, with that preflight. */
static Pod *stranded_pod(Rig *rig, bool released, Preflight preflight)
{
    PodFacts facts;
    autojson cJSON *object = json_of(
        "{'metadata': {'uid': 'a', 'labels': {'" FAILOVER_LABEL "': 'true', '" TEMPLATE_HASH_LABEL "': 'h'}, "
        "'ownerReferences': [{'apiVersion': 'apps/v1', 'kind': 'ReplicaSet', 'uid': 'rs', 'controller': "
        "true}]}, "
        "'spec': {'nodeName': 'n0'}, 'status': {'conditions': [{'type': 'Ready', 'status': 'True'}]}}");
    rig_start(rig, 3);
    pod_facts_read(object, &facts);
    if (released) {
        facts.release = NEW(Release);
        facts.release->ready_needed = 1;
    }
    cluster_note_pod(&rig->cluster, 1, &facts, rig->now);
    rig_set_node(rig, 0, (NodeFacts){.ready = READY_TRUE, .marks = {true, true}});
    rig_report(rig, 0, KUBELET_STOPPED, true);
    Pod *pod = map_get(&rig->cluster.pods, "a");
    pod->preflight = NEW(Preflight);
    *pod->preflight = preflight;
    pod->preflight->ended_at = NEVER;
    rig_pass(rig, 100);
    return pod;
}

/* Lets the leader read, and answers the write that follows. */
static void answer_write(Rig *rig, const Pod *pod, ActionKind expected, Outcome outcome)
{
    rig->cluster.leading = true;
    for (rig->asked.serial = 0; rig->asked.kind != ACTION_READ || !rig->asked.serial;)
        rig_pass(rig, 100);
    Fresh fresh = {.node = rig_node(rig, 0)->facts, .heartbeat = rig->nodes[0].heartbeat, .pod = pod->facts};
    ActionId read = rig->asked;
    failover_read(&rig->cluster, &read, &fresh, rig->now);
    assert_int_equal(rig->asked.kind, expected);
    failover_written(&rig->cluster, &rig->asked, outcome, "no", rig->now);
}

static void a_sibling_that_comes_back_is_no_replacement(void **state)
{
    AUTO(rig_free) Rig rig;
    Pod *pod = stranded_pod(&rig, false, (Preflight){.releasable = true, .desired = 3});
    preflight_note_pod(pod->preflight, &rig.cluster, "n0", &pod->facts);
    preflight_note_pod(pod->preflight, &rig.cluster, "n0", &(PodFacts){.node = "n1", .ready = true});
    preflight_note_pod(pod->preflight, &rig.cluster, "n0", &(PodFacts){.node = "n2"});
    assert_int_equal(plan_release(&rig.cluster, pod, &pod->facts).ready_needed, 3);
}

static void errors_of_the_api_are_no_refusal_of_a_release_but_timeouts_are(void **state)
{
    AUTO(rig_free) Rig rig;
    const Pod *pod =
        stranded_pod(&rig, false, (Preflight){.depth = PREFLIGHT_WORKLOAD, .releasable = true, .desired = 1});
    for (int i = 0; i < 7; i++)
        answer_write(&rig, pod, ACTION_RELEASE_POD, i < 4 ? OUTCOME_FAILED : OUTCOME_TIMED_OUT);
    assert_true(pod->release_refused);
}

static void a_pod_that_cannot_be_given_back_is_deleted_once_it_is_replaced(void **state)
{
    AUTO(rig_free) Rig rig;
    Pod *pod = stranded_pod(&rig, true, (Preflight){.depth = PREFLIGHT_WORKLOAD, .desired = 1});
    rig_report(&rig, 0, KUBELET_HEALTHY, false);
    rig_pass(&rig, SECONDS(10));
    answer_write(&rig, pod, ACTION_GIVE_BACK_POD, OUTCOME_REFUSED);
    rig.cluster.leading = false;
    rig_pass(&rig, 100);
    pod->preflight = NEW(Preflight);
    pod->preflight->desired = 1;
    rig_pass(&rig, 100);
    assert_int_equal(pod->plan.hold, HOLD_AWAITING_REPLACEMENT);
    pod->preflight->ready = 1;
    rig_pass(&rig, 100);
    assert_int_equal(pod->plan.action, POD_DELETE_GRACEFULLY);
}

static void a_pod_in_the_way_of_a_rollout_goes_once_services_have_dropped_it(void **state)
{
    AUTO(rig_free) Rig rig;
    Pod *pod = stranded_pod(
        &rig, true,
        (Preflight){.desired = 1, .rolled_on = true, .obstacle = {HOLD_REPLACEMENT_BLOCKED, true}});
    assert_int_equal(pod->plan.hold, HOLD_REPLACEMENT_BLOCKED);
    pod->facts.ready = false;
    rig_pass(&rig, 100);
    assert_int_equal(pod->plan.action, POD_GIVE_BACK);
}

static void a_pod_under_a_live_kubelet_keeps_its_grace_period(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    Pod *pod = rig_pod(&rig, "a", 0, "", "");
    rig.nodes[0].heartbeat.shutting_down = true;
    rig_report(&rig, 0, KUBELET_HEALTHY, false);
    assert_int_equal(pod->plan.action, POD_DELETE_GRACEFULLY);
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    assert_int_equal(pod->plan.action, POD_DELETE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sibling_that_comes_back_is_no_replacement),
        cmocka_unit_test(errors_of_the_api_are_no_refusal_of_a_release_but_timeouts_are),
        cmocka_unit_test(a_pod_that_cannot_be_given_back_is_deleted_once_it_is_replaced),
        cmocka_unit_test(a_pod_in_the_way_of_a_rollout_goes_once_services_have_dropped_it),
        cmocka_unit_test(a_pod_under_a_live_kubelet_keeps_its_grace_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
