/* Small files beside the socket, from which a restarted agent resumes. They count only within one boot. */
#pragma once

#include "agent/agent.h"

cJSON *saved_state_load(const Agent *agent, const char *name); /* NULL if there is none */
void saved_state_save(const Agent *agent, const char *name, cJSON *state);
