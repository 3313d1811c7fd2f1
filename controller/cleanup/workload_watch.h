/* Follows one workload by its name, and its pods by its selector. */
#pragma once

#include "controller/cleanup/core/workload.h"
#include "controller/context.h"

typedef struct WorkloadWatch WorkloadWatch;

WorkloadWatch *workload_watch_new(Controller *controller, const WorkloadRef *ref);
void workload_watch_free(WorkloadWatch *watch);

Presence workload_watch_presence(const WorkloadWatch *watch);
const char *workload_watch_problem(const WorkloadWatch *watch); /* why that is unknown, or NULL */

/* Whether the workload has existed since the last call, however briefly. */
bool workload_watch_take_sighting(WorkloadWatch *watch);

/* Adds the nodes of its pods to the cluster's fast nodes. */
void workload_watch_hasten_nodes(const WorkloadWatch *watch);
