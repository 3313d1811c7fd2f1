/* The agent's gauges and its readiness. `user` is the Agent. */
#pragma once

void agent_collect_metrics(void *user);
const char *agent_unready(void *user);
