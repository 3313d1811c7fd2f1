/* Keeps a NodeReport for each node, with the spec that the last step calls for. */
#pragma once

#include "controller/failover/core/effects.h"

/* Returns true if it started a write. A routine one, which no failover waits for, needs `room`. */
bool reports_step(Cluster *cluster, Node *node, bool room, Millis now);

/* With OUTCOME_DONE, `stored` and `generation` are from the reply. This frees `stored`. */
void reports_written(Cluster *cluster, const ActionId *id, Outcome outcome, int64_t generation,
                     ReportSpec *stored, Millis now);
