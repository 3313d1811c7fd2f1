#include "controller/cleanup/core/policy_status.h"
#include "controller/cleanup/core/webhook.h"
#include "tests/unit/support.h"

#define autopolicy AUTO(policy_free) Policy
#define WORKLOAD "'workload': {'kind': 'Deployment', 'namespace': 'ops', 'name': 'op'}"
#define OPEN "'whileDown': [{'failOpen': {'kind': 'MutatingWebhookConfiguration', 'name': 'hook'}}]"
#define DELETE(name)                                                                                         \
    "{'delete': {'apiVersion': 'v1', 'kind': 'Secret', 'namespace': 'a', 'name': '" name "'}}"
#define ACCOUNT "'serviceAccountName': 'sa'"
#define FULL WORKLOAD "," ACCOUNT "," OPEN ", 'onceDeleted': [" DELETE("one") "," DELETE("two") "]"

static Policy policy_of(const char *spec)
{
    Policy policy;
    autojson cJSON *object = json_of("{'metadata': {'name': 'p', 'generation': 1}, 'spec': {%s}}", spec);
    policy_read(object, &policy);
    return policy;
}

/* Runs whatever is due, with success, and returns the actions' numbers: "012". A '-' marks an undo, and
 * checks are left out. */
static const char *runs(Policy *policy, Presence presence, Millis now)
{
    static char order[16];
    size_t length = 0;
    policy_observe(policy, presence, policy->paused, now);
    for (PolicyAction *action; (action = policy_next_action(policy, now));
         policy_action_ended(action, POLICY_ACTION_DONE, "", 0, now)) {
        if (action->aim == AIM_CHECK)
            continue;
        if (action->aim == AIM_UNDO)
            order[length++] = '-';
        order[length++] = '0' + (action - policy->actions);
    }
    order[length] = '\0';
    return order;
}

static void nothing_runs_before_the_workload_was_up(void **state)
{
    autopolicy policy = policy_of(FULL);
    assert_string_equal(runs(&policy, PRESENCE_DOWN, 0), "");
    assert_string_equal(runs(&policy, PRESENCE_GONE, 0), "");
    assert_string_equal(runs(&policy, PRESENCE_GONE, MINUTES(60)), "");
}

static void only_an_unbroken_absence_cleans_up(void **state)
{
    const Presence breaks[] = {PRESENCE_DOWN, PRESENCE_UNKNOWN};
    for (size_t i = 0; i < COUNT(breaks); i++) {
        autopolicy policy = policy_of(FULL);
        assert_string_equal(runs(&policy, PRESENCE_UP, 0), "-0");
        assert_string_equal(runs(&policy, PRESENCE_GONE, 1000), "0");
        runs(&policy, breaks[i], 9000);
        runs(&policy, PRESENCE_GONE, 10000);
        assert_string_equal(runs(&policy, PRESENCE_GONE, 19999), "0");
        assert_string_equal(runs(&policy, PRESENCE_GONE, 20000), "12");
        assert_string_equal(runs(&policy, PRESENCE_GONE, MINUTES(60)), "0");
    }
}

static void doubt_changes_nothing_and_a_pause_only_restores(void **state)
{
    autopolicy policy = policy_of(FULL);
    runs(&policy, PRESENCE_UP, 0);
    assert_string_equal(runs(&policy, PRESENCE_DOUBTFUL, MINUTES(1)), "");
    assert_string_equal(runs(&policy, PRESENCE_DOWN, MINUTES(2)), "0");
    assert_string_equal(runs(&policy, PRESENCE_DOUBTFUL, MINUTES(3)), "");
    policy.paused = true;
    runs(&policy, PRESENCE_GONE, MINUTES(4));
    assert_string_equal(runs(&policy, PRESENCE_GONE, MINUTES(5)), "");
    assert_string_equal(runs(&policy, PRESENCE_UP, MINUTES(6)), "-0");
}

static void a_failing_action_backs_off_and_lets_the_others_run(void **state)
{
    autopolicy policy = policy_of(FULL ", 'after': '0s'");
    runs(&policy, PRESENCE_UP, 0);
    policy_observe(&policy, PRESENCE_GONE, false, 0);
    policy_action_ended(policy_next_action(&policy, 0), POLICY_ACTION_FAILED, "403", 0, 0);
    assert_string_equal(runs(&policy, PRESENCE_GONE, 0), "12");
    policy_action_ended(policy_next_action(&policy, 250), POLICY_ACTION_FAILED, "403", 0, 250);
    assert_string_equal(runs(&policy, PRESENCE_GONE, 749), "");
    assert_string_equal(runs(&policy, PRESENCE_GONE, 750), "0");
}

static void the_next_leader_resumes_from_the_status(void **state)
{
    autopolicy first = policy_of(FULL ", 'after': '0s'");
    autopolicy next = policy_of(FULL ", 'after': '0s'");
    runs(&first, PRESENCE_UP, 0);
    policy_observe(&first, PRESENCE_GONE, false, 0);
    policy_action_ended(&first.actions[1], POLICY_ACTION_DONE, "", 0, 0);
    policy_action_ended(&first.actions[2], POLICY_ACTION_PRETENDED, "", 0, 0);
    AUTO(policy_status_free) PolicyStatus status = policy_status(&first, "", &(PolicyStatus){0}, "now");
    policy_resume(&next, &status);
    runs(&next, PRESENCE_UNKNOWN, 0);
    assert_string_equal(runs(&next, PRESENCE_GONE, 0), "02");
}

static void a_shared_webhook_stays_open_while_either_workload_is_down(void **state)
{
    autopolicy a = policy_of(FULL);
    autopolicy b = policy_of(FULL);
    autojson cJSON *configuration = json_of("{'metadata': {'name': '%s'}}", b.actions[0].target->name);
    runs(&a, PRESENCE_UP, 0);
    assert_false(policy_holds_open(&a, b.actions[0].target->kind, configuration));
    runs(&a, PRESENCE_DOWN, 0);
    assert_true(policy_holds_open(&a, b.actions[0].target->kind, configuration));
}

static void a_broken_spec_names_its_field_and_runs_nothing(void **state)
{
    static const char *const cases[][2] = {
        {WORKLOAD ", 'serviceAccountName': 'lifeboat:lifeboat-controller'," OPEN, "serviceAccountName"},
        {WORKLOAD "," ACCOUNT "," OPEN ", 'onceDeleted': [" DELETE("..") "]", "onceDeleted[0].delete.name"},
        {WORKLOAD "," ACCOUNT ", 'whileDown': [" DELETE("a") "]", "whileDown[0] must have exactly one"},
        {FULL ", 'after': '10'", "spec.after"},
        {ACCOUNT, "spec.workload"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        autopolicy policy = policy_of(cases[i][0]);
        assert_contains(policy.invalid.text, cases[i][1]);
        assert_int_equal(policy.action_count, 0);
    }
}

static void reopening_keeps_what_was_saved(void **state)
{
    autojson cJSON *configuration =
        json_of("{'metadata': {'annotations': {}}, 'webhooks': [{'name': 'a', "
                "'failurePolicy': 'Ignore'}, {'name': 'b', 'failurePolicy': 'Fail'}]}");
    cJSON_AddStringToObject((cJSON *)json_at(configuration, "metadata.annotations"),
                            SAVED_POLICIES_ANNOTATION, "{\"a\":\"Fail\"}");
    autojson cJSON *patch = webhook_open_patch(configuration);
    assert_string_equal(json_text(cJSON_GetArrayItem(patch, 1), "path"), "/webhooks/1/failurePolicy");
    assert_string_equal(json_text(cJSON_GetArrayItem(patch, 2), "value"), "{\"a\":\"Fail\",\"b\":\"Fail\"}");
}

static void a_broken_annotation_is_not_guessed_at(void **state)
{
    Error error;
    cJSON *patch = NULL;
    autojson cJSON *configuration =
        json_of("{'metadata': {'annotations': {'%s': '[1'}}}", SAVED_POLICIES_ANNOTATION);
    assert_int_equal(webhook_restore_patch(configuration, &patch, &error), -EINVAL);
    assert_contains(error.text, SAVED_POLICIES_ANNOTATION);
}

static void a_selector_with_expressions_becomes_a_query(void **state)
{
    autojson cJSON *workload = json_of(
        "{'spec': {'selector': {'matchLabels': {'a': '1'}, 'matchExpressions': [{'key': 'b', 'operator': "
        "'In', "
        "'values': ['x', 'y']}, {'key': 'c', 'operator': 'NotIn', 'values': ['z']}, {'key': 'd', 'operator': "
        "'Exists'}, {'key': 'e', 'operator': 'DoesNotExist'}]}}}");
    autofree char *selector = workload_pod_selector(workload);
    assert_string_equal(selector, "a=1,b in (x,y),c notin (z),d,!e");
}

static void a_pod_belongs_to_its_controller_only(void **state)
{
    autojson cJSON *deployed =
        json_of("{'metadata': {'labels': {'pod-template-hash': '5d'}, 'ownerReferences': "
                "[{'controller': true, 'kind': 'ReplicaSet', 'name': 'op-hook-5d'}]}}");
    autojson cJSON *stateful = json_of(
        "{'metadata': {'ownerReferences': [{'controller': true, 'kind': 'StatefulSet', 'name': 'op'}]}}");
    assert_true(workload_owns(&(WorkloadRef){WORKLOAD_DEPLOYMENT, "ops", "op-hook"}, deployed));
    assert_false(workload_owns(&(WorkloadRef){WORKLOAD_DEPLOYMENT, "ops", "op"}, deployed));
    assert_true(workload_owns(&(WorkloadRef){WORKLOAD_STATEFULSET, "ops", "op"}, stateful));
    assert_false(workload_owns(&(WorkloadRef){WORKLOAD_DAEMONSET, "ops", "op"}, stateful));
}

static void an_unready_pod_on_a_silent_node_waits_for_the_verdict_on_the_node(void **state)
{
    AUTO(cluster_free) Cluster cluster;
    Map pods = {0};
    autojson cJSON *pod =
        json_of("{'metadata': {'ownerReferences': [{'controller': true, 'kind': 'DaemonSet', "
                "'name': 'op'}]}, 'spec': {'nodeName': 'n1'}}");
    cluster_init(&cluster, &DEFAULT_RULES, NULL);
    map_put(&pods, "uid", workload_pod_read(&(WorkloadRef){WORKLOAD_DAEMONSET, "ops", "op"}, pod));
    cluster_note_node(&cluster, "n1", &(NodeFacts){.ready = READY_TRUE}, 0);
    assert_int_equal(workload_presence(&cluster, &pods), PRESENCE_DOWN);
    cluster_note_node(&cluster, "n1", &(NodeFacts){.ready = READY_UNKNOWN}, 1);
    assert_int_equal(workload_presence(&cluster, &pods), PRESENCE_DOUBTFUL);
    cluster_note_node(&cluster, "n1", &(NodeFacts){.ready = READY_UNKNOWN, .marks.taint = true}, 2);
    assert_int_equal(workload_presence(&cluster, &pods), PRESENCE_DOWN);
    map_clear(&pods, free);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_runs_before_the_workload_was_up),
        cmocka_unit_test(only_an_unbroken_absence_cleans_up),
        cmocka_unit_test(doubt_changes_nothing_and_a_pause_only_restores),
        cmocka_unit_test(a_failing_action_backs_off_and_lets_the_others_run),
        cmocka_unit_test(the_next_leader_resumes_from_the_status),
        cmocka_unit_test(a_shared_webhook_stays_open_while_either_workload_is_down),
        cmocka_unit_test(a_broken_spec_names_its_field_and_runs_nothing),
        cmocka_unit_test(reopening_keeps_what_was_saved),
        cmocka_unit_test(a_broken_annotation_is_not_guessed_at),
        cmocka_unit_test(a_selector_with_expressions_becomes_a_query),
        cmocka_unit_test(a_pod_belongs_to_its_controller_only),
        cmocka_unit_test(an_unready_pod_on_a_silent_node_waits_for_the_verdict_on_the_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
