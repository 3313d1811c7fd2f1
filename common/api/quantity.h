/* Kubernetes' resource quantities, and what a pod asks of its node. */
#pragma once

#include "common/base/json.h"

/* In thousandths, so that sums of CPU are exact: "250m" is 250, and "1Ki" is 1024000. Anything else is 0. */
double quantity_parse(const char *text);

/* How much of a resource the scheduler reserves for the pod, in thousandths. */
double pod_request(const cJSON *pod, const char *resource);
