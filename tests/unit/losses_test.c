/* What each way to lose a node means for its pods. */
#include "tests/unit/move_rig.h"

static void crash(MoveRig *rig)
{
    stop_kubelet(rig);
    rig->nodes[0].heartbeat.state = KUBELET_RESTARTING;
}

static void hang(MoveRig *rig)
{
    stop_kubelet(rig);
    rig->nodes[0].heartbeat.state = KUBELET_UNRESPONSIVE;
}

static void lose_power(MoveRig *rig)
{
    silence(rig, 0);
}

static void shut_down(MoveRig *rig)
{
    rig->nodes[0].heartbeat.shutting_down = true;
}

static void cordon_and_shut_down(MoveRig *rig)
{
    rig->nodes[0].facts.unschedulable = true;
    shut_down(rig);
}

static void turn_not_ready(MoveRig *rig)
{
    rig->nodes[0].facts.ready = READY_FALSE;
}

static void lose_runtime(MoveRig *rig)
{
    rig->nodes[0].heartbeat.runtime = RUNTIME_DOWN;
    rig->nodes[0].heartbeat.runtime_lost = true;
}

static void delete_node(MoveRig *rig)
{
    rig->nodes[0].deleted = true;
}

static void deadlock(MoveRig *rig)
{
    static char conditions[] = "KernelDeadlock\0True: task containerd is blocked\0";
    rig->rules.lost_conditions = (LostConditions){{{"KernelDeadlock", "True", SECONDS(20)}}, 1};
    rig->nodes[0].facts.conditions = conditions;
}

static const struct {
    void (*cause)(MoveRig *rig);
    const char *name, *event, *diagnosis;
    const char *beside_sibling; /* the writes to a Deployment's pod, while another is Ready */
    const char *replaced;       /* and those that follow its replacement, if an agent confirms each stop */
    const char *stateful; /* the writes to a stateful pod, if an agent releases all that it is asked to */
} CASES[LOSS_COUNT] = {
    [LOSS_KUBELET_STOPPED] = {stop_kubelet, "KubeletStopped", "NodeLost! ", "Unknown", "patch ",
                              "delete order delete:0 ", "evict delete:0 "},
    [LOSS_KUBELET_CRASHING] = {crash, "KubeletCrashing", "NodeLost! ", "Unknown", "patch ",
                               "delete order delete:0 ", "evict delete:0 "},
    [LOSS_KUBELET_HUNG] = {hang, "KubeletHung", "NodeLost! ", "Hung", "patch ", "delete order delete:0 ",
                           "evict delete:0 "},
    [LOSS_NODE_SILENT] = {lose_power, "NodeSilent", "NodeLost! ", "Unknown", "delete ", "order delete:0 ",
                          ""},
    [LOSS_SHUTDOWN] = {shut_down, "Shutdown", "NodeLost! ", "Stopped", "delete ", "", ""},
    [LOSS_PLANNED_SHUTDOWN] = {cordon_and_shut_down, "PlannedShutdown", "PlannedShutdown ", "Stopped",
                               "delete ", "", ""},
    [LOSS_NOT_READY] = {turn_not_ready, "NodeNotReady", "NodeLost! ", "Unknown", "patch ", "delete ", ""},
    [LOSS_RUNTIME_DOWN] = {lose_runtime, "RuntimeDown", "NodeLost! ", "RuntimeDown", "patch ",
                           "delete order delete:0 ", ""},
    [LOSS_NODE_DELETED] = {delete_node, "NodeDeleted", "NodeLost! ", "Unknown", "patch ", "delete delete:0 ",
                           ""},
    [LOSS_CONDITION] = {deadlock, "NodeCondition", "NodeLost! ", "NodeCondition", "patch ", "delete ", ""},
};

static void assert_text(Loss loss, const char *got, const char *expected)
{
    if (!streq(got, expected))
        fail_msg("%s: \"%s\", and not \"%s\"", CASES[loss].name, got, expected);
}

static void each_is_named_and_only_a_planned_one_is_no_warning(void **state)
{
    for (Loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
        CASES[loss].cause(&rig);
        for (int i = 0; i < 200 && !strstr(rig.events, "Released"); i++)
            move_rig_pass(&rig, FAILOVER_TICK);
        const Node *node = map_get(&rig.cluster.nodes, "n0");
        assert_text(loss, node->spec->verdict.loss.name, CASES[loss].name);
        assert_contains(rig.events, CASES[loss].event);
    }
}

static void a_pod_is_handed_over_only_if_it_can_be_trusted_to_serve_on(void **state)
{
    for (Loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
        json_put_int(rig.owner, "spec.replicas", 2);
        move_rig_add_pod(&rig, "sibling", true);
        rig.stop = loss == LOSS_NODE_SILENT || loss == LOSS_NODE_DELETED ? STOP_UNANSWERED : STOP_STOPPED;
        CASES[loss].cause(&rig);
        assert_text(loss, writes_within(&rig, SECONDS(28)).text, CASES[loss].beside_sibling);
        move_rig_add_pod(&rig, "new", true);
        assert_text(loss, writes_within(&rig, SECONDS(10)).text, CASES[loss].replaced);
    }
}

static void the_only_pod_is_handed_over_whatever_the_loss(void **state)
{
    for (Loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
        CASES[loss].cause(&rig);
        assert_text(loss, writes_within(&rig, MINUTES(1)).text, "patch ");
    }
}

static void the_agent_releases_volumes_only_in_place_of_a_lost_kubelet(void **state)
{
    for (Loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, &STATEFUL_SET, NULL);
        set_label(rig.old, FAILOVER_LABEL, FAILOVER_STATEFUL);
        rig.teardown = TEARDOWN_RELEASABLE;
        CASES[loss].cause(&rig);
        move_rig_pass(&rig, MINUTES(1));
        rig.teardown = TEARDOWN_RELEASED;
        assert_text(loss, writes_within(&rig, SECONDS(10)).text, CASES[loss].stateful);
    }
}

static void the_agent_s_diagnosis_counts_where_it_can_explain_the_loss(void **state)
{
    Diagnosis disk = diagnosis_of(DIAGNOSIS_DISK_FULL, "any"), certificate = diagnosis_of_certificate(1);
    for (Loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++) {
        bool shutdown = loss == LOSS_SHUTDOWN || loss == LOSS_PLANNED_SHUTDOWN;
        assert_text(loss, diagnosis_of_loss(loss, NULL).name, CASES[loss].diagnosis);
        assert_text(loss, diagnosis_of_loss(loss, &disk).name,
                    shutdown || loss == LOSS_NODE_SILENT ? CASES[loss].diagnosis : "DiskFull");
        assert_text(loss, diagnosis_of_loss(loss, &certificate).name,
                    shutdown ? "Stopped" : "CertificateExpired");
    }
}

static void the_taint_goes_once_a_kubelet_is_at_work_and_the_move_goes_on(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    Marks *marks = &rig.nodes[0].facts.marks;
    move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
    stop_kubelet(&rig);
    assert_writes(&rig, "patch ");
    turn_not_ready(&rig);
    move_rig_pass(&rig, MINUTES(1));
    assert_true(marks->taint);
    start_kubelet(&rig);
    move_rig_pass(&rig, MINUTES(2));
    assert_true(!marks->taint && marks->condition);
    assert_null(strstr(rig.events, "NodeRecovered"));
    move_rig_add_pod(&rig, "new", true);
    assert_writes(&rig, "delete ");
    stop_kubelet(&rig);
    move_rig_pass(&rig, SECONDS(20));
    assert_true(marks->taint);
    start_kubelet(&rig);
    move_rig_pass(&rig, SECONDS(20));
    rig.nodes[0].facts.ready = READY_TRUE;
    move_rig_pass(&rig, SECONDS(20));
    assert_false(any_mark(*marks));
    assert_contains(rig.events, "TaintLifted NodeRecovered ");
}

static void a_spare_that_would_land_again_stays_while_a_kubelet_collects_them(void **state)
{
    static const Loss losses[] = {LOSS_KUBELET_STOPPED, LOSS_RUNTIME_DOWN, LOSS_NOT_READY, LOSS_NODE_SILENT};
    for (size_t i = 0; i < COUNT(losses); i++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
        CASES[losses[i]].cause(&rig);
        assert_string_equal(writes_within(&rig, SECONDS(30)).text, "patch ");
        cJSON *spare = move_rig_add_pod(&rig, "spare", false);
        json_put(spare, "spec", json_of("{'nodeName': 'n0', 'tolerations': [{'operator': 'Exists'}]}"));
        json_put(spare, "status", json_of("{'phase': 'Pending'}"));
        assert_int_equal(!strstr(writes_within(&rig, SECONDS(20)).text, "delete"), i > 0);
        if (losses[i] == LOSS_NOT_READY) {
            json_put_text(spare, "status.phase", "Running");
            assert_null(strstr(writes_within(&rig, SECONDS(5)).text, "delete"));
        }
    }
}

static void a_cordon_frees_a_catalog_only_if_it_keeps_the_replacement_away(void **state)
{
    static const struct {
        const char *tolerations, *writes;
    } cases[] = {{"[{'operator': 'Exists'}]", ""},
                 {"[{'key': 'lifeboat.dev/lost', 'operator': 'Exists'}]", "patch patch "}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, &CATALOG_SOURCE, NULL);
        json_put(rig.old, "spec.tolerations", json_of("%s", cases[i].tolerations));
        silence(&rig, 0);
        assert_string_equal(writes_within(&rig, SECONDS(20)).text, "");
        rig.nodes[0].facts.unschedulable = true;
        assert_string_equal(writes_within(&rig, SECONDS(5)).text, cases[i].writes);
    }
}

static void a_new_controller_counts_only_the_nodes_that_it_has_heard(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
    silence(&rig, 2);
    stop_kubelet(&rig);
    move_rig_new_leader(&rig);
    assert_string_equal(writes_within(&rig, MINUTES(1)).text, "");
    rig.nodes[2].renews = rig.nodes[2].beats = true;
    assert_string_equal(writes_within(&rig, MINUTES(1)).text, "patch ");
}

static void nothing_is_deleted_while_a_healthy_kubelet_may_yet_reconnect(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
    rig.nodes[0].renews = false;
    move_rig_pass(&rig, SECONDS(50));
    rig.nodes[0].facts.ready = READY_UNKNOWN;
    assert_string_equal(writes_within(&rig, SECONDS(12)).text, "patch ");
    move_rig_add_pod(&rig, "new", true);
    assert_string_equal(writes_within(&rig, SECONDS(12)).text, "");
    assert_contains(writes_within(&rig, SECONDS(12)).text, "delete ");
}

static void a_condition_is_a_loss_only_after_its_time_and_is_quoted(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
    deadlock(&rig);
    assert_string_equal(writes_within(&rig, SECONDS(19)).text, "");
    assert_writes(&rig, "patch ");
    assert_string_equal(rig.nodes[0].spec.verdict.cause.evidence,
                        "KernelDeadlock is True: task containerd is blocked");
    rig.nodes[0].facts.conditions = NULL;
    assert_writes(&rig, "patch ");
    assert_contains(rig.events, "NodeRecovered");
}

static void a_kubelet_that_says_why_it_is_not_ready_is_quoted(void **state)
{
    static char conditions[] = "Ready\0False: cni plugin not initialized\0";
    AUTO(move_rig_free) MoveRig rig;
    move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
    turn_not_ready(&rig);
    rig.nodes[0].facts.conditions = conditions;
    move_rig_pass(&rig, SECONDS(30));
    assert_string_equal(rig.nodes[0].spec.verdict.cause.evidence,
                        "Ready is False: cni plugin not initialized");
}

static void a_node_that_an_autoscaler_removes_raises_no_alarm_and_its_pods_still_move(void **state)
{
    static const char *const signs[] = {"'spec': {'taints': [{'key': 'karpenter.sh/disrupted'}]}",
                                        "'spec': {'taints': [{'key': 'ToBeDeletedByClusterAutoscaler'}]}",
                                        "'metadata': {'deletionTimestamp': 'any'}"};
    for (size_t i = 0; i < COUNT(signs); i++) {
        AUTO(move_rig_free) MoveRig rig;
        AUTO(node_facts_free) NodeFacts facts;
        autojson cJSON *node = json_of("{%s}", signs[i]);
        node_facts_read(node, &facts);
        move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
        rig.nodes[0].facts.retiring = facts.retiring;
        lose_power(&rig);
        assert_writes(&rig, "patch ");
        assert_string_equal(rig.nodes[0].spec.verdict.loss.name, "PlannedShutdown");
        assert_null(strchr(rig.events, '!'));
        assert_int_equal(rig.cluster.counters.losses[LOSS_PLANNED_SHUTDOWN], 1);
    }
}

static void a_cordoned_node_that_loses_power_was_planned_only_if_it_was_drained(void **state)
{
    for (int drained = 0; drained < 2; drained++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
        rig.nodes[0].facts.unschedulable = true;
        json_put_text(rig.old, "spec.nodeName", drained ? "n1" : "n0");
        move_rig_pass(&rig, SECONDS(2));
        lose_power(&rig);
        move_rig_pass(&rig, SECONDS(40));
        assert_string_equal(rig.nodes[0].spec.verdict.loss.name, drained ? "PlannedShutdown" : "NodeSilent");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_named_and_only_a_planned_one_is_no_warning),
        cmocka_unit_test(a_pod_is_handed_over_only_if_it_can_be_trusted_to_serve_on),
        cmocka_unit_test(the_only_pod_is_handed_over_whatever_the_loss),
        cmocka_unit_test(the_agent_releases_volumes_only_in_place_of_a_lost_kubelet),
        cmocka_unit_test(the_agent_s_diagnosis_counts_where_it_can_explain_the_loss),
        cmocka_unit_test(the_taint_goes_once_a_kubelet_is_at_work_and_the_move_goes_on),
        cmocka_unit_test(a_spare_that_would_land_again_stays_while_a_kubelet_collects_them),
        cmocka_unit_test(a_cordon_frees_a_catalog_only_if_it_keeps_the_replacement_away),
        cmocka_unit_test(a_new_controller_counts_only_the_nodes_that_it_has_heard),
        cmocka_unit_test(nothing_is_deleted_while_a_healthy_kubelet_may_yet_reconnect),
        cmocka_unit_test(a_condition_is_a_loss_only_after_its_time_and_is_quoted),
        cmocka_unit_test(a_kubelet_that_says_why_it_is_not_ready_is_quoted),
        cmocka_unit_test(a_node_that_an_autoscaler_removes_raises_no_alarm_and_its_pods_still_move),
        cmocka_unit_test(a_cordoned_node_that_loses_power_was_planned_only_if_it_was_drained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
