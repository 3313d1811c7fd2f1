#include "controller/olm/core/reconnect.h"
#include "controller/preflight/core/schedule.h"
#include "tests/unit/cluster_rig.h"

static Pod *note(Rig *rig, cJSON *pod)
{
    PodFacts facts;
    pod_facts_read(pod, &facts);
    cluster_note_pod(&rig->cluster, 1, &facts, rig->now);
    rig_pass(rig, 100);
    Pod *known = map_get(&rig->cluster.pods, json_text(pod, "metadata.uid"));
    cJSON_Delete(pod);
    return known;
}

static Pod *operator_runs(Rig *rig, const char *container)
{
    return note(
        rig,
        json_of(
            "{'metadata': {'namespace': 'olm', 'uid': 'operator', 'labels': {'app': 'catalog-operator'}, "
            "'ownerReferences': [{'apiVersion': 'apps/v1', 'kind': 'ReplicaSet', 'uid': 'rs', 'controller': "
            "true}]}, "
            "'spec': {'nodeName': 'n2', 'containers': [{'name': 'main'}]}, 'status': {'phase': 'Running', "
            "'containerStatuses': [{'name': 'main', 'containerID': 'runtime://%s'}]}}",
            container));
}

static void catalog_runs(Rig *rig, const char *uid, const char *node, const char *ready)
{
    note(rig,
         json_of(
             "{'metadata': {'namespace': 'olm', 'uid': '%s', 'labels': {'" CATALOG_LABEL "': 'main'}, "
             "'ownerReferences': [{'apiVersion': 'operators.coreos.com/v1alpha1', 'kind': 'CatalogSource', "
             "'uid': 'c'}]}, 'spec': {'nodeName': '%s'}, "
             "'status': {'conditions': [{'type': 'Ready', 'status': '%s'}]}}",
             uid, node, ready));
}

static Pod *start(Rig *rig)
{
    rig_start(rig, 3);
    cluster_note_catalog(&rig->cluster, "c", &(Catalog){"olm", "main"});
    catalog_runs(rig, "old", "n0", "True");
    return operator_runs(rig, "first");
}

/* Stores the report of n0 as a leader would. Returns its number of dead connections. */
static size_t store_report(Rig *rig)
{
    ReportSpec spec = {.period = SECONDS(2)};
    reconnect_list(&rig->cluster, rig_node(rig, 0), &spec);
    cluster_note_spec(&rig->cluster, rig_node(rig, 0), rig_node(rig, 0)->generation + 1, &spec, rig->now);
    return rig_node(rig, 0)->spec->dead_connection_count;
}

static size_t catalog_leaves(Rig *rig)
{
    cluster_forget_pod(&rig->cluster, 1, "old", rig->now);
    return store_report(rig);
}

static void taint(Rig *rig)
{
    rig_set_node(rig, 0, (NodeFacts){.ready = READY_TRUE, .marks = {true, true}});
    rig_pass(rig, 100);
    assert_int_equal(store_report(rig), 1);
}

static void lose_power(Rig *rig)
{
    rig_silence(rig, 0);
    rig_pass(rig, SECONDS(14));
    taint(rig);
}

static void the_operator_is_restarted_once_the_replacement_is_ready_and_it_has_room(void **state)
{
    AUTO(rig_free) Rig rig;
    Pod *pod = start(&rig);
    lose_power(&rig);
    assert_int_equal(catalog_leaves(&rig), 1);
    catalog_runs(&rig, "new", "n1", "False");
    assert_int_equal(pod->cause, DELETE_NOT_DUE);
    catalog_runs(&rig, "new", "n1", "True");
    assert_int_equal(pod->cause, DELETE_DEAD_CONNECTION);
    assert_int_equal(pod->plan.action, POD_WAIT);

    pod->preflight = NEW(Preflight);
    pod->preflight->depth = PREFLIGHT_ROOM;
    rig_pass(&rig, 100);
    assert_true(pod->plan.hold == HOLD_NOWHERE_TO_GO && !pod->plan.action);
    pod->preflight->has_room = true;
    rig_pass(&rig, 100);
    assert_true(pod->plan.action == POD_DELETE_GRACEFULLY && !pod->plan.hold);

    operator_runs(&rig, "second");
    assert_int_equal(pod->cause, DELETE_NOT_DUE);
}

static void room_does_not_count_once_its_node_is_cordoned(void **state)
{
    AUTO(rig_free) Rig rig;
    Pod *pod = start(&rig);
    Node *node = map_get(&rig.cluster.nodes, "n1");
    pod->plan.preflight = PREFLIGHT_ROOM;
    pod->preflight = NEW(Preflight);
    *pod->preflight = (Preflight){
        .depth = PREFLIGHT_ROOM, .began_at = rig.now, .ended_at = rig.now, .has_room = true, .room_on = "n1"};
    assert_true(preflight_is_current(&rig.cluster, pod, rig.now));
    node->facts.unschedulable = true;
    assert_false(preflight_is_current(&rig.cluster, pod, rig.now));
}

static void not_if_it_has_started_since_the_node_went_silent(void **state)
{
    AUTO(rig_free) Rig rig;
    start(&rig);
    lose_power(&rig);
    operator_runs(&rig, "second");
    assert_int_equal(catalog_leaves(&rig), 0);
}

static size_t connections_left_after(StopState answer)
{
    AUTO(rig_free) Rig rig;
    start(&rig);
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    taint(&rig);
    cluster_note_answers(&rig.cluster, "n0",
                         &(ReportStatus){.sequence = rig.nodes[0].heartbeat.sequence,
                                         .stops = &(StopStatus){.ref.uid = "old", .state = answer},
                                         .stop_count = 1});
    store_report(&rig);
    return catalog_leaves(&rig);
}

static void nor_once_the_agent_has_confirmed_the_stop(void **state)
{
    for (StopState answer = 0; answer < STOP_STATE_COUNT; answer++)
        assert_int_equal(connections_left_after(answer), answer != STOP_STOPPED);
}

static void a_catalog_may_go_only_once_the_report_names_the_present_run_of_the_operator(void **state)
{
    AUTO(rig_free) Rig rig;
    start(&rig);
    const Pod *old = map_get(&rig.cluster.pods, "old");
    lose_power(&rig);
    assert_true(reconnect_is_stored(&rig.cluster, rig_node(&rig, 0), old));
    operator_runs(&rig, "second");
    assert_false(reconnect_is_stored(&rig.cluster, rig_node(&rig, 0), old));
}

static void it_is_restarted_even_if_the_node_is_deleted_first(void **state)
{
    AUTO(rig_free) Rig rig;
    const Pod *pod = start(&rig);
    lose_power(&rig);
    catalog_leaves(&rig);
    cluster_forget_node(&rig.cluster, "n0", rig.now);
    cluster_forget_lease(&rig.cluster, "n0");
    cluster_forget_report(&rig.cluster, "n0");
    catalog_runs(&rig, "new", "n1", "True");
    assert_int_equal(pod->cause, DELETE_DEAD_CONNECTION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_operator_is_restarted_once_the_replacement_is_ready_and_it_has_room),
        cmocka_unit_test(room_does_not_count_once_its_node_is_cordoned),
        cmocka_unit_test(not_if_it_has_started_since_the_node_went_silent),
        cmocka_unit_test(nor_once_the_agent_has_confirmed_the_stop),
        cmocka_unit_test(a_catalog_may_go_only_once_the_report_names_the_present_run_of_the_operator),
        cmocka_unit_test(it_is_restarted_even_if_the_node_is_deleted_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
