/* Keeps the history of this node's pods, from the API and the kernel, and announces how containers end. */
#pragma once

#include "agent/agent.h"
#include "agent/core/pod_history.h"

PodWatch *podwatch_new(Agent *agent);
void podwatch_free(PodWatch *pods);
void podwatch_start(PodWatch *pods); /* once the node's name is known */

void podwatch_note_trace(PodWatch *pods, const struct trace_event *event, const char *cgroup);
void podwatch_note_spec(PodWatch *pods, const cJSON *spec);

/* The agent itself has sent a stop signal. Without eBPF, nothing else would tell. */
void podwatch_note_own_signal(PodWatch *pods, const char *pod_key, const char *container_id, int signal);

const History *podwatch_history(const PodWatch *pods);
bool podwatch_is_live(const PodWatch *pods);
