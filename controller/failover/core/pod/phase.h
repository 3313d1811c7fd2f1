/* Whether a pod has to go, and how far it has come. Both follow from what the API stores, so any leader can
 * go on where another stopped.
 *
 *     Staying -> Due -> HandedOver -> Terminating -> Stopped -> Removed
 *                           |
 *                        Staying, if the kubelet is back */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

DeleteReason pod_cause(const Cluster *cluster, const PlanInput *input, Millis now);
Phase pod_phase(const PlanInput *input, DeleteReason cause);

/* Whether it is still Terminating, although a kubelet has had well over its grace period. */
bool pod_is_stuck(const Cluster *cluster, const PlanInput *input, Millis now);
