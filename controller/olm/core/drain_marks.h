/* The two marks that keep a catalog pod from blocking a drain: one for kubectl, one for the autoscaler. */
#pragma once

#include "controller/failover/core/pod/eligibility.h"

/* A strategic merge patch for this version of the pod, or NULL if it is no catalog pod or has its marks. */
cJSON *drain_marks_patch(const PodFacts *pod, const Map *catalogs, bool owner_only);
