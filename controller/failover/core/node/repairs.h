/* With `repairNodes`: when the agent is ordered to restart a hung kubelet or runtime. The agent still needs
 * its own view that it is hung (safety rule 7). */
#pragma once

#include "controller/model/core/cluster.h"

/* Takes note of the stored order, and tells of it and of its result. */
void repairs_review(const Cluster *cluster, Node *node, Millis now);

/* For a spec that has its teardowns already. */
RepairOrder repairs_order(const Cluster *cluster, const Node *node, const ReportSpec *spec, Millis now);
