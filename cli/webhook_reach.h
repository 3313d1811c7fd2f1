/* Which of Lifeboat's own writes an admission webhook gets to see. */
#pragma once

#include "common/base/json.h"

typedef struct {
    const char *group, *resource, *operation;
    enum {
        OF_CLUSTER,
        OF_OUR_NAMESPACE,
        OF_ANY_NAMESPACE
    } scope;
    const char *what;
} NeededWrite;

/* `our_labels` are those of Lifeboat's namespace, packed. It takes matchConditions to hold, and an object
 * selector to match pods and nodes, whose labels vary. */
bool webhook_intercepts(const cJSON *webhook, const NeededWrite *write, const char *our_labels);
