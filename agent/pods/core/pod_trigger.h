/* What began a pod's ending, and what part a preStop hook had in it. */
#pragma once

#include "agent/pods/core/pod_history.h"
#include "common/api/finding.h"

extern const char *const TRIGGER_NAMES[TRIGGER_COUNT];

Trigger pod_trigger(const PodRecord *pod);

/* TRIGGER_UNKNOWN unless one of its probes had that run stopped. */
Trigger probe_that_stopped(const PodRecord *pod, const Container *run);

/* For how long its hook held its stop signal back, or NOT_TIMED. */
Millis pre_stop_time(const PodRecord *pod, const Container *run);
bool pre_stop_used_up_grace(const PodRecord *pod, const Container *run);

/* Of the hook that took longest. */
PreStopFinding pod_pre_stop(const PodRecord *pod);
