#include "agent/report/core/heartbeat_schedule.h"

#include "common/api/names.h"

#define TROUBLED_PERIOD SECONDS(2)
#define LONGEST_FAST_PERIOD SECONDS(10)
#define LONGEST_TIMEOUT SECONDS(10)
enum {
    QUICK_RETRIES = 4
};

void schedule_init(HeartbeatSchedule *schedule, Random random)
{
    *schedule = (HeartbeatSchedule){.random = random,
                                    .period = SECONDS(60),
                                    .changed = true,
                                    .not_before = LONG_AGO,
                                    .quiet_until = LONG_AGO};
}

static Millis period_of(const HeartbeatSchedule *schedule)
{
    return schedule->troubled ? MIN(schedule->period, TROUBLED_PERIOD) : schedule->period;
}

void schedule_hurry(HeartbeatSchedule *schedule)
{
    schedule->changed = true;
    schedule->not_before = LONG_AGO;
}

void schedule_set_period(HeartbeatSchedule *schedule, Millis period)
{
    if (period < schedule->period)
        schedule_hurry(schedule);
    schedule->period = period;
}

bool schedule_is_fast(const HeartbeatSchedule *schedule)
{
    return schedule->period <= LONGEST_FAST_PERIOD;
}

void schedule_note_change(HeartbeatSchedule *schedule, bool troubled)
{
    if (troubled && !schedule->troubled)
        schedule->not_before = LONG_AGO;
    schedule->changed = true;
    schedule->delivered = false;
    schedule->troubled = troubled;
}

Millis schedule_due_at(const HeartbeatSchedule *schedule)
{
    if (schedule->in_flight)
        return NEVER;
    Millis earliest = MAX(schedule->not_before, schedule->quiet_until);
    return schedule->changed ? earliest : MAX(schedule->next_at, earliest);
}

Millis schedule_send(HeartbeatSchedule *schedule, Millis now)
{
    Millis period = period_of(schedule);
    schedule->in_flight = true;
    schedule->changed = false;
    schedule->sent_at = now;
    schedule->next_at =
        now + (period > LONGEST_FAST_PERIOD ? jitter(&schedule->random, period, SLOW_HEARTBEAT_JITTER_PERCENT)
                                            : period);
    /* The monotonic clock outlives the agent, so the sequence also grows across its restarts. */
    schedule->sequence = MAX(schedule->sequence + 1, now);
    /* A short timeout gets us off a dead connection. If new connections time out too, the server may be slow,
     * so wait longer. */
    unsigned slow_failures = schedule->failures > QUICK_RETRIES ? schedule->failures - QUICK_RETRIES : 0;
    return backoff(slow_failures + 1, MAX(MIN(period, TROUBLED_PERIOD), SECONDS(1)), LONGEST_TIMEOUT);
}

void schedule_answered(HeartbeatSchedule *schedule, bool stored, Millis retry_after, Millis now)
{
    Millis period = period_of(schedule);
    schedule->in_flight = false;
    schedule->failures = stored ? 0 : schedule->failures + 1;
    schedule->delivered = stored && !schedule->changed;
    if (stored)
        return;
    schedule->changed = true;
    Millis delay =
        jitter(&schedule->random, backoff(schedule->failures, 250, MIN(period / 2, SECONDS(15))), 25);
    schedule->not_before = MAX(schedule->sent_at + delay, now);
    schedule->quiet_until = retry_after ? now + retry_after : LONG_AGO;
}
