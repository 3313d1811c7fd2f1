/* Whether the scheduler could put a pod on a node, going by selectors, node affinity and tolerations. */
#pragma once

#include "controller/model/core/facts.h"

/* `placement` is from pod_placement. */
bool pod_selects_node(const cJSON *placement, const char *node_name, const NodeFacts *node);
bool pod_tolerates_node(const cJSON *placement, const NodeFacts *node);
bool pod_tolerates_no_schedule(const cJSON *placement, const char *key);
bool pod_fits_node(const cJSON *placement, const char *node_name, const NodeFacts *node);
