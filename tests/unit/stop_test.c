#include "agent/pods/core/pod_stop.h"
#include "tests/unit/support.h"

#define assert_decision(at, expected_state, expected_command)                                                \
    do {                                                                                                     \
        StopDecision decision = stop_decide(&progress, &facts, (at));                                        \
        assert_int_equal(decision.state, (expected_state));                                                  \
        assert_int_equal(decision.command, (expected_command));                                              \
    } while (0)

static const KubeletView MAY_STOP_PODS = {.state = KUBELET_STOPPED, .lost = true, .may_stop_pods = true};

static StopFacts due(void)
{
    return (StopFacts){.kubelet = MAY_STOP_PODS,
                       .api = API_POD_DELETED,
                       .grace = SECONDS(30),
                       .cgroup_found = true,
                       .running = 2,
                       .signalled_at = LONG_AGO,
                       .processes = 3};
}

static void the_containers_go_first_and_then_the_rest(void **state)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = due();
    assert_decision(0, STOP_STOPPING, STOP_CONTAINERS);
    facts.running = 0;
    assert_decision(200, STOP_STOPPING, STOP_KILL);
    facts.processes = 0;
    assert_decision(300, STOP_STOPPED, STOP_WAIT);
}

static void the_kill_waits_for_the_grace_period_and_is_checked(void **state)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = due();
    assert_decision(0, STOP_STOPPING, STOP_CONTAINERS);
    assert_decision(29999, STOP_STOPPING, STOP_CONTAINERS);
    assert_decision(30000, STOP_STOPPING, STOP_KILL);
    assert_decision(35000, STOP_NOT_EMPTY, STOP_KILL);
}

static void an_order_alone_stops_nothing(void **state)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = due();
    facts.api = API_POD_UNKNOWN;
    assert_decision(0, STOP_REFUSED, STOP_ASK_API);
    facts.api = API_POD_LIVE;
    assert_decision(100, STOP_REFUSED, STOP_WAIT);
    facts.api = API_POD_DELETED;
    facts.kubelet = (KubeletView){.state = KUBELET_RESTARTING, .lost = true};
    assert_decision(200, STOP_REFUSED, STOP_WAIT);
}

static void a_kubelet_that_returns_takes_over_and_resets_the_grace_period(void **state)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = due();
    assert_decision(0, STOP_STOPPING, STOP_CONTAINERS);
    facts.kubelet = (KubeletView){.state = KUBELET_HEALTHY};
    assert_decision(SECONDS(10), STOP_STOOD_DOWN, STOP_WAIT);
    facts.kubelet = MAY_STOP_PODS;
    assert_decision(SECONDS(60), STOP_STOPPING, STOP_CONTAINERS);
}

static void a_restarted_agent_resumes_without_the_api(void **state)
{
    StopProgress progress = {.began_at = 0, .killed_at = NEVER};
    StopFacts facts = due();
    facts.api = API_POD_UNKNOWN;
    facts.kubelet = (KubeletView){.state = KUBELET_STOPPED};
    assert_decision(SECONDS(25), STOP_STOOD_DOWN, STOP_WAIT);
    facts.kubelet = MAY_STOP_PODS;
    assert_decision(SECONDS(30), STOP_STOPPING, STOP_KILL);
}

static void a_missing_cgroup_alone_is_not_reported_as_stopped(void **state)
{
    StopProgress progress = {.began_at = 0, .killed_at = NEVER};
    StopFacts facts = {.kubelet = MAY_STOP_PODS, .api = API_POD_DELETED};
    assert_decision(MINUTES(1), STOP_NOT_FOUND, STOP_WAIT);
}

static void a_pod_that_never_started_or_has_finished_needs_no_cgroup(void **state)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = {
        .kubelet = MAY_STOP_PODS, .api = API_POD_DELETED, .in_api = true, .listing = LISTING_AWAITED};
    assert_decision(0, STOP_UNANSWERED, STOP_WAIT);
    facts.listing = LISTING_FAILED;
    facts.stateful = facts.cleared = true;
    assert_decision(100, STOP_NOT_FOUND, STOP_WAIT);
    facts.stateful = false;
    assert_decision(200, STOP_STOPPED, STOP_WAIT);
}

static void a_sandbox_is_not_killed_while_its_runtime_may_yet_answer(void **state)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = due();
    facts.running = 0;
    facts.ends_unseen = true;
    facts.listing = LISTING_AWAITED;
    assert_decision(0, STOP_STOPPING, STOP_CONTAINERS);
    facts.listing = LISTING_FAILED;
    assert_decision(5000, STOP_STOPPING, STOP_CONTAINERS);
    facts.runtime.lost = true;
    assert_decision(6000, STOP_STOPPING, STOP_KILL);
}

static StopState answer_beside(Kubelet *kubelet, Millis now)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = due();
    facts.kubelet = kubelet_verdict(kubelet, &DEFAULT_KUBELET_RULES, now);
    assert_true(facts.kubelet.lost);
    return stop_decide(&progress, &facts, now).state;
}

static void a_new_kubelet_has_thirty_seconds_for_its_first_answer(void **state)
{
    Kubelet kubelet;
    kubelet_init(&kubelet, true);
    kubelet.saved.healthz_works = true;
    kubelet_note_exit(&kubelet, 0);
    kubelet_note_process(&kubelet, 101, true, SECONDS(20));
    kubelet_note_probe(&kubelet, PROBE_FAILED, SECONDS(20) + PROBE_TIMEOUT);
    assert_int_equal(answer_beside(&kubelet, 49999), STOP_REFUSED);
    assert_int_equal(answer_beside(&kubelet, 50000), STOP_STOPPING);
    kubelet_note_exit(&kubelet, SECONDS(51));
    kubelet_note_process(&kubelet, 102, true, SECONDS(52));
    assert_int_equal(answer_beside(&kubelet, SECONDS(52)), STOP_REFUSED);
}

static void a_hook_that_uses_up_the_grace_period_leaves_two_seconds(void **state)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = due();
    facts.unsignalled = 1;
    assert_decision(0, STOP_STOPPING, STOP_CONTAINERS);
    assert_decision(30000, STOP_STOPPING, STOP_CONTAINERS_NOW);
    facts.unsignalled = 0;
    facts.signalled_at = 30000;
    assert_decision(31999, STOP_STOPPING, STOP_CONTAINERS_NOW);
    assert_decision(32000, STOP_STOPPING, STOP_KILL);
}

static void a_lost_runtime_lets_a_pod_be_stopped_beside_a_healthy_kubelet(void **state)
{
    StopProgress progress = STOP_NOT_BEGUN;
    StopFacts facts = due();
    facts.kubelet = (KubeletView){.state = KUBELET_HEALTHY};
    facts.runtime = (RuntimeView){.state = RUNTIME_UNRESPONSIVE, .in_doubt = true};
    assert_decision(0, STOP_REFUSED, STOP_WAIT);
    facts.runtime.lost = true;
    assert_decision(100, STOP_STOPPING, STOP_CONTAINERS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_containers_go_first_and_then_the_rest),
        cmocka_unit_test(the_kill_waits_for_the_grace_period_and_is_checked),
        cmocka_unit_test(an_order_alone_stops_nothing),
        cmocka_unit_test(a_kubelet_that_returns_takes_over_and_resets_the_grace_period),
        cmocka_unit_test(a_restarted_agent_resumes_without_the_api),
        cmocka_unit_test(a_missing_cgroup_alone_is_not_reported_as_stopped),
        cmocka_unit_test(a_pod_that_never_started_or_has_finished_needs_no_cgroup),
        cmocka_unit_test(a_sandbox_is_not_killed_while_its_runtime_may_yet_answer),
        cmocka_unit_test(a_new_kubelet_has_thirty_seconds_for_its_first_answer),
        cmocka_unit_test(a_hook_that_uses_up_the_grace_period_leaves_two_seconds),
        cmocka_unit_test(a_lost_runtime_lets_a_pod_be_stopped_beside_a_healthy_kubelet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
