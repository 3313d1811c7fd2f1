/* Keeps a NodeReport for each node, with the spec that the last step calls for. */
#pragma once

#include "controller/model/core/effects.h"

/* Returns true if it started a write. `under_way` counts those of all nodes. */
bool reports_step(Cluster *cluster, Node *node, size_t under_way, Millis now);

/* For a deleted Node, whose report goes with it. */
void reports_keep_in_memory(Cluster *cluster, Node *node, Millis now);

/* With OUTCOME_DONE, `stored` and `generation` are from the reply. This frees `stored`. */
void reports_written(Cluster *cluster, const ActionId *id, Outcome outcome, int64_t generation,
                     ReportSpec *stored, Millis now);
