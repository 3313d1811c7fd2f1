/* The whole answer of `lifeboat why`: a verdict with what began the ending, and the pod's history as a
 * timeline. */
#pragma once

#include "agent/pods/core/pod_ending.h"
#include "common/api/finding.h"

#define MAX_KILLED_CHILDREN 8

/* `wall_offset` turns a monotonic time into one since the epoch. The caller fills in the sensor, and frees
 * the result. */
PodFinding pod_explanation(const PodRecord *pod, const Finding *finding, int64_t wall_offset, Millis now);
