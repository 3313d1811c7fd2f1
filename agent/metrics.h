/* The agent's metrics. */
#pragma once

#include "agent/context.h"

void agent_collect_metrics(const Agent *agent, bool connected); /* sets them, before each scrape */
