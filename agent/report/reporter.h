/* The node's NodeReport: sends its status, and tells the core of its spec. */
#pragma once

#include "agent/context.h"

typedef struct Reporter Reporter;

Reporter *reporter_new(Agent *agent);
void reporter_free(Reporter *reporter);
void reporter_start(Reporter *reporter); /* once the node's name is known */

/* One heartbeat, ahead of any other request. */
void reporter_send(Reporter *reporter, Millis timeout);

/* Why heartbeats are not being stored, or NULL. Before the start, that is for the caller to set. */
const char *reporter_problem(const Reporter *reporter);
void reporter_set_problem(Reporter *reporter, const Error *problem);
