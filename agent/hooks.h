/* Runs the executables in HOOKS_DIR/EVENT/, one at a time and in name order. */
#pragma once

#include "agent/context.h"

typedef struct Hooks Hooks;

Hooks *hooks_new(Agent *agent);
void hooks_free(Hooks *hooks); /* kills those that still run */

void hooks_run(Hooks *hooks, HookEvent event, const SignalledPod *pod);
