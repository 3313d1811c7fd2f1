/* What the agent needs to know to stop a pod, even one that has left the API. */
#pragma once

#include "common/api/codec.h"
#include "common/api/pod.h"

typedef struct {
    PodRef ref;
    OwnerRef owner; /* the uid is "" if no replacement is expected */
    Millis grace;
    char ip[ADDRESS_SIZE]; /* for an httpGet hook */
    PodContainer *containers;
    size_t container_count;
} StopOrder;

extern const Field STOP_ORDER_FIELDS[], POD_REF_FIELDS[], OWNER_FIELDS[];

StopOrder stop_order_copy(const StopOrder *order);
bool stop_order_is_valid(const StopOrder *order); /* its names are fit for a path */
void stop_order_free(StopOrder *order);
