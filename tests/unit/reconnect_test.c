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

static void replacement_runs(Rig *rig, const char *ready)
{
    note(rig,
         json_of("{'metadata': {'namespace': 'olm', 'uid': 'new', 'labels': {'" CATALOG_LABEL
                 "': 'main'}, 'ownerReferences': "
                 "[{'apiVersion': 'operators.coreos.com/v1alpha1', 'kind': 'CatalogSource', 'uid': 'c'}]}, "
                 "'spec': {'nodeName': 'n1'}, 'status': {'conditions': [{'type': 'Ready', 'status': '%s'}]}}",
                 ready));
}

static Pod *start(Rig *rig, bool polled)
{
    rig_start(rig, 3);
    cluster_note_catalog(&rig->cluster, "c", &(Catalog){"olm", "main", polled});
    return operator_runs(rig, "first");
}

/* Stores the report of n0 with a first order for the catalog's pod. Returns its number of dead connections.
 */
static size_t catalog_leaves(Rig *rig)
{
    ReportSpec spec = {.period = SECONDS(2)};
    report_spec_add_order(&spec, &(StopOrder){.ref.uid = "old", .owner.uid = "c"});
    reconnect_list(&rig->cluster, rig_node(rig, 0), &spec);
    cluster_note_spec(rig_node(rig, 0), 2, &spec, rig->now);
    return rig_node(rig, 0)->spec.dead_connection_count;
}

static void lose_power(Rig *rig)
{
    rig_silence(rig, 0);
    rig_pass(rig, SECONDS(14));
}

static void the_operator_is_restarted_once_the_replacement_is_ready_and_it_has_room(void **state)
{
    AUTO(rig_free) Rig rig;
    Pod *pod = start(&rig, true);
    lose_power(&rig);
    assert_int_equal(catalog_leaves(&rig), 1);
    replacement_runs(&rig, "False");
    assert_int_equal(pod->cause, DELETE_NOT_DUE);
    replacement_runs(&rig, "True");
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
    Pod *pod = start(&rig, true);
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
    start(&rig, true);
    lose_power(&rig);
    operator_runs(&rig, "second");
    assert_int_equal(catalog_leaves(&rig), 0);
}

static void nor_for_a_catalog_that_is_not_polled(void **state)
{
    AUTO(rig_free) Rig rig;
    start(&rig, false);
    lose_power(&rig);
    assert_int_equal(catalog_leaves(&rig), 0);
}

static void nor_where_the_agent_can_stop_the_old_pod(void **state)
{
    AUTO(rig_free) Rig rig;
    start(&rig, true);
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    rig_pass(&rig, SECONDS(20));
    assert_int_equal(catalog_leaves(&rig), 0);
}

static void it_is_restarted_even_if_the_node_is_deleted_first(void **state)
{
    AUTO(rig_free) Rig rig;
    const Pod *pod = start(&rig, true);
    lose_power(&rig);
    catalog_leaves(&rig);
    cluster_forget_node(&rig.cluster, "n0");
    cluster_forget_lease(&rig.cluster, "n0");
    cluster_forget_report(&rig.cluster, "n0");
    replacement_runs(&rig, "True");
    assert_int_equal(pod->cause, DELETE_DEAD_CONNECTION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_operator_is_restarted_once_the_replacement_is_ready_and_it_has_room),
        cmocka_unit_test(room_does_not_count_once_its_node_is_cordoned),
        cmocka_unit_test(not_if_it_has_started_since_the_node_went_silent),
        cmocka_unit_test(nor_for_a_catalog_that_is_not_polled),
        cmocka_unit_test(nor_where_the_agent_can_stop_the_old_pod),
        cmocka_unit_test(it_is_restarted_even_if_the_node_is_deleted_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
