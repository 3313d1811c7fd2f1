/* When a stateful pod may leave a lost node (safety rule 6). Each step starts from what is stored:
 *
 *     order the agent to check; wait for statefulAfter; order the release, and delete the pod gracefully;
 *     once the agent has proved the release, free the volumes on the Node, and delete the pod by force
 *
 * On a node that is fenced, the administrator's word stands in for the agent's check and its proof.
 *
 * The volumes are freed first because Kubernetes detaches none while its pod exists. So that write changes
 * nothing yet, and a leader that dies between the two leaves the pod for the next one to find. */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

/* For a pod whose node is lost. */
Plan stateful_plan(const Cluster *cluster, const PlanInput *input, Millis now);

/* Those that POD_FREE_VOLUMES is about. */
const Volume *stateful_volumes(const PlanInput *input, size_t *count);
