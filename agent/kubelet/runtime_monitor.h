/* Finds the container runtime's socket, and tells the core whether the runtime answers there. */
#pragma once

#include "agent/context.h"

typedef struct RuntimeMonitor RuntimeMonitor;

RuntimeMonitor *runtime_monitor_new(Agent *agent);
void runtime_monitor_free(RuntimeMonitor *monitor);

void runtime_monitor_ask(RuntimeMonitor *monitor, Millis timeout);
