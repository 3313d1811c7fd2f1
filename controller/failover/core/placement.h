/* Whether the scheduler could put a pod on a node, going by selectors, node affinity and tolerations. */
#pragma once

#include "controller/failover/core/facts.h"

bool pod_selects_node(const PodFacts *pod, const char *node_name, const NodeFacts *node);
bool pod_tolerates_node(const PodFacts *pod, const NodeFacts *node);
bool pod_fits_node(const PodFacts *pod, const char *node_name, const NodeFacts *node);
