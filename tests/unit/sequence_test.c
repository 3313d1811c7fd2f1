/* The requests of an irreversible cleanup, in their order, and the retries of drain marks. */
#include "controller/cleanup/core/sequence.h"
#include "controller/olm/core/attempts.h"
#include "tests/unit/support.h"

#define WORKLOAD "/apis/apps/v1/namespaces/ops/deployments?limit=15"
#define SECRET "/api/v1/namespaces/a/secrets/key"

static const Cluster CLUSTER = {.rules = &DEFAULT_RULES};

static void answer(PendingPolicyAction *pending, const char *path, int status, const char *body)
{
    KubeReply reply = {.status = status, .body = json_of("%s", body)};
    assert_non_null(pending->next);
    assert_string_equal(pending->request.path, path);
    pending->next(pending, &reply);
    cJSON_Delete(reply.body);
}

/* Up to the last read before the deletion. */
static void begin_deleting(Policy *policy, PendingPolicyAction *pending)
{
    autojson cJSON *object =
        json_of("{'spec': {'workload': {'kind': 'Deployment', 'namespace': 'ops', 'name': 'op'}, "
                "'serviceAccountName': 'sa', 'after': '1s', 'onceDeleted': [{'delete': "
                "{'apiVersion': 'v1', 'kind': 'Secret', 'namespace': 'a', 'name': 'key'}}]}}");
    policy_read(object, policy);
    policy_observe(policy, PRESENCE_UP, false, 0);
    policy_observe(policy, PRESENCE_GONE, false, 0);
    assert_false(sequence_start(pending, policy, &(Map){0}, &CLUSTER, 999));
    assert_true(sequence_start(pending, policy, &(Map){0}, &CLUSTER, 1000));
    answer(pending, "/api/v1", 200,
           "{'resources': [{'name': 'secrets', 'kind': 'Secret', 'namespaced': true}]}");
    answer(pending, SECRET, 200, "{'metadata': {'uid': 'u'}}");
}

static void a_deletion_follows_a_fresh_read_and_names_the_uid(void **state)
{
    AUTO(policy_free) Policy policy;
    AUTO(pending_clear) PendingPolicyAction pending = {0};
    begin_deleting(&policy, &pending);
    answer(&pending, WORKLOAD, 200, "{'kind': 'DeploymentList', 'items': [{'metadata': {'name': 'other'}}]}");
    assert_string_equal(pending.request.method, "DELETE");
    assert_string_equal(pending.request.impersonate, "system:serviceaccount:lifeboat-policies:sa");
    assert_string_equal(json_text(pending.request.body, "preconditions.uid"), "u");
    answer(&pending, SECRET, 200, "{}");
    assert_string_equal(sequence_finish(&pending, 1000).reason, "CleanedUp");
}

static void no_other_answer_about_the_workload_leads_to_a_deletion(void **state)
{
    static const int statuses[] = {200 /* a proxy's, which is no list */, 404, 403, 500, 0};
    for (size_t i = 0; i < COUNT(statuses); i++) {
        AUTO(policy_free) Policy policy;
        AUTO(pending_clear) PendingPolicyAction pending = {0};
        begin_deleting(&policy, &pending);
        answer(&pending, WORKLOAD, statuses[i], "{}");
        assert_null(pending.next);
        assert_int_not_equal(pending.outcome, POLICY_ACTION_DONE);
    }
}

static void a_cleanup_is_called_off_when_its_reason_goes(void **state)
{
    AUTO(policy_free) Policy policy;
    AUTO(pending_clear) PendingPolicyAction pending = {0};
    begin_deleting(&policy, &pending);
    assert_false(sequence_must_cancel(&pending, true, 1000));
    assert_true(sequence_must_cancel(&pending, false, 1000));
    policy_note_sighting(&policy, PRESENCE_GONE, 1000);
    policy_observe(&policy, PRESENCE_GONE, false, 1000);
    assert_true(sequence_must_cancel(&pending, true, 1000));
}

static void a_drain_mark_that_fails_backs_off_and_is_reported_once(void **state)
{
    MarkAttempts all = {.under_way = 2};
    MarkAttempt attempt = {0};
    assert_int_equal(mark_end(&all, &attempt, &(KubeReply){.status = 403}, false, 0), MARK_FAILED);
    assert_int_equal(attempt.retry_at, 250);
    assert_int_equal(mark_end(&all, &attempt, &(KubeReply){.status = 403}, false, 250), MARK_FAILED_AGAIN);
    assert_int_equal(attempt.retry_at, 750);
}

static void a_fresh_read_that_finds_the_workload_renamed_calls_the_deletion_off(void **state)
{
    AUTO(policy_free) Policy policy;
    AUTO(pending_clear) PendingPolicyAction pending = {0};
    begin_deleting(&policy, &pending);
    COPY(policy.identity, "csv:thing ");
    answer(&pending, WORKLOAD, 200, "{'kind': 'List', 'items': [], 'metadata': {'continue': 'c'}}");
    answer(
        &pending, "/apis/apps/v1/namespaces/ops/deployments?continue=c&limit=15", 200,
        "{'kind': 'List', 'items': [{'metadata': {'name': 'new', 'labels': {'olm.owner': 'thing.v2.1'}}}]}");
    assert_null(pending.next);
    assert_true(pending.found_workload);
}

static void a_refused_annotation_does_not_take_the_owner_reference_with_it(void **state)
{
    AUTO(cluster_free) Cluster cluster;
    MarkAttempts all = {0};
    MarkAttempt *attempt;
    AUTO(pod_facts_free) PodFacts pod;
    autojson cJSON *object = json_of("{'metadata': {'uid': 'p', 'namespace': 'olm', 'labels': "
                                     "{'olm.catalogSource': 'c'}, 'ownerReferences': "
                                     "[{'apiVersion': 'operators.coreos.com/v1alpha1', 'kind': "
                                     "'CatalogSource', 'name': 'c', 'uid': 'c'}]}}");
    cluster_init(&cluster, &DEFAULT_RULES, NULL);
    cluster.leading = true;
    cluster_note_catalog(&cluster, "c", &(Catalog){"olm", "c"});
    pod_facts_read(object, &pod);
    cJSON_Delete(mark_begin(&all, &cluster, &pod, &attempt, 0));
    mark_end(&all, attempt, &(KubeReply){.status = 403}, false, 0);
    autojson cJSON *patch = mark_begin(&all, &cluster, &pod, &attempt, SECONDS(1));
    assert_non_null(json_at(patch, "metadata.ownerReferences"));
    assert_null(json_at(patch, "metadata.annotations"));
    mark_end(&all, attempt, &(KubeReply){.status = 200}, false, SECONDS(1));
    map_clear(&all.attempts, free);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deletion_follows_a_fresh_read_and_names_the_uid),
        cmocka_unit_test(no_other_answer_about_the_workload_leads_to_a_deletion),
        cmocka_unit_test(a_cleanup_is_called_off_when_its_reason_goes),
        cmocka_unit_test(a_drain_mark_that_fails_backs_off_and_is_reported_once),
        cmocka_unit_test(a_fresh_read_that_finds_the_workload_renamed_calls_the_deletion_off),
        cmocka_unit_test(a_refused_annotation_does_not_take_the_owner_reference_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
