#include "controller/failover/core/node/repairs.h"
#include "controller/model/core/report_room.h"
#include "tests/unit/cluster_rig.h"

static Node *start_with_hung_kubelet(Rig *rig)
{
    rig_start(rig, 3);
    rig->rules.repair_nodes = true;
    rig_set_node(rig, 0, (NodeFacts){.ready = READY_TRUE, .marks.taint = true});
    rig_report(rig, 0, KUBELET_UNRESPONSIVE, true);
    rig->nodes[0].renews = false;
    rig_pass(rig, SECONDS(20));
    return rig_node(rig, 0);
}

/* Stores what the leader would. */
static RepairOrder order_after(Rig *rig, Millis duration)
{
    Node *node = rig_node(rig, 0);
    for (Millis until = rig->now + duration; rig->now < until; rig_pass(rig, SECONDS(2)))
        rig->nodes[0].repair = repairs_order(&rig->cluster, node, node->spec, rig->now);
    return rig->nodes[0].repair;
}

static void there_are_three_restarts_two_minutes_apart_and_then_an_event(void **state)
{
    AUTO(rig_free) Rig rig;
    Node *node = start_with_hung_kubelet(&rig);
    assert_int_equal(order_after(&rig, SECONDS(115)).attempts, 1);
    assert_int_equal(order_after(&rig, SECONDS(10)).attempts, 2);
    assert_int_equal(order_after(&rig, MINUTES(90)).attempts, 3);
    rig.cluster.leading = true;
    repairs_review(&rig.cluster, node, rig.now);
    assert_contains(rig.events, "RepairsExhausted");
}

static void the_count_is_forgotten_an_hour_later_if_the_node_is_well(void **state)
{
    AUTO(rig_free) Rig rig;
    start_with_hung_kubelet(&rig);
    assert_int_equal(order_after(&rig, SECONDS(1)).target, REPAIR_KUBELET);
    rig_report(&rig, 0, KUBELET_HEALTHY, false);
    rig_set_node(&rig, 0, (NodeFacts){.ready = READY_TRUE});
    RepairOrder withdrawn = order_after(&rig, MINUTES(59));
    assert_true(withdrawn.attempts == 1 && withdrawn.target == REPAIR_NOTHING);
    assert_int_equal(order_after(&rig, MINUTES(2)).attempts, 0);
}

static void nothing_is_restarted_during_a_release(void **state)
{
    AUTO(rig_free) Rig rig;
    Node *node = start_with_hung_kubelet(&rig);
    ReportSpec spec = report_spec_copy(node->spec);
    APPEND(spec.teardowns, spec.teardown_count)->release = true;
    cluster_keep_spec(&rig.cluster, node, &spec);
    assert_int_equal(repairs_order(&rig.cluster, node, node->spec, rig.now).attempts, 0);
    node->own_spec->teardowns[0].release = false;
    assert_int_equal(repairs_order(&rig.cluster, node, node->spec, rig.now).attempts, 1);
}

static void one_namespace_cannot_use_up_the_orders_for_releases(void **state)
{
    AUTO(report_spec_free) ReportSpec spec = {0};
    PodFacts greedy = {.ref.namespace = "greedy"}, other = {.ref.namespace = "other"};
    while (teardown_orders_have_room(&spec, &greedy, &(Preflight){.volume_count = 1}))
        APPEND(spec.teardowns, spec.teardown_count)->stop.ref = greedy.ref;
    assert_int_equal(spec.teardown_count, 48);
    assert_true(teardown_orders_have_room(&spec, &other, &(Preflight){.volume_count = 1}));
}

int main(void)
{
    json_setup();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_are_three_restarts_two_minutes_apart_and_then_an_event),
        cmocka_unit_test(the_count_is_forgotten_an_hour_later_if_the_node_is_well),
        cmocka_unit_test(nothing_is_restarted_during_a_release),
        cmocka_unit_test(one_namespace_cannot_use_up_the_orders_for_releases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
