/* Small files beside the socket, from which a restarted agent resumes. They count only within one boot. */
#pragma once

#include "agent/context.h"
#include "agent/host/volumes.h"

void saved_state_restore(Agent *agent);
void saved_state_write_kubelet(const Agent *agent);
void saved_state_write_setup(const Agent *agent); /* what only a running kubelet tells */
void saved_state_write_stops(const Agent *agent);
void saved_state_write_repair(const Agent *agent);

/* The identities of one pod's volumes, which cannot be learnt again once they are unmounted. */
void saved_state_write_volumes(const Agent *agent, const PodVolumes *pod);
void saved_state_restore_volumes(const Agent *agent, PodVolumes *pod);
void saved_state_forget_volumes(const Agent *agent, const char *pod_uid);
