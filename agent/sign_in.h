/* Waits for a kubeconfig, and finds out which node this is. */
#pragma once

#include "agent/report/reporter.h"

typedef struct SignIn SignIn;

/* Calls `done` once, from the loop, when the core has the node's name. Until then the reporter has the
 * reason. */
SignIn *sign_in_new(Agent *agent, Reporter *reporter, Callback *done, void *user);
void sign_in_free(SignIn *sign_in);
