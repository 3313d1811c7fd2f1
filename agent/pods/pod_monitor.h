/* Tells the core what the API and the kernel show of this node's pods. */
#pragma once

#include "agent/context.h"

typedef struct PodMonitor PodMonitor;

PodMonitor *pod_monitor_new(Agent *agent);
void pod_monitor_free(PodMonitor *monitor);
void pod_monitor_start(PodMonitor *monitor); /* once the node's name is known */

void pod_monitor_note_trace(PodMonitor *monitor, const struct trace_event *event, const char *cgroup);

/* The agent itself has sent a stop signal. Without eBPF, nothing else would tell. */
void pod_monitor_note_own_signal(PodMonitor *monitor, const char *pod_key, const char *container_id,
                                 int signal);
