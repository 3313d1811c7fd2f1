/* Follows the workloads that a policy means, and their pods. */
#pragma once

#include "controller/cleanup/core/policy.h"
#include "controller/context.h"

typedef struct WorkloadWatch WorkloadWatch;

/* The policy must outlive it. */
WorkloadWatch *workload_watch_new(Controller *controller, Policy *policy);
void workload_watch_free(WorkloadWatch *watch);

/* Picks the workloads to follow, and keeps the policy's `identity` and `remark` up to date. */
Presence workload_watch_look(WorkloadWatch *watch);
const char *workload_watch_problem(const WorkloadWatch *watch); /* why the presence is unknown, or NULL */

/* Whether the workload has existed since the last call, however briefly. */
bool workload_watch_take_sighting(WorkloadWatch *watch);

/* Adds the nodes of its pods to the cluster's fast nodes. */
void workload_watch_hasten_nodes(const WorkloadWatch *watch);
