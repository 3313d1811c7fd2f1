/* Pods that must not run twice go one of a workload at a time, within their budget, and only if they can run
 * elsewhere. */
#include "tests/unit/move_rig.h"

#define BUDGETS "/apis/policy/v1/namespaces/shop/poddisruptionbudgets"

static void lose_kubelet(MoveRig *rig, const Owner *owner)
{
    move_rig_start(rig, owner, NULL);
    json_put_int(rig->owner, "spec.replicas", 3);
    rig->rules.stateful_after = SECONDS(2);
    rig->stop = STOP_STOPPED;
    stop_kubelet(rig);
}

static void delete_as_someone_else(cJSON *pod)
{
    json_put_text(pod, "metadata.deletionTimestamp", "any");
    json_put_int(pod, "metadata.deletionGracePeriodSeconds", 30);
}

static void each_waits_until_the_last_one_s_replacement_is_ready(void **state)
{
    const Owner *const owners[] = {&STATEFUL_SET, &OPERATOR};
    for (size_t i = 0; i < COUNT(owners); i++) {
        AUTO(move_rig_free) MoveRig rig;
        lose_kubelet(&rig, owners[i]);
        move_rig_add_neighbour(&rig, "second");
        assert_writes(&rig, "evict order delete:0 ");
        cJSON *replacement = move_rig_add_pod(&rig, "new", false);
        move_rig_new_leader(&rig);
        assert_string_equal(writes_within(&rig, MINUTES(5)).text, "");
        assert_string_equal(shown_hold(&rig), "AwaitingReplacement");
        set_ready(replacement, true);
        assert_writes(&rig, "evict order delete:0 ");
    }
}

static void so_they_do_when_another_removes_the_first_before_its_owner_acts(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &OPERATOR);
    rig.stop = STOP_STOPPING;
    move_rig_add_neighbour(&rig, "second");
    assert_writes(&rig, "evict order ");
    cluster_forget_pod(&rig.cluster, 1, "old", rig.now);
    cJSON_Delete(cJSON_DetachItemViaPointer(rig.pods, TAKE(rig.old)));
    assert_writes(&rig, "");
    move_rig_add_pod(&rig, "new", true);
    assert_writes(&rig, "evict order ");
}

static void so_do_pods_that_someone_else_has_deleted(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &STATEFUL_SET);
    delete_as_someone_else(rig.old);
    delete_as_someone_else(move_rig_add_neighbour(&rig, "second"));
    assert_writes(&rig, "order delete:0 ");
    move_rig_add_pod(&rig, "new", true);
    assert_writes(&rig, "order delete:0 ");
}

static void a_deleted_pod_runs_on_while_it_has_nowhere_to_go(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &STATEFUL_SET);
    rig.nodes[1].facts.unschedulable = rig.nodes[2].facts.unschedulable = true;
    delete_as_someone_else(rig.old);
    assert_string_equal(writes_within(&rig, MINUTES(2)).text, "");
    assert_string_equal(shown_hold(&rig), "NowhereToGo");
    json_put_int(rig.owner, "spec.replicas", 0);
    assert_writes(&rig, "order delete:0 ");
}

static void none_is_stopped_under_a_kubelet_that_only_waits_for_its_runtime(void **state)
{
    for (int deleted = 0; deleted < 2; deleted++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, &STATEFUL_SET, NULL);
        rig.stop = STOP_STOPPED;
        rig.nodes[0].heartbeat.runtime = RUNTIME_DOWN;
        rig.nodes[0].heartbeat.runtime_lost = true;
        if (deleted)
            delete_as_someone_else(rig.old);
        assert_string_equal(writes_within(&rig, MINUTES(2)).text, "");
        assert_string_equal(shown_hold(&rig), "KubeletAlive");
    }
}

static void nor_when_the_runtime_is_back_and_the_node_not_yet_ready(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    move_rig_start(&rig, &STATEFUL_SET, NULL);
    rig.nodes[0].heartbeat.runtime = RUNTIME_DOWN;
    rig.nodes[0].heartbeat.runtime_lost = true;
    rig.nodes[0].facts.ready = READY_FALSE;
    assert_string_equal(writes_within(&rig, MINUTES(2)).text, "");
    rig.nodes[0].heartbeat.runtime = RUNTIME_HEALTHY;
    rig.nodes[0].heartbeat.runtime_lost = false;
    assert_string_equal(writes_within(&rig, SECONDS(20)).text, "");
    assert_string_equal(writes_within(&rig, SECONDS(20)).text, "evict "); /* it stays not Ready */
}

static void a_finalizer_leaves_it_running(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &STATEFUL_SET);
    json_put(rig.old, "metadata.finalizers", json_of("['example.com/keep']"));
    assert_writes(&rig, "");
    assert_string_equal(shown_hold(&rig), "Finalizer");
}

static void room_is_sought_for_the_template_that_its_replacement_will_have(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &STATEFUL_SET);
    set_label(rig.old, "controller-revision-hash", "first");
    json_put_text(rig.owner, "status.updateRevision", "second");
    json_put(rig.owner, "spec.template.spec.nodeSelector", json_of("{'no': 'such'}"));
    assert_writes(&rig, "");
    assert_string_equal(shown_hold(&rig), "NowhereToGo");
}

static void two_workloads_do_not_count_on_the_same_device(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &OPERATOR);
    rig.stop = STOP_STOPPING;
    rig.nodes[2].facts.unschedulable = true;
    json_put(
        move_rig_add_neighbour(&rig, "second"), "metadata.ownerReferences",
        json_of("[{'apiVersion': 'example.com/v1', 'kind': 'PodSet', 'uid': 'other', 'controller': true}]"));
    JSON_EACH (pod, rig.pods, "")
        json_put((cJSON *)pod, "spec.containers", json_of("[{'resources': {'requests': {'gpu': '1'}}}]"));
    move_rig_serve(&rig, "GET /api/v1/nodes/n1",
                   json_of("{'status': {'allocatable': {'pods': '9', 'gpu': '1'}}}"));
    assert_writes(&rig, "evict order ");
}

static void a_budget_holds_for_as_long_as_the_pod_is_ready(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &STATEFUL_SET);
    move_rig_serve(&rig, BUDGETS, json_of("[{'spec': {'selector': {'matchLabels': {'app': 'web'}}}}]"));
    assert_writes(&rig, "");
    set_ready(rig.old, false);
    assert_writes(&rig, "delete order delete:0 ");
}

static void none_is_interrupted_while_a_sibling_may_be_off(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    move_rig_start(&rig, &STATEFUL_SET, NULL);
    rig.rules.min_healthy_percent = 30;
    json_put_text(move_rig_add_pod(&rig, "second", true), "spec.nodeName", "n2");
    silence(&rig, 2);
    stop_kubelet(&rig);
    assert_string_equal(writes_within(&rig, MINUTES(2)).text, "");
    assert_contains(rig.nodes[0].spec.stranded->hold.message, "second is on n2, which may be off");
}

static void an_operator_that_chose_the_node_itself_might_do_so_again(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &OPERATOR);
    json_put(rig.old, "metadata.managedFields", json_of("[{'fieldsV1': {'f:spec': {'f:nodeName': {}}}}]"));
    assert_writes(&rig, "");
    assert_string_equal(shown_hold(&rig), "NowhereToGo");
}

static void silence_is_no_proof_and_a_dead_pod_needs_no_room(void **state)
{
    const Owner *const owners[] = {&STATEFUL_SET, &OPERATOR, &JOB};
    for (size_t i = 0; i < COUNT(owners); i++) {
        AUTO(move_rig_free) MoveRig rig;
        move_rig_start(&rig, owners[i], NULL);
        rig.nodes[1].facts.unschedulable = rig.nodes[2].facts.unschedulable = true;
        silence(&rig, 0);
        assert_string_equal(writes_within(&rig, MINUTES(1)).text, "");
        delete_as_someone_else(rig.old);
        assert_string_equal(writes_within(&rig, MINUTES(2)).text, "");
        assert_string_equal(shown_hold(&rig), "NoProof");
        move_rig_fence(&rig);
        assert_writes(&rig, owners[i] == &JOB ? "status:Failed delete:0 " : "delete:0 ");
    }
}

static void a_job_s_pod_gets_the_end_that_it_really_had(void **state)
{
    static const struct {
        ContainerExit exit;
        const char *restart_policy, *phase;
        bool disrupted;
    } cases[] = {
        {{"main", 143}, "Never", "Failed", true},
        {{"main", 0}, "Never", "Failed", true}, /* it only obeyed our SIGTERM */
        {{""}, "Never", "Failed", true},
        {{"main", 0, true}, "Never", "Succeeded"},
        {{"main", 3, true}, "Never", "Failed"},
        {{"main", 3, true}, "OnFailure", "Failed", true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(move_rig_free) MoveRig rig;
        lose_kubelet(&rig, &JOB);
        rig.exit = cases[i].exit;
        json_put_text(rig.old, "spec.restartPolicy", cases[i].restart_policy);
        json_put(rig.old, "spec.containers", json_of("[{'name': 'main'}]"));
        json_put(rig.old, "status.containerStatuses",
                 json_of("[{'name': 'main', 'state': {'running': {}}}]"));
        json_put(rig.old, "metadata.finalizers", json_of("['batch.kubernetes.io/job-tracking']"));
        autofree char *expected = xformat("status: patch order status:%s delete:0 ", cases[i].phase);
        assert_writes(&rig, expected);
        assert_string_equal(json_text(condition_of(rig.old, "DisruptionTarget"), "status"),
                            cases[i].disrupted ? "True" : "False");
        assert_int_equal(
            json_int(json_first(rig.old, "status.containerStatuses"), "state.terminated.exitCode", -1),
            *rig.exit.container ? rig.exit.code : 137);
        assert_null(strstr(rig.events, "Held!"));
    }
}

static void no_job_is_failed_by_a_move(void **state)
{
#define IGNORE "{'action': 'Ignore', 'onPodConditions': [{'type': 'DisruptionTarget', 'status': 'True'}]}"
#define FAIL_ON(test, code)                                                                                  \
    "{'action': 'FailJob', 'onExitCodes': {'operator': '" test "', 'values': [" #code "]}}"
    static const struct {
        int limit, failed;
        const char *rules;
        bool moves;
    } cases[] = {{0, 0, ""},
                 {2, 2, ""},
                 {2, 1, "", true},
                 {0, 0, IGNORE, true},
                 {0, 0, FAIL_ON("In", 42) "," IGNORE, true},
                 {6, 0, FAIL_ON("NotIn", 1) "," IGNORE},
                 {6, 0, FAIL_ON("In", 143)},
                 {6, 0, FAIL_ON("In", 1) "," IGNORE},
                 {6, 0, IGNORE "," FAIL_ON("In", 143), true}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(move_rig_free) MoveRig rig;
        lose_kubelet(&rig, &JOB);
        json_put_int(rig.owner, "spec.backoffLimit", cases[i].limit);
        json_put_int(rig.owner, "status.failed", cases[i].failed);
        json_put(rig.owner, "spec.podFailurePolicy.rules", json_of("[%s]", cases[i].rules));
        assert_writes(&rig, cases[i].moves ? "status: patch order status:Failed delete:0 " : "");
    }
}

static void spares_that_keep_landing_on_the_lost_node_back_off_together(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    int created = 0;
    move_rig_start(&rig, &REPLICA_SET, &DEPLOYMENT);
    rig.stop = STOP_NOT_FOUND;
    stop_kubelet(&rig);
    for (int second = 0; second < 120; second++) {
        while (second > 5 && cJSON_GetArraySize(rig.pods) < 4) {
            char name[16];
            FORMAT(name, "spare-%d", created++);
            json_put(move_rig_add_neighbour(&rig, name), "status", json_of("{'phase': 'Pending'}"));
        }
        (void)writes_within(&rig, SECONDS(1));
    }
    assert_in_range(created, 4, 15);
}

static void a_catalog_that_someone_has_evicted_serves_on_while_it_has_nowhere_to_go(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    lose_kubelet(&rig, &CATALOG_SOURCE);
    rig.nodes[1].facts.unschedulable = rig.nodes[2].facts.unschedulable = true;
    delete_as_someone_else(rig.old);
    assert_writes(&rig, "");
    rig.nodes[1].facts.unschedulable = false;
    assert_writes(&rig, "order delete:0 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_waits_until_the_last_one_s_replacement_is_ready),
        cmocka_unit_test(so_they_do_when_another_removes_the_first_before_its_owner_acts),
        cmocka_unit_test(so_do_pods_that_someone_else_has_deleted),
        cmocka_unit_test(a_deleted_pod_runs_on_while_it_has_nowhere_to_go),
        cmocka_unit_test(none_is_stopped_under_a_kubelet_that_only_waits_for_its_runtime),
        cmocka_unit_test(nor_when_the_runtime_is_back_and_the_node_not_yet_ready),
        cmocka_unit_test(a_finalizer_leaves_it_running),
        cmocka_unit_test(room_is_sought_for_the_template_that_its_replacement_will_have),
        cmocka_unit_test(two_workloads_do_not_count_on_the_same_device),
        cmocka_unit_test(a_budget_holds_for_as_long_as_the_pod_is_ready),
        cmocka_unit_test(none_is_interrupted_while_a_sibling_may_be_off),
        cmocka_unit_test(an_operator_that_chose_the_node_itself_might_do_so_again),
        cmocka_unit_test(silence_is_no_proof_and_a_dead_pod_needs_no_room),
        cmocka_unit_test(a_job_s_pod_gets_the_end_that_it_really_had),
        cmocka_unit_test(no_job_is_failed_by_a_move),
        cmocka_unit_test(spares_that_keep_landing_on_the_lost_node_back_off_together),
        cmocka_unit_test(a_catalog_that_someone_has_evicted_serves_on_while_it_has_nowhere_to_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
