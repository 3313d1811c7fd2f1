/* Carries out each task that core/teardown.h asks for: on a worker's thread, or through the CSI driver. */
#pragma once

#include "agent/context.h"

typedef struct VolumeReleaser VolumeReleaser;

/* It finds out whether the agent has the privileges, and tells the core. */
VolumeReleaser *volume_releaser_new(Agent *agent);
void volume_releaser_free(VolumeReleaser *releaser);

void volume_releaser_start(VolumeReleaser *releaser, const AgentCommand *command);

/* Cancels what the core no longer waits for. */
void volume_releaser_forget_withdrawn(VolumeReleaser *releaser);
