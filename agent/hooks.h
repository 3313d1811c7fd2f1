/* Runs the executables in HOOKS_DIR/EVENT/, one at a time and in name order. */
#pragma once

#include "agent/agent.h"

typedef enum {
    HOOK_KUBELET_LOST,
    HOOK_KUBELET_BACK,
    HOOK_SHUTDOWN,
    HOOK_AGENT_STOP,
    HOOK_POD_SIGTERM,
    HOOK_EVENT_COUNT
} HookEvent;

Hooks *hooks_new(Agent *agent);
void hooks_free(Hooks *hooks); /* kills those that still run */

/* `pod` may be NULL, and is taken. */
void hooks_fire(Hooks *hooks, HookEvent event, cJSON *pod);

/* Whether the hooks of a shutdown or of the agent's stop have all ended. */
bool hooks_are_done_leaving(const Hooks *hooks);

/* Refuses a file that anyone but root could have changed or swapped. `resolved` has PATH_MAX bytes. */
int hook_check(const char *path, char *resolved, Error *error);
