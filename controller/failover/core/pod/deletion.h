/* When a protected pod may be deleted. */
#pragma once

#include "controller/model/core/cluster.h"

/* Whether it is still Terminating well past its grace period. */
bool pod_is_stuck(const Cluster *cluster, const Pod *pod, const PodFacts *facts, Millis now);

/* `facts` are the pod's own or those of a fresh read. `lost` is whether its node is lost. */
DeleteReason deletion_cause(const Cluster *cluster, const Pod *pod, const PodFacts *facts,
                            Protection protection, bool lost, Millis now);

/* What stands in the way of deleting a pod, or of releasing it. */
Hold deletion_hold(const Cluster *cluster, const Node *node, Pod *pod, bool needs_destination, Millis now);

/* The namespaces that want to delete share the rate limit evenly. A turn counts one attempt against it,
 * unless that would exceed it. */
void deletion_is_wanted(Cluster *cluster, const char *namespace, Millis now);
bool deletion_take_turn(Cluster *cluster, const char *namespace, Millis now);

/* One that the API refuses to change must not keep the others waiting. No catalog pod is recreated without
 * the catalog operator. Namespaces take turns (safety rule 11), and in each the catalogs go first. Then the
 * names decide, so that `lifeboat plan` can tell. */
bool deletion_goes_before(const Cluster *cluster, const Pod *a, const Pod *b);

/* Remembers a deletion, to slow down an owner whose pods keep coming back to it. */
void deletion_succeeded(Cluster *cluster, const PodWrite *deletion, Millis started_at);
void deletion_forget_old(Cluster *cluster, Millis now);
