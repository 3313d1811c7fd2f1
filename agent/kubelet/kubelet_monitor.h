/* Tells the core what eBPF, a pidfd, /proc and healthz show of the kubelet. */
#pragma once

#include "agent/context.h"

typedef struct KubeletMonitor KubeletMonitor;

KubeletMonitor *kubelet_monitor_new(Agent *agent);
void kubelet_monitor_free(KubeletMonitor *monitor);

void kubelet_monitor_search(KubeletMonitor *monitor);
void kubelet_monitor_probe(KubeletMonitor *monitor);
void kubelet_monitor_kill(KubeletMonitor *monitor); /* the process that it watches, and no later one */

/* False if the event is not about the kubelet. */
bool kubelet_monitor_note_trace(KubeletMonitor *monitor, const struct trace_event *event);
