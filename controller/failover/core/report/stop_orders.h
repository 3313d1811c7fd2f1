/* The stop orders of a node. One is stored before its pod's object goes, and stays until the node is back, so
 * that no restart loses it, and an agent that was cut off finds it. */
#pragma once

#include "controller/model/core/cluster.h"

/* Adds the orders that the last step calls for. */
void orders_list(const Cluster *cluster, const Node *node, ReportSpec *spec, Millis now);

/* Whether the stored report has what must be there before this pod's plan is carried out. */
bool orders_cover(const Cluster *cluster, const Node *node, const Pod *pod);
