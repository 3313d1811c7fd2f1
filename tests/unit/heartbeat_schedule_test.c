#include "agent/core/heartbeat_schedule.h"
#include "tests/unit/support.h"

static Pulse after_a_beat(Millis period)
{
    Pulse pulse;
    pulse_init(&pulse, (Random){1});
    pulse_set_period(&pulse, period);
    pulse_send(&pulse, 0);
    pulse_answered(&pulse, true, 0, 10);
    return pulse;
}

static void only_the_slow_beat_has_jitter(void **state)
{
    Pulse fast = after_a_beat(SECONDS(2)), slow = after_a_beat(SECONDS(60));
    assert_int_equal(pulse_due_at(&fast), SECONDS(2));
    assert_in_range(pulse_due_at(&slow), SECONDS(54), SECONDS(66));
    assert_int_not_equal(pulse_due_at(&slow), SECONDS(60));
}

static void a_faster_period_begins_at_once(void **state)
{
    Pulse pulse = after_a_beat(SECONDS(60));
    pulse_set_period(&pulse, SECONDS(2));
    assert_true(pulse_due_at(&pulse) <= 10);
}

static void bad_news_goes_at_once_and_is_kept_fresh(void **state)
{
    Pulse pulse = after_a_beat(SECONDS(60));
    pulse_note_change(&pulse, true);
    assert_true(pulse_due_at(&pulse) <= 10);
    pulse_send(&pulse, 100);
    pulse_answered(&pulse, true, 0, 110);
    assert_int_equal(pulse_due_at(&pulse), 2100);
}

static void a_change_during_a_beat_follows_its_answer(void **state)
{
    Pulse pulse = after_a_beat(SECONDS(2));
    pulse_send(&pulse, 2000);
    pulse_note_change(&pulse, false);
    assert_int_equal(pulse_due_at(&pulse), NEVER);
    pulse_answered(&pulse, true, 0, 2010);
    assert_false(pulse.delivered);
    assert_true(pulse_due_at(&pulse) <= 2010);
}

static void retries_are_quick_at_first_and_then_patient(void **state)
{
    static const int timeouts[] = {2, 2, 2, 2, 2, 4, 8, 10, 10};
    Pulse pulse = after_a_beat(SECONDS(2));
    Millis now = SECONDS(2);
    for (size_t i = 0; i < COUNT(timeouts); i++) {
        assert_true(pulse_due_at(&pulse) <= now);
        assert_int_equal(pulse_send(&pulse, now), SECONDS(timeouts[i]));
        now += SECONDS(timeouts[i]);
        pulse_answered(&pulse, false, 0, now);
    }
}

static void retry_after_delays_a_beat_by_one_period_at_most(void **state)
{
    Pulse pulse = after_a_beat(SECONDS(2));
    pulse_send(&pulse, 2000);
    pulse_answered(&pulse, false, SECONDS(30), 2010);
    assert_int_equal(pulse_due_at(&pulse), 4010);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_slow_beat_has_jitter),
        cmocka_unit_test(a_faster_period_begins_at_once),
        cmocka_unit_test(bad_news_goes_at_once_and_is_kept_fresh),
        cmocka_unit_test(a_change_during_a_beat_follows_its_answer),
        cmocka_unit_test(retries_are_quick_at_first_and_then_patient),
        cmocka_unit_test(retry_after_delays_a_beat_by_one_period_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
