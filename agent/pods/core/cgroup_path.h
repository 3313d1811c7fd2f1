/* The pod and container that a cgroup path belongs to, under either cgroup driver and any runtime. */
#pragma once

#include "common/api/pod.h"

typedef struct {
    char pod[UID_SIZE];                /* the UID, or a static pod's config hash */
    char container[CONTAINER_ID_SIZE]; /* "" for the pod's own cgroup */
    bool monitor;                      /* CRI-O's conmon, which is in the pod's cgroup but in no container */
    bool stray;                        /* the runtime keeps this container outside the pod's cgroup */
} CgroupPlace;

/* False if the path is in no pod. The outermost pod counts, so a container cannot pose as another. */
bool place_of_cgroup(const char *path, CgroupPlace *out);
