/* Keeps the history of this node's pods, from the API and the kernel, and announces how containers end. */
#pragma once

#include "agent/agent.h"
#include "agent/core/pod_history.h"

PodMonitor *pod_monitor_new(Agent *agent);
void pod_monitor_free(PodMonitor *pods);
void pod_monitor_start(PodMonitor *pods); /* once the node's name is known */

void pod_monitor_note_trace(PodMonitor *pods, const struct trace_event *event, const char *cgroup);
void pod_monitor_note_spec(PodMonitor *pods, const cJSON *spec);

/* The agent itself has sent a stop signal. Without eBPF, nothing else would tell. */
void pod_monitor_note_own_signal(PodMonitor *pods, const char *pod_key, const char *container_id, int signal);

const PodHistory *pod_monitor_history(const PodMonitor *pods);
bool pod_monitor_is_live(const PodMonitor *pods);
