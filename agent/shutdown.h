/* The two ways of leaving: the node's shutdown, and the agent's own SIGTERM. Each has a deadline. */
#pragma once

#include "agent/agent.h"

Farewell *farewell_new(Agent *agent);
void farewell_free(Farewell *farewell);
void farewell_begin(Farewell *farewell); /* on SIGTERM */

/* Something that it may be waiting for has changed. */
void farewell_review(Farewell *farewell);
