/* Whether a node's report can take another order. Safety rule 11: the last quarter of each list is for
 * namespaces that have few entries. */
#pragma once

#include "controller/model/core/facts.h"
#include "controller/model/core/preflight_result.h"

bool stop_orders_have_room(const ReportSpec *spec, const PodFacts *pod);
bool teardown_orders_have_room(const ReportSpec *spec, const PodFacts *pod, const Preflight *preflight);
