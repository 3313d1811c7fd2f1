/* What a pod's spec and status say of why it does not start, restarts, or was ended. */
#pragma once

#include "agent/pods/core/pod_history.h"

/* After history_note_pod, with the same object. */
void pod_facts_note(PodRecord *pod, const cJSON *object, Millis now);
