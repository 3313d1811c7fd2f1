/* Follows the CleanupPolicies, runs their actions and keeps their status. */
#pragma once

#include "controller/context.h"

typedef struct Policies Policies;

Policies *policies_new(Controller *controller);
void policies_free(Policies *policies);

/* After each failover step, whose verdicts it uses. */
void policies_step(Policies *policies, Millis now);
void policies_collect(Policies *policies); /* sets its gauges */
