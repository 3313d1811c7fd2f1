/* What a preflight has found out about one pod. The controller watches neither workloads nor most pods, so it
 * reads them when a failover needs them: schedule.c says when, and controller/preflight/ does it. */
#pragma once

#include "common/api/holds.h"
#include "common/api/teardown.h"

typedef enum {
    PREFLIGHT_NONE,
    PREFLIGHT_WORKLOAD, /* its owner, that one's parent, and the owner's pods; a stateful pod's volumes too */
    PREFLIGHT_ADMISSION, /* those too, and whether the API server would take a new pod, as `has_room` */
    PREFLIGHT_ROOM,      /* and whether a new pod could run if this one were gone */
} PreflightDepth;

/* The most telling reason why a workload is short of Ready pods. */
typedef struct {
    Hold hold;              /* HOLD_NONE if there is no pod or message to tell of */
    bool old_pod_may_block; /* by quota, anti-affinity or topology spread */
    char text[DETAIL_SIZE];
} Obstacle;

typedef struct {
    PreflightDepth depth;
    Millis began_at, ended_at;
    bool failed;

    OwnerRef parent;     /* that it can be handed over to; the uid is "" if there is none */
    bool recreate;       /* that one's strategy */
    int64_t desired;     /* the owner's replicas; 0 if it is gone */
    int64_t ready;       /* of the owner's pods, those that serve on healthy nodes */
    int64_t available;   /* of those, the ones that have been Ready for minReadySeconds */
    int64_t unsettled;   /* of its pods on other nodes, those that do not serve just now, but may again */
    int64_t handed_over; /* of its pods that are not deleted */
    int64_t most_needed; /* the highest ready_needed among its handed-over pods */
    Obstacle obstacle;

    bool pinned; /* its template names a node that is not healthy */
    bool has_room;
    char room_on[NAME_SIZE];   /* the node on which a search found it, or "" */
    char problem[DETAIL_SIZE]; /* why it failed, or why there is no room */

    Volume *volumes; /* those of CSI drivers */
    size_t volume_count;
    char unreleasable[DETAIL_SIZE]; /* why no agent could make it safe to move, or "" */
    bool has_local_data;            /* so that not even a fence does */
} Preflight;

Preflight *preflight_copy(const Preflight *preflight);
void preflight_free(Preflight *preflight);
