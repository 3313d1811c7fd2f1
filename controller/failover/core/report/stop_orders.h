/* The stop orders of a node. One is stored before its pod is deleted, and stays until the node is back, so no
 * restart loses it. An order that has to wait for the pod's replacement is stored as a pending stop first. */
#pragma once

#include "controller/model/core/cluster.h"

/* Adds the orders and the pending stops that the last step calls for. */
void orders_list(const Cluster *cluster, Node *node, ReportSpec *spec, Millis now);

/* Whether the stored report has what must be there before this pod's plan is carried out. */
bool orders_cover(const Cluster *cluster, const Node *node, const Pod *pod);

/* Whether a pod that is being deleted has no order, because the report is full. */
bool orders_left_out(const Cluster *cluster, const Node *node, const char *uid);
