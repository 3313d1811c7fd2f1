/* Small files beside the socket, from which a restarted agent resumes. They count only within one boot. */
#pragma once

#include "agent/context.h"

void saved_state_restore(Agent *agent);
void saved_state_write_kubelet(const Agent *agent);
void saved_state_write_setup(const Agent *agent); /* what only a running kubelet tells */
void saved_state_write_stops(const Agent *agent);
