/* The status that a kubelet would have given a Job's pod. Its Job decides by that whether to run it again,
 * and whether to count a failure. */
#pragma once

#include "controller/model/core/effects.h"

typedef enum {
    END_DISRUPTED, /* we stopped it, or nobody knows how it ended */
    END_SUCCEEDED, /* by itself, under the dead kubelet */
    END_FAILED,    /* the same */
} PodEnd;

/* For before the stop, as an eviction would set it. Kubernetes takes it back from a pod that runs on. */
cJSON *disruption_patch(const Fresh *fresh);

/* Both are for a pod that is proved stopped. */
PodEnd pod_end(const Fresh *fresh);
cJSON *final_status_patch(const Fresh *fresh); /* a strategic merge patch */
