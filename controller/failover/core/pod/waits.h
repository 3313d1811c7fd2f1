/* What a stateless pod waits for in more than one phase (safety rule 5). All go by its preflight. */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

/* Returns false, with the plan to follow meanwhile, until its workload has been read. The rest need that. */
bool workload_is_known(const PlanInput *input, Plan *meanwhile);

Order pod_order(const PlanInput *input);

/* How many of its owner's pods must be there before it goes. */
int64_t replacements_needed(const PlanInput *input);

/* The plan has no hold once those are available. */
Plan await_replacement(const PlanInput *input, Millis now);

/* Whether it keeps its own replacement from starting, and gets no new requests itself. */
bool is_in_the_way(const PlanInput *input);

/* The action, if a new pod could run were this one gone. */
Plan once_there_is_room(const PlanInput *input, PodAction action, const char *why);
