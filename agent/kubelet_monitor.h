/* Watches the kubelet: feeds the core with what eBPF, pidfd, /proc, systemd and healthz say, and spreads its
 * verdict. */
#pragma once

#include "agent/agent.h"

KubeletMonitor *kubelet_monitor_new(Agent *agent);
void kubelet_monitor_free(KubeletMonitor *kubelet_monitor);

bool kubelet_monitor_note_trace(KubeletMonitor *kubelet_monitor,
                                const struct trace_event *event); /* false if it is not about the kubelet */
void kubelet_monitor_note_systemd(KubeletMonitor *kubelet_monitor);

/* Reads the evidence again, now. */
void kubelet_monitor_look(KubeletMonitor *kubelet_monitor);

const KubeletView *kubelet_monitor_view(const KubeletMonitor *kubelet_monitor);
cJSON *kubelet_monitor_describe(const KubeletMonitor *kubelet_monitor); /* as at .kubelet in the report */
