/* The order of a failover and of a recovery, one action at a time:
 *
 *     read, taint, set the condition; then for each pod, as often as pod/plan.h says: read, write
 *     read, clear the condition, read, untaint
 *
 * Each step starts from what is stored in the API, so any other leader can take the next one. */
#pragma once

#include "controller/model/core/effects.h"

/* Call it after anything has changed, and at least this often, and at the moment that it returns. */
#define FAILOVER_TICK 200
Millis failover_step(Cluster *cluster, Millis now);

/* `fresh` is NULL if the read failed. */
void failover_read(Cluster *cluster, const ActionId *id, const Fresh *fresh, Millis now);

void failover_written(Cluster *cluster, const ActionId *id, Outcome outcome, const char *problem, Millis now);
