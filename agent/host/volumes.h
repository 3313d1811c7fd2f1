/* The steps of a teardown that the agent takes by itself, as core/teardown_task.h lists them. They block, and
 * move the calling thread into other mount namespaces. */
#pragma once

#include "agent/core/mounts.h"

typedef struct {
    char pod_uid[UID_SIZE];
    char folder[NAME_SIZE];      /* the kubelet's, as it names it to drivers */
    char real_folder[NAME_SIZE]; /* without symlinks; the inspection finds it */
    int kubelet_pid;             /* or 0 */
    PodVolume volumes[MAX_POD_VOLUMES];
    size_t count;
} PodVolumes;

void pod_volumes_init(PodVolumes *pod, const TeardownOrder *order);

/* It learns the identity of each volume that is mounted, and keeps what was known of the others. It adds to
 * the array `registry` the paths of the sockets at which drivers register. */
int volumes_inspect(PodVolumes *pod, cJSON *registry, Error *error);
int volumes_unbind(const PodVolumes *pod, Error *error);
int volumes_prove(const PodVolumes *pod, Error *error);
