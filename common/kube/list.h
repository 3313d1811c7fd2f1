/* Lists, for commands. Only one object is parsed at a time, and `each` may send no request. */
#pragma once

#include "common/kube/client.h"

/* For commands: runs the loop until `each` has seen every object. Returns kube_ok; `reply` has no body. */
bool kube_list(Kube *kube, const KubeQuery *query, void (*each)(void *user, const cJSON *object), void *user,
               KubeReply *reply);
/* The same, for a list that is known to be short: it appends each object to `array`. */
bool kube_list_into(Kube *kube, const KubeQuery *query, cJSON *array, KubeReply *reply);
