#include "controller/failover/core/report/stop_orders.h"
#include "tests/unit/cluster_rig.h"

static void lose_first_node(Rig *rig)
{
    rig->cluster.leading = true;
    rig_pod(rig, "a", 0, "", "");
    rig_report(rig, 0, KUBELET_STOPPED, true);
    assert_int_equal(rig->asked.kind, ACTION_READ);
}

static void answer_read(Rig *rig, const char *lease_stamp)
{
    Fresh fresh = {.node = {.ready = READY_TRUE}, .heartbeat = rig->nodes[0].heartbeat};
    ActionId id = rig->asked;
    COPY(fresh.lease_stamp, lease_stamp);
    failover_read(&rig->cluster, &id, &fresh, rig->now);
}

static void a_fresh_read_can_overturn_the_verdict(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    rig.cluster.leading = true;
    rig_silence(&rig, 0);
    rig_pass(&rig, SECONDS(14));
    answer_read(&rig, "renewed since");
    assert_int_equal(rig.asked.kind, ACTION_READ);
    assert_string_equal(rig.events, "LossNotConfirmed ");
}

static void a_slow_read_confirms_nothing(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    lose_first_node(&rig);
    rig_pass(&rig, 2100);
    answer_read(&rig, "20000");
    assert_int_equal(rig.asked.kind, ACTION_READ);
}

static void a_taint_is_explained_once(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    lose_first_node(&rig);
    answer_read(&rig, "20000");
    assert_int_equal(rig.asked.kind, ACTION_TAINT);
    rig_set_node(&rig, 0, (NodeFacts){.ready = READY_TRUE, .marks.taint = true});
    rig_pass(&rig, 100);
    failover_written(&rig.cluster, &rig.asked, OUTCOME_DONE, "", rig.now);
    rig_pass(&rig, SECONDS(1));
    assert_string_equal(rig.events, "NodeLost ");
}

static void a_taint_is_explained_even_if_its_answer_is_lost(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    lose_first_node(&rig);
    answer_read(&rig, "20000");
    rig_set_node(&rig, 0, (NodeFacts){.ready = READY_TRUE, .marks.taint = true});
    failover_written(&rig.cluster, &rig.asked, OUTCOME_FAILED, "timed out", rig.now);
    rig_pass(&rig, SECONDS(1));
    assert_string_equal(rig.events, "NodeLost ");
}

static void a_taint_that_shows_only_later_is_explained_then(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    lose_first_node(&rig);
    answer_read(&rig, "20000");
    failover_written(&rig.cluster, &rig.asked, OUTCOME_FAILED, "timed out", rig.now);
    rig_set_node(&rig, 0, (NodeFacts){.ready = READY_TRUE, .marks.taint = true});
    rig_pass(&rig, SECONDS(1));
    assert_string_equal(rig.events, "MarkingFailed FailoverResumed ");
}

static void a_deletion_is_explained_even_if_its_answer_is_lost(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    rig.cluster.leading = true;
    rig.workload = LONE_DEPLOYMENT;
    const Pod *pod = rig_pod(&rig, "a", 0, "'deletionTimestamp': 'any',", "");
    rig_pass(&rig, SECONDS(10));
    ActionId read = rig.asked;
    failover_read(&rig.cluster, &read, &(Fresh){.pod = pod->facts}, rig.now);
    assert_int_equal(rig.asked.kind, ACTION_DELETE_POD);
    cluster_forget_pod(&rig.cluster, 1, "a", rig.now);
    failover_written(&rig.cluster, &rig.asked, OUTCOME_FAILED, "timed out", rig.now);
    assert_string_equal(rig.events, "ForceDeleted ");
}

/* The write under way may be a new leader's first, which withdraws the order. */
static void an_order_to_release_counts_only_while_its_report_is_not_being_written(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    Pod *pod = rig_pod(&rig, "a", 0, "", "");
    Node *node = rig_node(&rig, 0);
    pod->plan.ask = ASK_RELEASE;
    assert_false(orders_cover(&rig.cluster, node, pod));

    ReportSpec spec = {0};
    *APPEND(spec.teardowns, spec.teardown_count) =
        (TeardownOrder){.stop.ref = pod->facts.ref, .release = true};
    cluster_keep_spec(&rig.cluster, node, &spec);
    assert_true(orders_cover(&rig.cluster, node, pod));
    node->pending_report.serial = 1;
    assert_false(orders_cover(&rig.cluster, node, pod));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fresh_read_can_overturn_the_verdict),
        cmocka_unit_test(a_slow_read_confirms_nothing),
        cmocka_unit_test(a_taint_is_explained_once),
        cmocka_unit_test(a_taint_is_explained_even_if_its_answer_is_lost),
        cmocka_unit_test(a_taint_that_shows_only_later_is_explained_then),
        cmocka_unit_test(a_deletion_is_explained_even_if_its_answer_is_lost),
        cmocka_unit_test(an_order_to_release_counts_only_while_its_report_is_not_being_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
