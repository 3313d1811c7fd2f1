#include "common/base/backoff.h"

/* SplitMix64: any seed is good, zero too. */
static uint64_t next(Random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

int64_t random_between(Random *random, int64_t low, int64_t high)
{
    assert(low <= high);
    return low + (int64_t)(next(random) % (uint64_t)(high - low + 1));
}

Millis jitter(Random *random, Millis value, int percent)
{
    Millis spread = value * percent / 100;
    return random_between(random, value - spread, value + spread);
}

Millis backoff(unsigned failures, Millis first, Millis limit)
{
    Millis delay = first;
    for (unsigned i = 1; i < failures && delay < limit; i++)
        delay *= 2;
    return MIN(delay, limit);
}

bool pace_allows(const Pace *pace, Millis interval, int burst, Millis now)
{
    return now >= pace->paid_until - (burst - 1) * interval;
}

void pace_count(Pace *pace, Millis interval, Millis now)
{
    pace->paid_until = MAX(pace->paid_until, now) + interval;
}

/* A kubelet gives up on its Lease after 10 s, so no server that is slower than that is worth waiting for. */
#define LONGEST_LAG SECONDS(10)
#define NOTABLE_LAG 500

void patience_note_reply(Patience *patience, Millis took)
{
    patience->latency = MAX(MIN(took, LONGEST_LAG), patience->latency * 3 / 4);
    patience->timeouts = 0;
}

void patience_note_timeout(Patience *patience)
{
    patience->timeouts++;
}

Millis patience_lag(const Patience *patience)
{
    return patience->latency >= NOTABLE_LAG ? patience->latency : 0;
}

Millis patience_extra(const Patience *patience)
{
    Millis after_timeouts =
        patience->timeouts > 1 ? backoff(patience->timeouts - 1, SECONDS(4), 2 * LONGEST_LAG) : 0;
    return MAX(2 * patience_lag(patience), after_timeouts);
}
