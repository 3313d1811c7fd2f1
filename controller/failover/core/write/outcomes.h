/* Takes note of what became of a failover's write, and tells of it (safety rule 10). */
#pragma once

#include "controller/failover/core/pod/plan.h"
#include "controller/model/core/effects.h"

/* Keeps what will be needed when the reply to a pod's write comes. */
void outcomes_expect(const Cluster *cluster, Node *node, const PlanInput *input, DeleteReason cause,
                     PodAction action);

/* Returns OUTCOME_DONE whenever there is nothing to try again: also if only the answer was lost, or if a
 * release was refused. */
Outcome outcomes_note(Cluster *cluster, Node *node, const ActionId *id, Outcome outcome, const char *problem,
                      Millis now);
