/* Takes note of what became of a failover's write. */
#pragma once

#include "controller/failover/core/pod/plan_input.h"
#include "controller/model/core/effects.h"

/* Keeps what will be needed when the reply to a pod's write comes. */
void outcomes_expect(const Cluster *cluster, Node *node, const PlanInput *input, DeleteReason cause,
                     const Plan *plan);

/* Returns OUTCOME_DONE whenever there is nothing to try again: also if only the answer was lost, or if a
 * patch was refused that the pod can do without. */
Outcome outcomes_note(Cluster *cluster, Node *node, const ActionId *id, Outcome outcome, const char *problem,
                      Millis now);
