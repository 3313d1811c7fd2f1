/* The containers of a pod that have a process now. */
#pragma once

#include "agent/host/cgroup.h"
#include "agent/pods/core/container_stops.h"

/* A zeroed one is ready. It remembers where the cgroup is and what each bundle says, so that reading it
 * again touches only the pod's own cgroup. */
typedef struct {
    char *folder; /* NULL if the pod's cgroup cannot be found or read */
    Census census;
    PodProcesses processes; /* its containers leave the sandbox out */
    Map known;              /* by container id */
} PodCgroup;

void pod_cgroup_read(PodCgroup *cgroup, const char *cgroup_root, const char *key);
void pod_cgroup_free(PodCgroup *cgroup);

/* Whether the id is one of the pod's containers, and not its sandbox. */
bool pod_cgroup_has_container(const PodCgroup *cgroup, const char *id);
