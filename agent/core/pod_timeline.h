/* A pod's history as a list of {time, container, what}, oldest first. */
#pragma once

#include "agent/core/pod_history.h"

/* `wall_offset` turns a monotonic time into one since the epoch. */
cJSON *pod_timeline(const PodRecord *pod, int64_t wall_offset);
