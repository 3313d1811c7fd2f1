/* The first step of a stateless pod on a lost node. Its owner's row in owner_kinds.c picks the order. */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

Plan begin_plan(const Cluster *cluster, const PlanInput *input, Millis now);
