/* What the controller's own writes cost a large cluster whose Leases all turn late at once. */
#include "controller/failover/core/report/spec.h"
#include "controller/failover/core/step.h"
#include "tests/unit/support.h"

enum {
    NODES = 1000
};

typedef struct {
    ActionId id;
    int64_t generation;
    ReportSpec spec;
} Pending;

typedef struct {
    Effects effects;
    Cluster cluster;
    Millis now;
    Pending *pending;
    size_t pending_count;
} Crowd;

static void act(void *user, const Action *action)
{
    Crowd *crowd = user;
    assert_int_equal(action->id.kind, ACTION_WRITE_SPEC);
    *APPEND(crowd->pending, crowd->pending_count) =
        (Pending){action->id, action->generation + 1, report_spec_copy(action->spec)};
}

static void explain(void *user, const Notice *notice)
{
    fail_msg("%s", notice->message);
}

/* Each write is stored before the next step. */
static void pass(Crowd *crowd, Millis duration)
{
    for (Millis end = crowd->now + duration; crowd->now < end; crowd->now += 20) {
        cluster_note_contact(&crowd->cluster, crowd->now);
        failover_step(&crowd->cluster, crowd->now);
        for (size_t i = 0; i < crowd->pending_count; i++) {
            Pending *write = &crowd->pending[i];
            reports_written(&crowd->cluster, &write->id, OUTCOME_DONE, write->generation, &write->spec,
                            crowd->now);
        }
        free(TAKE(crowd->pending));
        crowd->pending_count = 0;
    }
}

static void crowd_free(Crowd *crowd)
{
    cluster_free(&crowd->cluster);
}

/* Ends at 20 s, when no Lease has been renewed for that long. */
static void crowd_start(Crowd *crowd)
{
    *crowd = (Crowd){.effects = {act, explain, crowd}};
    cluster_init(&crowd->cluster, &DEFAULT_RULES, &crowd->effects);
    cluster_note_watching(&crowd->cluster, true, 0);
    crowd->cluster.leading = true;
    for (int i = 0; i < NODES; i++) {
        autofree char *name = xformat("n%d", i);
        cluster_note_node(&crowd->cluster, name, &(NodeFacts){.ready = READY_TRUE}, 0);
        cluster_note_report(&crowd->cluster, name, &(Heartbeat){0}, 1,
                            &(ReportSpec){.period = DEFAULT_RULES.slow_heartbeat, .verdict.state = "Healthy"},
                            0);
    }
    pass(crowd, SECONDS(20));
}

static size_t fast_nodes(const Crowd *crowd)
{
    size_t count = 0;
    MAP_EACH (const Node, node, &crowd->cluster.nodes)
        count += node->spec->period == DEFAULT_RULES.fast_heartbeat;
    return count;
}

static void add_protected_pod(Crowd *crowd, const char *node)
{
    PodFacts facts;
    autojson cJSON *pod =
        json_of("{'metadata': {'labels': {'" FAILOVER_LABEL "': 'true'}, 'ownerReferences': "
                "[{'apiVersion': 'apps/v1', 'kind': 'ReplicaSet', 'uid': 'owner', 'controller': true}]}}");
    json_put_text(pod, "metadata.uid", node);
    json_put_text(pod, "spec.nodeName", node);
    pod_facts_read(pod, &facts);
    cluster_note_pod(&crowd->cluster, 1, &facts, crowd->now);
}

static void late_leases_turn_nodes_fast_in_a_burst_and_then_slowly(void **state)
{
    AUTO(crowd_free) Crowd crowd;
    crowd_start(&crowd);
    size_t first = fast_nodes(&crowd);
    assert_in_range(first, 100, 150);
    pass(&crowd, SECONDS(10));
    assert_int_equal(fast_nodes(&crowd) - first, 50);
}

static void nodes_slow_down_again_without_waiting_their_turn(void **state)
{
    AUTO(crowd_free) Crowd crowd;
    crowd_start(&crowd);
    MAP_EACH (const Node, node, &crowd.cluster.nodes)
        cluster_note_lease(&crowd.cluster, node->name, "renewed", crowd.now);
    pass(&crowd, SECONDS(3));
    assert_int_equal(fast_nodes(&crowd), 0);
}

static void a_node_that_matters_does_not_wait_its_turn(void **state)
{
    AUTO(crowd_free) Crowd crowd;
    crowd_start(&crowd);
    const Node *with_pod = map_get(&crowd.cluster.nodes, "n998"),
               *with_policy = map_get(&crowd.cluster.nodes, "n999");
    assert_int_equal(with_pod->spec->period, DEFAULT_RULES.slow_heartbeat);
    assert_int_equal(with_policy->spec->period, DEFAULT_RULES.slow_heartbeat);
    add_protected_pod(&crowd, "n998");
    map_put(&crowd.cluster.fast_nodes, "n999", &crowd);
    pass(&crowd, 20);
    assert_int_equal(with_pod->spec->period, DEFAULT_RULES.fast_heartbeat);
    assert_int_equal(with_policy->spec->period, DEFAULT_RULES.fast_heartbeat);
}

static void nodes_over_the_cap_learn_of_their_pods_without_waiting_their_turn(void **state)
{
    AUTO(crowd_free) Crowd crowd;
    crowd_start(&crowd);
    MAP_EACH (const Node, node, &crowd.cluster.nodes) {
        cluster_note_lease(&crowd.cluster, node->name, "renewed", crowd.now);
        add_protected_pod(&crowd, node->name);
    }
    pass(&crowd, SECONDS(5));
    assert_int_not_equal(crowd.cluster.capped_nodes, 0);
    MAP_EACH (const Node, node, &crowd.cluster.nodes)
        assert_int_not_equal(node->stored_listing, listing_digest(&(ReportSpec){0}));

    size_t granted = fast_nodes(&crowd);
    pass(&crowd, SECONDS(15));
    assert_in_range(fast_nodes(&crowd) - granted, 1, 150); /* a late Lease still waits */
}

static void healthy_nodes_share_a_spec_until_one_differs(void **state)
{
    AUTO(crowd_free) Crowd crowd;
    crowd_start(&crowd);
    Node *one = map_get(&crowd.cluster.nodes, "n998"), *other = map_get(&crowd.cluster.nodes, "n999");
    assert_ptr_equal(one->spec, other->spec);

    ReportSpec spec = report_spec_copy(one->spec);
    report_spec_add_order(&spec, &(StopOrder){.ref.uid = "a"});
    cluster_keep_spec(&crowd.cluster, one, &spec);
    assert_non_null(report_spec_order(one->spec, "a"));
    assert_null(report_spec_order(other->spec, "a"));

    spec = report_spec_copy(other->spec);
    cluster_keep_spec(&crowd.cluster, one, &spec);
    assert_ptr_equal(one->spec, other->spec);
}

static void more_kinds_of_spec_than_can_be_shared_are_all_kept(void **state)
{
    AUTO(crowd_free) Crowd crowd;
    crowd_start(&crowd);
    Millis period = 0;
    MAP_EACH (Node, node, &crowd.cluster.nodes)
        cluster_keep_spec(&crowd.cluster, node, &(ReportSpec){.period = ++period});
    period = 0;
    MAP_EACH (const Node, node, &crowd.cluster.nodes)
        assert_int_equal(node->spec->period, ++period);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_leases_turn_nodes_fast_in_a_burst_and_then_slowly),
        cmocka_unit_test(nodes_slow_down_again_without_waiting_their_turn),
        cmocka_unit_test(a_node_that_matters_does_not_wait_its_turn),
        cmocka_unit_test(nodes_over_the_cap_learn_of_their_pods_without_waiting_their_turn),
        cmocka_unit_test(healthy_nodes_share_a_spec_until_one_differs),
        cmocka_unit_test(more_kinds_of_spec_than_can_be_shared_are_all_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
