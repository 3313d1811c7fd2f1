/* The containers of a pod that have a process now, and how to stop each. */
#pragma once

#include "agent/host/cgroup.h"
#include "common/base/json.h"

typedef struct {
    char id[CONTAINER_ID_SIZE];
    int stop_signal;
    bool sidecar;
    int rank; /* in the order of starting */
} RunningContainer;

typedef struct {
    char *folder; /* NULL if the pod's cgroup cannot be found or read */
    Census census;
    RunningContainer *entries; /* without the sandbox */
    size_t count;
} PodContainers;

/* `containers` is the list of a stop order, or NULL. */
void pod_containers_read(const char *cgroup_root, const char *key, const cJSON *containers,
                         PodContainers *out);
void pod_containers_free(PodContainers *running);
const RunningContainer *pod_containers_find(const PodContainers *running, const char *id);
