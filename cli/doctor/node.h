/* What the agent needs of its node. */
#pragma once

#include "agent/settings.h"

/* Returns false, and checks nothing, on a machine that is no node. It is one if `surely`. Completes the
 * settings. */
bool doctor_check_node(cJSON *checks, AgentSettings *settings, bool surely);
