#include "controller/failover/core/pod/deletion.h"
#include "controller/preflight/core/schedule.h"
#include "tests/unit/cluster_rig.h"

#define TERMINATING(seconds)                                                                                 \
    "'deletionTimestamp': '1999-01-01T00:00:00Z', 'deletionGracePeriodSeconds': " #seconds ","

static void a_pod_moves_only_if_it_has_somewhere_to_go(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    rig.workload = LONE_DEPLOYMENT;
    const Pod *pod = rig_pod(&rig, "a", 0, "", "");
    assert_int_equal(pod->cause, DELETE_NOT_DUE);
    rig_set_node(&rig, 1, (NodeFacts){.ready = READY_TRUE, .unschedulable = true});
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    assert_int_equal(pod->cause, DELETE_NODE_LOST);
    assert_int_equal(pod->plan.hold, HOLD_NOWHERE_TO_GO);
    rig_set_node(&rig, 1, (NodeFacts){.ready = READY_TRUE});
    rig_pass(&rig, SECONDS(1));
    assert_int_equal(pod->plan.hold, HOLD_NONE);
}

static void terminating_is_timed_by_our_own_clock(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    rig.workload = LONE_DEPLOYMENT;
    const Pod *pod = rig_pod(&rig, "a", 0, TERMINATING(30), "");
    rig_pass(&rig, 39900);
    assert_int_equal(pod->cause, DELETE_NOT_DUE);
    rig_pass(&rig, 100);
    assert_int_equal(pod->cause, DELETE_STUCK_TERMINATING);
}

static void a_finalizer_is_left_alone(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    rig.workload = LONE_DEPLOYMENT;
    const Pod *pod = rig_pod(&rig, "a", 0, TERMINATING(0) "'finalizers': ['example.com/hold'],", "");
    rig_pass(&rig, SECONDS(10));
    assert_int_equal(pod->plan.hold, HOLD_FINALIZER);
}

static void a_pod_that_lands_on_the_lost_node_waits_longer_each_time(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    rig.workload = LONE_DEPLOYMENT;
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    for (Millis wait = SECONDS(2); wait <= SECONDS(8); wait *= 2) {
        deletion_succeeded(&rig.cluster, &(PodWrite){.owner = {.uid = "owner"}, .in_vain = true}, rig.now);
        const Pod *pod = rig_pod(&rig, "a", 0, "", "");
        rig_pass(&rig, wait - 100);
        assert_int_equal(pod->plan.hold, HOLD_BACKOFF);
        rig_pass(&rig, 100);
        assert_int_equal(pod->plan.hold, HOLD_NONE);
        cluster_forget_pod(&rig.cluster, 1, "a", rig.now);
    }
}

static void a_burst_of_deletions_is_followed_by_a_steady_rate(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    rig.workload = LONE_DEPLOYMENT;
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    for (int i = 0; i < rig.rules.delete_burst; i++) {
        assert_int_equal(rig_pod(&rig, "a", 0, "", "")->plan.hold, HOLD_NONE);
        assert_true(deletion_take_turn(&rig.cluster, "", rig.now));
    }
    const Pod *pod = rig_pod(&rig, "a", 0, "", "");
    assert_int_equal(pod->plan.hold, HOLD_RATE_LIMIT);
    rig_pass(&rig, rig.rules.delete_interval);
    assert_int_equal(pod->plan.hold, HOLD_NONE);
}

/* Each pod has an owner of its own. Returns how many of their preflights begin; none ever ends. */
static int preflights_for(Rig *rig, const char *namespace, int pods)
{
    int begun = 0;
    for (int i = 0; i < pods; i++) {
        autofree char *uid = xformat("%s-%d", namespace, i);
        autofree char *metadata = xformat("'namespace': '%s', 'ownerReferences': [{'apiVersion': 'apps/v1', "
                                          "'kind': 'ReplicaSet', 'uid': 'of-%s', 'controller': true}],",
                                          namespace, uid);
        const Pod *pod = rig_pod(rig, uid, 0, metadata, "");
        preflights_step(&rig->cluster, rig->now);
        begun += pod->pending_preflight.serial != 0;
    }
    return begun;
}

static void a_tenant_whose_preflights_hang_leaves_room_for_four_others(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 2);
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    assert_int_equal(preflights_for(&rig, "slow", 20), 8);
    for (const char *name = "abcd"; *name; name++)
        assert_int_equal(preflights_for(&rig, name, 2), 1);
    assert_int_equal(preflights_for(&rig, "late", 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_moves_only_if_it_has_somewhere_to_go),
        cmocka_unit_test(terminating_is_timed_by_our_own_clock),
        cmocka_unit_test(a_finalizer_is_left_alone),
        cmocka_unit_test(a_pod_that_lands_on_the_lost_node_waits_longer_each_time),
        cmocka_unit_test(a_burst_of_deletions_is_followed_by_a_steady_rate),
        cmocka_unit_test(a_tenant_whose_preflights_hang_leaves_room_for_four_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
