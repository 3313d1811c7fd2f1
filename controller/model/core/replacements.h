/* Whether a pod counts as a replacement, and what to say of one that does not yet. */
#pragma once

#include "controller/model/core/cluster.h"

/* Safety rule 5: Ready, on a healthy node, and not itself on its way out. */
bool pod_serves(const Cluster *cluster, const PodFacts *pod);

/* Counts one of the workload's pods, for the preflight of a pod on `node`. */
void preflight_note_pod(Preflight *preflight, const Cluster *cluster, const char *node, const PodFacts *pod);

/* How many of the owner's pods serve, of those that the controller watches. `obstacle` may be NULL. */
int64_t serving_pods(const Cluster *cluster, const char *owner_uid, Obstacle *obstacle);
