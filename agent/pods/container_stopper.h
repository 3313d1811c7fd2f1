/* Runs a container's preStop hook, and has the runtime stop it. core/container_stops.h asks for each. */
#pragma once

#include "agent/context.h"

typedef struct ContainerStopper ContainerStopper;

/* `hook_failed` gets a reason that holds nothing from the pod's environment or output. */
typedef void HookFailed(void *user, const PodRef *pod, const char *why);
ContainerStopper *container_stopper_new(Agent *agent, HookFailed *hook_failed, void *user);
void container_stopper_free(ContainerStopper *stopper);

/* DO_RUN_PRE_STOP or DO_STOP_CONTAINER. It ends what was under way for that container. */
void container_stopper_start(ContainerStopper *stopper, const AgentCommand *command);

/* Cancels what the core no longer waits for. */
void container_stopper_forget_withdrawn(ContainerStopper *stopper);
