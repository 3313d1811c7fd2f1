#include "agent/kubelet/core/kubelet_state.h"
#include "tests/unit/support.h"

#define assert_view(at, expected_state, expected_lost)                                                       \
    do {                                                                                                     \
        KubeletView view = kubelet_verdict(&kubelet, &DEFAULT_KUBELET_RULES, (at));                          \
        assert_int_equal(view.state, (expected_state));                                                      \
        assert_int_equal(view.lost, (expected_lost));                                                        \
    } while (0)

static void comes_up(Kubelet *kubelet, int pid, Millis now)
{
    kubelet_note_process(kubelet, pid, true, now);
    kubelet_note_unit(kubelet, UNIT_ACTIVE);
    kubelet_note_probe(kubelet, PROBE_OK, now);
}

static Kubelet healthy(void)
{
    Kubelet kubelet;
    kubelet_init(&kubelet, true);
    comes_up(&kubelet, 100, 0);
    return kubelet;
}

static void exits(Kubelet *kubelet, UnitState unit, Millis now)
{
    kubelet_note_exit(kubelet, now);
    kubelet_note_unit(kubelet, unit);
}

static void a_stopped_kubelet_is_lost_after_five_seconds(void **state)
{
    Kubelet kubelet = healthy();
    exits(&kubelet, UNIT_DOWN, 0);
    assert_view(0, KUBELET_STOPPED, false);
    assert_view(4999, KUBELET_STOPPED, false);
    assert_view(5000, KUBELET_STOPPED, true);
    comes_up(&kubelet, 101, 6000);
    assert_view(6000, KUBELET_HEALTHY, false);
}

static void a_crash_loop_does_not_reset_the_clock(void **state)
{
    Kubelet kubelet = healthy();
    exits(&kubelet, UNIT_RETRYING, 0);
    comes_up(&kubelet, 101, SECONDS(20));
    assert_view(SECONDS(20), KUBELET_HEALTHY, false);
    exits(&kubelet, UNIT_RETRYING, SECONDS(22));
    assert_view(29999, KUBELET_RESTARTING, false);
    assert_view(30000, KUBELET_RESTARTING, true);
    comes_up(&kubelet, 102, SECONDS(32));
    assert_view(SECONDS(41), KUBELET_RESTARTING, true);
    assert_false(kubelet_verdict(&kubelet, &DEFAULT_KUBELET_RULES, SECONDS(41)).may_stop_pods);
    assert_view(SECONDS(42), KUBELET_HEALTHY, false);
}

static void a_hang_counts_from_the_first_unanswered_probe(void **state)
{
    Kubelet kubelet = healthy();
    kubelet_note_probe(&kubelet, PROBE_FAILED, PROBE_TIMEOUT);
    assert_view(4999, KUBELET_HEALTHY, false);
    assert_view(9999, KUBELET_UNRESPONSIVE, false);
    assert_view(10000, KUBELET_UNRESPONSIVE, true);
    kubelet_note_probe(&kubelet, PROBE_OK, SECONDS(11));
    assert_view(SECONDS(11), KUBELET_HEALTHY, false);
}

static void a_restarted_agent_says_healthy_only_after_an_answer(void **state)
{
    Kubelet kubelet;
    kubelet_init(&kubelet, true);
    kubelet.saved = healthy().saved;
    kubelet_note_process(&kubelet, 100, true, 0);
    assert_view(0, KUBELET_UNKNOWN, false);
    kubelet_note_probe(&kubelet, PROBE_FAILED, PROBE_TIMEOUT);
    assert_view(4999, KUBELET_UNKNOWN, false);
    assert_view(10000, KUBELET_UNRESPONSIVE, true);
    kubelet_note_probe(&kubelet, PROBE_OK, SECONDS(11));
    assert_view(SECONDS(11), KUBELET_HEALTHY, false);
}

static void a_wrong_healthz_port_is_unknown(void **state)
{
    Kubelet kubelet;
    kubelet_init(&kubelet, true);
    kubelet_note_process(&kubelet, 100, true, 0);
    kubelet_note_probe(&kubelet, PROBE_REFUSED, 0);
    assert_view(MINUTES(10), KUBELET_UNKNOWN, false);
}

static void a_wrong_unit_does_not_turn_a_restart_into_a_stop(void **state)
{
    Kubelet kubelet;
    kubelet_init(&kubelet, true);
    kubelet_note_process(&kubelet, 100, false, 0);
    exits(&kubelet, UNIT_DOWN, 0);
    assert_view(0, KUBELET_RESTARTING, false);
    assert_view(SECONDS(10), KUBELET_RESTARTING, false);
}

static void healthz_without_a_process_is_unknown(void **state)
{
    Kubelet kubelet = healthy();
    exits(&kubelet, UNIT_DOWN, 0);
    kubelet_note_probe(&kubelet, PROBE_OK, 0);
    assert_view(MINUTES(10), KUBELET_UNKNOWN, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stopped_kubelet_is_lost_after_five_seconds),
        cmocka_unit_test(a_crash_loop_does_not_reset_the_clock),
        cmocka_unit_test(a_hang_counts_from_the_first_unanswered_probe),
        cmocka_unit_test(a_restarted_agent_says_healthy_only_after_an_answer),
        cmocka_unit_test(a_wrong_healthz_port_is_unknown),
        cmocka_unit_test(a_wrong_unit_does_not_turn_a_restart_into_a_stop),
        cmocka_unit_test(healthz_without_a_process_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
