/* The two ways of leaving: the node's shutdown, and the agent's own SIGTERM. Each has a deadline. */
#pragma once

#include "agent/agent.h"

Shutdown *shutdown_new(Agent *agent);
void shutdown_free(Shutdown *shutdown);
void shutdown_begin(Shutdown *shutdown); /* on SIGTERM */

/* Something that it may be waiting for has changed. */
void shutdown_review(Shutdown *shutdown);
