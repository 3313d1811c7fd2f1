/* The orders for a node's stateful pods. One for a pod that is deleted stays until the pod is released and
 * gone, or the node is back. The others are there only while the pod's plan asks for them. */
#pragma once

#include "controller/model/core/cluster.h"

/* Adds those that the last step calls for. */
void teardown_orders_list(const Cluster *cluster, const Node *node, ReportSpec *spec);
