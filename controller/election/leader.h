/* Runs the election against the API server. Each of its round trips also shows that the API's storage
 * answers. Dry runs have a Lease of their own. */
#pragma once

#include "controller/context.h"

typedef struct Leader Leader;

Leader *leader_new(Controller *controller, const char *host);
void leader_free(Leader *leader);
bool leader_is_leading(const Leader *leader);

/* Gives the Lease up. Call it until it returns true. */
bool leader_resign(Leader *leader);
