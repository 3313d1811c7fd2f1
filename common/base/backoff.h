/* Jitter, retry delays and rate limits. The caller owns the random state, so that a simulation can replay it.
 */
#pragma once

#include "common/base/base.h"

typedef struct {
    uint64_t state;
} Random;

int64_t random_between(Random *random, int64_t low, int64_t high); /* both included */
Millis jitter(Random *random, Millis value, int percent);          /* value, give or take */

/* first, 2 * first, 4 * first ... up to limit, for failures = 1, 2, 3 ... */
Millis backoff(unsigned failures, Millis first, Millis limit);

/* Lets `burst` things happen at once, and then one in each `interval`. Starts as all zeros. */
typedef struct {
    Millis paid_until;
} Pace;

bool pace_allows(const Pace *pace, Millis interval, int burst, Millis now);
void pace_count(Pace *pace, Millis interval, Millis now);

/* How slow a server has lately been, so that a timeout meant for a quick one does not fail every request. A
 * zeroed one is ready. */
typedef struct {
    Millis latency;    /* it rises at once, and falls slowly */
    unsigned timeouts; /* in a row */
} Patience;

void patience_note_reply(Patience *patience, Millis took);
void patience_note_timeout(Patience *patience);

/* To add to a timeout. A new connection takes two round trips, and one timeout may only be a dead connection.
 */
Millis patience_extra(const Patience *patience);

/* The latency, or 0 while it is too small to allow for. */
Millis patience_lag(const Patience *patience);
