/* Pods on a lost node that must not run twice, and will not move unless someone acts, and what that someone
 * can do. */
#pragma once

#include "controller/model/core/cluster.h"

/* HOLD_NONE unless the pod is stranded, as of the last step. */
Hold stranded_by(const Node *node, const Pod *pod);

void stranded_list(const Cluster *cluster, const Node *node, ReportSpec *spec);
