/* Jitter and retry delays. The caller owns the random state, so that a simulation can replay it. */
#pragma once

#include "common/base.h"

typedef struct {
    uint64_t state;
} Random;

int64_t random_between(Random *random, int64_t low, int64_t high); /* both included */
Millis jitter(Random *random, Millis value, int percent);          /* value, give or take */

/* first, 2 * first, 4 * first ... up to limit, for failures = 1, 2, 3 ... */
Millis backoff(unsigned failures, Millis first, Millis limit);
