#include "agent/report/core/heartbeat_schedule.h"
#include "tests/unit/support.h"

static HeartbeatSchedule after_a_heartbeat(Millis period)
{
    HeartbeatSchedule schedule;
    schedule_init(&schedule, (Random){1});
    schedule_set_period(&schedule, period);
    schedule_send(&schedule, 0);
    schedule_answered(&schedule, true, 0, 10);
    return schedule;
}

static void only_the_slow_beat_has_jitter(void **state)
{
    HeartbeatSchedule fast = after_a_heartbeat(SECONDS(2)), slow = after_a_heartbeat(SECONDS(60));
    assert_int_equal(schedule_due_at(&fast), SECONDS(2));
    assert_in_range(schedule_due_at(&slow), SECONDS(54), SECONDS(66));
    assert_int_not_equal(schedule_due_at(&slow), SECONDS(60));
}

static void a_faster_period_begins_at_once(void **state)
{
    HeartbeatSchedule schedule = after_a_heartbeat(SECONDS(60));
    schedule_set_period(&schedule, SECONDS(2));
    assert_true(schedule_due_at(&schedule) <= 10);
}

static void bad_news_goes_at_once_and_is_kept_fresh(void **state)
{
    HeartbeatSchedule schedule = after_a_heartbeat(SECONDS(60));
    schedule_note_change(&schedule, true);
    assert_true(schedule_due_at(&schedule) <= 10);
    schedule_send(&schedule, 100);
    schedule_answered(&schedule, true, 0, 110);
    assert_int_equal(schedule_due_at(&schedule), 2100);
}

static void a_change_during_a_beat_follows_its_answer(void **state)
{
    HeartbeatSchedule schedule = after_a_heartbeat(SECONDS(2));
    schedule_send(&schedule, 2000);
    schedule_note_change(&schedule, false);
    assert_int_equal(schedule_due_at(&schedule), NEVER);
    schedule_answered(&schedule, true, 0, 2010);
    assert_false(schedule.delivered);
    assert_true(schedule_due_at(&schedule) <= 2010);
}

static void retries_are_quick_at_first_and_then_patient(void **state)
{
    static const int timeouts[] = {2, 2, 2, 2, 2, 4, 8, 10, 10};
    HeartbeatSchedule schedule = after_a_heartbeat(SECONDS(2));
    Millis now = SECONDS(2);
    for (size_t i = 0; i < COUNT(timeouts); i++) {
        assert_true(schedule_due_at(&schedule) <= now);
        assert_int_equal(schedule_send(&schedule, now), SECONDS(timeouts[i]));
        now += SECONDS(timeouts[i]);
        schedule_answered(&schedule, false, 0, now);
    }
}

static void retry_after_holds_back_even_bad_news(void **state)
{
    HeartbeatSchedule schedule = after_a_heartbeat(SECONDS(2));
    schedule_send(&schedule, 2000);
    schedule_answered(&schedule, false, SECONDS(30), 2010);
    schedule_note_change(&schedule, true);
    assert_int_equal(schedule_due_at(&schedule), 32010);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_slow_beat_has_jitter),
        cmocka_unit_test(a_faster_period_begins_at_once),
        cmocka_unit_test(bad_news_goes_at_once_and_is_kept_fresh),
        cmocka_unit_test(a_change_during_a_beat_follows_its_answer),
        cmocka_unit_test(retries_are_quick_at_first_and_then_patient),
        cmocka_unit_test(retry_after_holds_back_even_bad_news),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
