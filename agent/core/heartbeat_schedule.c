#include "agent/core/heartbeat_schedule.h"

#include "common/api/names.h"

#define TROUBLED_PERIOD SECONDS(2)
#define LONGEST_FAST_PERIOD SECONDS(10)
#define LONGEST_TIMEOUT SECONDS(10)
enum {
    QUICK_RETRIES = 4
};

void pulse_init(Pulse *pulse, Random random)
{
    *pulse = (Pulse){.random = random, .period = SECONDS(60), .changed = true, .not_before = LONG_AGO};
}

static Millis period_of(const Pulse *pulse)
{
    return pulse->troubled ? MIN(pulse->period, TROUBLED_PERIOD) : pulse->period;
}

void pulse_set_period(Pulse *pulse, Millis period)
{
    if (period < pulse->period) {
        pulse->changed = true;
        pulse->not_before = LONG_AGO;
    }
    pulse->period = period;
}

void pulse_note_change(Pulse *pulse, bool troubled)
{
    if (troubled && !pulse->troubled)
        pulse->not_before = LONG_AGO;
    pulse->changed = true;
    pulse->delivered = false;
    pulse->troubled = troubled;
}

Millis pulse_due_at(const Pulse *pulse)
{
    if (pulse->in_flight)
        return NEVER;
    return pulse->changed ? pulse->not_before : MAX(pulse->next_at, pulse->not_before);
}

Millis pulse_send(Pulse *pulse, Millis now)
{
    Millis period = period_of(pulse);
    pulse->in_flight = true;
    pulse->changed = false;
    pulse->sent_at = now;
    pulse->next_at =
        now +
        (period > LONGEST_FAST_PERIOD ? jitter(&pulse->random, period, SLOW_BEAT_JITTER_PERCENT) : period);
    /* The monotonic clock outlives the agent, so the sequence also grows across its restarts. */
    pulse->sequence = MAX(pulse->sequence + 1, now);
    /* A short timeout gets us off a dead connection. If that does not help, the server is slow, not gone. */
    unsigned slow_failures = pulse->failures > QUICK_RETRIES ? pulse->failures - QUICK_RETRIES : 0;
    return backoff(slow_failures + 1, MAX(MIN(period, TROUBLED_PERIOD), SECONDS(1)), LONGEST_TIMEOUT);
}

void pulse_answered(Pulse *pulse, bool stored, Millis retry_after, Millis now)
{
    Millis period = period_of(pulse);
    pulse->in_flight = false;
    pulse->failures = stored ? 0 : pulse->failures + 1;
    pulse->delivered = stored && !pulse->changed;
    if (stored)
        return;
    pulse->changed = true;
    Millis delay = jitter(&pulse->random, backoff(pulse->failures, 250, MIN(period / 2, SECONDS(15))), 25);
    pulse->not_before = MAX(pulse->sent_at + delay, now + MIN(retry_after, period));
}
