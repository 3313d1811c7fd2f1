/* What both daemons and the commands read from a Pod. */
#pragma once

#include "common/base/json.h"

const cJSON *controller_of(const cJSON *object); /* its owner reference with `controller: true`, or NULL */
bool pod_is_mirror(const cJSON *pod);
bool pod_is_finished(const cJSON *pod); /* Succeeded or Failed */
bool pod_is_terminating(const cJSON *pod);
bool pod_is_ready(const cJSON *pod);

/* The entry of status.conditions with this type, or NULL. For nodes too. */
const cJSON *condition_of(const cJSON *object, const char *type);

/* A new array of {name, id, stopSignal, sidecar}, as a stop order lists them, in the order that they start.
 * `id` is missing until the container has been created, and `stopSignal` unless the API tells it. */
cJSON *pod_containers(const cJSON *pod);
