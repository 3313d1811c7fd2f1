/* The first half of a step: judges every node and pod, and explains what is being refused. It starts no
 * action. */
#pragma once

#include "controller/model/core/cluster.h"

void cluster_review(Cluster *cluster, Millis now);
