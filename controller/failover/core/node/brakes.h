/* When a loss must not be acted on (safety rule 4). */
#pragma once

#include "controller/model/core/cluster.h"

/* Counts the nodes, once every verdict of this step is in. */
void brakes_count(Cluster *cluster, Millis now);

Hold brakes_hold(const Cluster *cluster, const Node *node, const Verdict *verdict, Millis now);
