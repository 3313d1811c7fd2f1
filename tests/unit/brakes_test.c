#include "tests/unit/cluster_rig.h"

#define assert_hold(expected) assert_int_equal(rig_node(&rig, 0)->hold, (expected))

static void half_of_the_nodes_must_be_healthy(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 4);
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    rig_report(&rig, 1, KUBELET_STOPPED, true);
    assert_hold(HOLD_NONE);
    rig_report(&rig, 2, KUBELET_RESTARTING, false);
    assert_hold(HOLD_TOO_FEW_HEALTHY);
}

static void a_lone_node_is_never_acted_on(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 1);
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    rig_pass(&rig, MINUTES(10));
    assert_hold(HOLD_TOO_FEW_HEALTHY);
}

static void nodes_that_are_long_down_or_paused_do_not_count(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 5);
    rig_report(&rig, 1, KUBELET_STOPPED, true);
    rig_set_node(&rig, 2, (NodeFacts){.paused = true});
    rig_set_node(&rig, 3, (NodeFacts){.paused = true});
    rig_pass(&rig, MINUTES(6));
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    assert_hold(HOLD_NONE);
}

static void a_pause_holds_and_is_explained(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig.cluster.leading = rig.cluster.paused = true;
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    rig_pass(&rig, SECONDS(30));
    assert_hold(HOLD_PAUSED);
    assert_string_equal(rig.events, "FailoverHeld ");
    assert_int_equal(rig.asked.serial, 0);
}

static void a_node_whose_verdict_comes_after_a_wide_outage_may_settle_too(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    for (int i = 0; i < 3; i++)
        rig_report(&rig, i, KUBELET_RESTARTING, false);
    rig_report(&rig, 1, KUBELET_HEALTHY, false);
    rig_report(&rig, 2, KUBELET_HEALTHY, false);
    rig_report(&rig, 0, KUBELET_RESTARTING, true);
    assert_hold(HOLD_SETTLING);
    rig_pass(&rig, SECONDS(14));
    assert_hold(HOLD_NONE);
}

static void witnesses_must_be_heard_after_the_last_beat_however_old_the_lease(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig.nodes[0].renews = false;
    rig_pass(&rig, SECONDS(30));
    for (int i = 0; i < 3; i++)
        rig_silence(&rig, i);
    rig_pass(&rig, SECONDS(10));
    assert_hold(HOLD_NO_WITNESSES);
    rig_report(&rig, 1, KUBELET_HEALTHY, false);
    rig_report(&rig, 2, KUBELET_HEALTHY, false);
    assert_hold(HOLD_NONE);
}

static void the_first_node_back_from_a_long_outage_of_all_is_no_majority(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    for (int i = 0; i < 3; i++)
        rig_silence(&rig, i);
    rig_pass(&rig, MINUTES(20));
    rig.nodes[1].renews = rig.nodes[1].heartbeats = true;
    for (int second = 0; second < 120; second++) {
        rig_pass(&rig, SECONDS(1));
        assert_hold(HOLD_TOO_FEW_HEALTHY);
    }
    rig_pass(&rig, MINUTES(5));
    assert_hold(HOLD_NONE);
}

static void a_pod_that_is_stuck_terminating_is_braked_too(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig.workload = LONE_DEPLOYMENT;
    Pod *pod = rig_pod(&rig, "a", 0, "'deletionTimestamp': 'now', 'deletionGracePeriodSeconds': 30,", "");
    rig_silence(&rig, 1);
    rig_silence(&rig, 2);
    rig_pass(&rig, MINUTES(1));
    assert_int_equal(pod->cause, DELETE_STUCK_TERMINATING);
    assert_int_equal(pod->plan.hold, HOLD_TOO_FEW_HEALTHY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_of_the_nodes_must_be_healthy),
        cmocka_unit_test(a_lone_node_is_never_acted_on),
        cmocka_unit_test(nodes_that_are_long_down_or_paused_do_not_count),
        cmocka_unit_test(a_pause_holds_and_is_explained),
        cmocka_unit_test(a_node_whose_verdict_comes_after_a_wide_outage_may_settle_too),
        cmocka_unit_test(witnesses_must_be_heard_after_the_last_beat_however_old_the_lease),
        cmocka_unit_test(the_first_node_back_from_a_long_outage_of_all_is_no_majority),
        cmocka_unit_test(a_pod_that_is_stuck_terminating_is_braked_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
