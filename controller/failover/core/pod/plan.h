/* What happens next to a pod. plan_next in plan.c has a line for each phase. */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

/* With whatever holds its write back. `cause` is from phase.h. */
Plan plan_for(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now);
