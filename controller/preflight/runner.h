/* Sends the requests of each preflight that the failover's core asks for, and hands it the result. */
#pragma once

#include "controller/context.h"

typedef struct PreflightRunner PreflightRunner;

PreflightRunner *preflight_runner_new(Controller *controller);
void preflight_runner_free(PreflightRunner *runner);
void preflight_runner_act(PreflightRunner *runner, const Action *action);
