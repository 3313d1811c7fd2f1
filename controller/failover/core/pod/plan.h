/* What to do with a pod, so that its service stays up (safety rule 5). On a lost node, the first row that
 * fits:
 *
 *     it serves nobody, or soon will not     delete it, and stop it at once
 *     a catalog's                            delete it, and stop it once its replacement is Ready
 *     it must not run twice                  delete it and stop it at once, if a new pod could run
 *     its ReplicaSet can let go of it        release it, and delete it once its replacement is Ready
 *     any other                              as a catalog's, if a new pod could run
 *
 * Where the kubelet is alive, any pod but a catalog's is deleted gracefully. stateful.h plans for stateful
 * pods. */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

/* Why the pod is due to be removed, if it is. */
DeleteReason plan_cause(const Cluster *cluster, const PlanInput *input, Millis now);
Plan plan_for(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now);

/* What to store on a pod whose plan is POD_RELEASE. */
Release plan_release(const Cluster *cluster, const Pod *pod, const PodFacts *facts);
