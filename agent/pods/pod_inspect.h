/* Looks at pods as they are now, and gives the answers of `lifeboat why` and `lifeboat pods`. */
#pragma once

#include "agent/context.h"

cJSON *describe_pods(const Agent *agent, const char *namespace); /* "" for all */

/* NULL if the pod is not known here. */
cJSON *explain_why(const Agent *agent, const char *namespace, const char *name);

void examine_pods(Agent *agent); /* DO_EXAMINE_PODS */
