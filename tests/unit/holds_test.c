/* Safety rule 10: each hold is shown and told, and says what to do if a pod is stranded by it. */

#include "controller/failover/core/report/stranded.h"
#include "controller/model/core/cause.h"
#include "tests/unit/move_rig.h"

static void lose_deployment(MoveRig *rig)
{
    move_rig_start(rig, &REPLICA_SET, &DEPLOYMENT);
    stop_kubelet(rig);
}

static void lose_stateful(MoveRig *rig)
{
    move_rig_start(rig, &STATEFUL_SET, NULL);
    set_label(rig->old, FAILOVER_LABEL, FAILOVER_STATEFUL);
    rig->teardown = TEARDOWN_RELEASABLE;
    rig->rules.stateful_after = SECONDS(2);
    stop_kubelet(rig);
}

static void lose_replaced(MoveRig *rig, StopState answer)
{
    lose_deployment(rig);
    move_rig_pass(rig, SECONDS(4));
    move_rig_add_pod(rig, "new", true);
    rig->stop = answer;
}

static void provoke_for_volumes(MoveRig *rig, Hold hold)
{
    lose_stateful(rig);
    switch (hold) {
    case HOLD_AWAITING_KUBELET:
        rig->rules.stateful_after = MINUTES(1);
        break;
    case HOLD_NOT_RELEASABLE:
        rig->teardown = TEARDOWN_BLOCKED;
        break;
    case HOLD_RELEASE_FAILED:
        move_rig_pass(rig, SECONDS(6));
        rig->teardown = TEARDOWN_FAILED;
        break;
    case HOLD_NO_PROOF:
        silence(rig, 0);
        break;
    case HOLD_NO_ADMISSION_POLICY:
        rig->no_admission_policy = true;
        move_rig_pass(rig, SECONDS(13)); /* until the Lease is overdue, the hold is Unconfirmed */
        *rig->events = '\0';
        break;
    case HOLD_KUBELET_ALIVE:
        start_kubelet(rig);
        rig->nodes[0].heartbeat.runtime_lost = true;
        break;
    case HOLD_NOT_OPTED_IN:
        set_label(rig->old, FAILOVER_LABEL, "true");
        json_put(rig->old, "spec.volumes", json_of("[{'name': 'data', 'persistentVolumeClaim': {}}]"));
        break;
    case HOLD_BUDGET:
        move_rig_serve(rig, "/apis/policy/v1/namespaces/shop/poddisruptionbudgets",
                       json_of("[{'spec': {'selector': {}}}]"));
        break;
    default:
        break;
    }
}

/* Brings about a hold that lasts. Returns false for the rest, which brakes_test.c, deletion_test.c and
 * fencing_test.c time. */
static bool provoke(MoveRig *rig, Hold hold)
{
    MoveNode *node = &rig->nodes[0];
    switch (hold) {
    case HOLD_PAUSED:
        lose_stateful(rig);
        rig->paused = true;
        break;
    case HOLD_TOO_FEW_HEALTHY:
        lose_stateful(rig);
        rig->rules.min_healthy_percent = 100;
        break;
    case HOLD_NOWHERE_TO_GO:
        lose_stateful(rig);
        rig->nodes[1].facts.unschedulable = rig->nodes[2].facts.unschedulable = true;
        break;
    case HOLD_FINALIZER:
        lose_replaced(rig, STOP_STOPPED);
        json_put(rig->old, "metadata.finalizers", json_of("['example.com/keep']"));
        break;
    case HOLD_DRY_RUN:
        lose_deployment(rig);
        rig->rules.dry_run = true;
        break;
    case HOLD_HOST_ANSWERS:
        move_rig_start(rig, &REPLICA_SET, &DEPLOYMENT);
        COPY(node->facts.kubelet_address, "192.0.2.1:10250");
        silence(rig, 0);
        break;
    case HOLD_AWAITING_REPLACEMENT:
        lose_deployment(rig);
        break;
    case HOLD_REPLACEMENT_BLOCKED:
        move_rig_start(rig, &CATALOG_SOURCE, NULL);
        rig->pod_writes = OUTCOME_REFUSED;
        stop_kubelet(rig);
        break;
    case HOLD_CHECK_FAILED:
        lose_stateful(rig);
        json_put_int(rig->owner, "code", 500);
        break;
    case HOLD_CORDONED:
        lose_deployment(rig);
        node->facts.unschedulable = true;
        break;
    case HOLD_UNCONFIRMED:
        lose_deployment(rig);
        node->renews = true;
        node->heartbeat.state = KUBELET_UNRESPONSIVE;
        break;
    case HOLD_STOPPING:
        lose_replaced(rig, STOP_STOPPING);
        break;
    case HOLD_STOP_FAILED:
        lose_deployment(rig);
        json_put_text(rig->parent, "spec.strategy.type", "Recreate");
        rig->rules.stateful_after = SECONDS(2);
        rig->stop = STOP_NOT_EMPTY;
        break;
    case HOLD_STALLED:
        lose_stateful(rig);
        rig->pod_writes = OUTCOME_FAILED;
        break;
    case HOLD_AWAITING_KUBELET:
    case HOLD_RELEASING_VOLUMES:
    case HOLD_NOT_RELEASABLE:
    case HOLD_RELEASE_FAILED:
    case HOLD_NO_PROOF:
    case HOLD_NO_ADMISSION_POLICY:
    case HOLD_KUBELET_ALIVE:
    case HOLD_NOT_OPTED_IN:
    case HOLD_BUDGET:
        provoke_for_volumes(rig, hold);
        break;
    case HOLD_JOB_WOULD_FAIL:
        move_rig_start(rig, &JOB, NULL);
        json_put_int(rig->owner, "spec.backoffLimit", 0);
        rig->rules.stateful_after = SECONDS(2);
        stop_kubelet(rig);
        break;
    case HOLD_NONE:
    case HOLD_SETTLING:
    case HOLD_NO_WITNESSES:
    case HOLD_BACKOFF:
    case HOLD_RATE_LIMIT:
    case HOLD_FENCING:
    case HOLD_COUNT:
        return false;
    }
    move_rig_pass(rig, SECONDS(26));
    return true;
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static bool is_among(Hold hold, const char *names)
{
    autofree char *word = xformat(" %s ", HOLDS[hold].name);
    return strstr(names, word);
}

#define EXPECTED_WAITS                                                                                       \
    " AwaitingReplacement AwaitingKubelet ReleasingVolumes Stopping Cordoned DisruptionBudget Fencing "

static void each_is_shown_and_told_and_an_expected_wait_is_no_warning(void **state)
{
    for (Hold hold = 0; hold < HOLD_COUNT; hold++) {
        MoveRig rig;
        if (!provoke(&rig, hold))
            continue;
        size_t warnings = count_of(rig.events, "Held! "), others = count_of(rig.events, "Held ");
        bool as_expected = hold == HOLD_DRY_RUN             ? !warnings
                           : is_among(hold, EXPECTED_WAITS) ? !warnings && others == 1
                                                            : warnings == 1;
        if (!streq(shown_hold(&rig), HOLDS[hold].name) || !as_expected)
            fail_msg("%s: shown as \"%s\", with the Events %s", HOLDS[hold].name, shown_hold(&rig),
                     rig.events);
        move_rig_free(&rig);
    }
}

static void each_is_told_once_and_within_10_s(void **state)
{
    HoldSet told = 0;
    for (Hold hold = HOLD_NONE + 1; hold < HOLD_COUNT; hold++) {
        bool at_once = hold_is_news(&told, hold, 0);
        assert_int_equal(at_once, !is_among(hold, EXPECTED_WAITS "Settling NoWitnesses RateLimited DryRun "));
        assert_int_equal(at_once + hold_is_news(&told, hold, DUE_WITHIN),
                         !is_among(hold, " RateLimited DryRun "));
        assert_false(hold_is_news(&told, hold, MINUTES(60)));
        assert_int_equal(TERM(HOLDS, hold_text(hold, "detail").name), hold);
    }
    assert_false(hold_is_news(&told, HOLD_NONE, MINUTES(60)));
}

static void a_pod_that_waits_behind_others_is_not_stalled(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    size_t waiting = 0;
    lose_deployment(&rig);
    rig.rules.delete_burst = 1000;
    for (int i = 0; i < 109; i++) {
        autofree char *name = xformat("neighbour-%d", i);
        move_rig_add_neighbour(&rig, name);
    }
    json_put_int(rig.owner, "spec.replicas", 110);
    for (int tick = 0; tick < SECONDS(20) / FAILOVER_TICK; tick++) {
        *rig.events = *rig.writes = '\0';
        move_rig_pass(&rig, FAILOVER_TICK);
        assert_null(strstr(rig.events, "Held!"));
        const ReportSpec *spec = &rig.nodes[0].spec;
        for (size_t i = 0; i < spec->pod_count; i++) {
            assert_string_not_equal(spec->pods[i].hold.name, "Stalled");
            waiting += streq(spec->pods[i].hold.name, "RateLimited");
        }
    }
    assert_true(waiting);
}

static void a_hold_that_ends_by_itself_strands_no_pod(void **state)
{
    autofree Node *node = NEW(Node);
    node->verdict.loss = LOSS_KUBELET_STOPPED;
    for (Hold hold = HOLD_NONE + 1; hold < HOLD_COUNT; hold++) {
        Pod pod = {.facts.owner = {"apps/v1", "ReplicaSet"},
                   .eligibility.protection = PROTECTION_STATEFUL,
                   .stall.hold = hold};
        assert_int_equal(stranded_by(node, &pod),
                         is_among(hold, EXPECTED_WAITS "Backoff RateLimited ") ? HOLD_NONE : hold);
        pod.eligibility.protection = PROTECTION_OPTED_IN;
        assert_int_equal(stranded_by(node, &pod), HOLD_NONE);
    }
}

static void a_fence_is_advised_only_where_it_frees_the_pod(void **state)
{
    size_t advised = 0;
    for (Hold hold = 0; hold < HOLD_COUNT; hold++) {
        MoveRig rig;
        if (!provoke(&rig, hold))
            continue;
        const ReportSpec *spec = &rig.nodes[0].spec;
        if (spec->stranded_count && strstr(spec->stranded->next_step, "`lifeboat fenced n0`")) {
            advised++;
            move_rig_fence(&rig);
            move_rig_pass(&rig, SECONDS(20));
            if (rig.old)
                fail_msg("%s: the fenced pod is still there, under \"%s\"", HOLDS[hold].name,
                         shown_hold(&rig));
        }
        move_rig_free(&rig);
    }
    assert_int_equal(advised, 5);
}

static void nothing_advises_starting_the_kubelet_while_a_release_is_half_done(void **state)
{
    AUTO(move_rig_free) MoveRig rig;
    assert_true(provoke(&rig, HOLD_RELEASE_FAILED));
    cJSON *other = move_rig_add_neighbour(&rig, "other");
    set_label(other, FAILOVER_LABEL, "true");
    json_put(other, "spec.volumes", json_of("[{'name': 'data', 'persistentVolumeClaim': {}}]"));
    move_rig_pass(&rig, SECONDS(2));
    const Node *node = map_get(&rig.cluster.nodes, "n0");
    Diagnosis cause = diagnosis_of(DIAGNOSIS_STOPPED, "any");
    assert_int_equal(node->spec->stranded_count, 2);
    for (size_t i = 0; i < node->spec->stranded_count; i++)
        assert_null(strstr(node->spec->stranded[i].next_step, "kubelet"));
    assert_contains(node_advice(node, &cause), "Do not start the kubelet");
    rig.teardown = TEARDOWN_RELEASED;
    move_rig_pass(&rig, SECONDS(4));
    assert_contains(node->spec->stranded->next_step, "bring the kubelet back");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_shown_and_told_and_an_expected_wait_is_no_warning),
        cmocka_unit_test(each_is_told_once_and_within_10_s),
        cmocka_unit_test(a_pod_that_waits_behind_others_is_not_stalled),
        cmocka_unit_test(a_hold_that_ends_by_itself_strands_no_pod),
        cmocka_unit_test(a_fence_is_advised_only_where_it_frees_the_pod),
        cmocka_unit_test(nothing_advises_starting_the_kubelet_while_a_release_is_half_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
