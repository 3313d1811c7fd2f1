/* A stateless pod that is deleted or marked. It runs on until it has been replaced (safety rule 5), and its
 * object stays until its processes have ended, wherever anyone can tell (safety rule 12). */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

Plan stop_plan(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now);
