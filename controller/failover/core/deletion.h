/* When a protected pod may be deleted. */
#pragma once

#include "controller/failover/core/cluster.h"

/* `facts` are the pod's own or those of a fresh read. `lost` is whether its node is lost. */
Cause deletion_cause(const Cluster *cluster, const Pod *pod, const PodFacts *facts, Protection protection,
                     bool lost, Millis now);

/* What stands in the way of deleting a pod, or of releasing it. */
Hold deletion_hold(const Cluster *cluster, const Node *node, Pod *pod, bool needs_destination, Millis now);

/* Counts an attempt against the rate limit. */
void deletion_begins(Cluster *cluster, Millis now);

/* Remembers a deletion, to slow down an owner whose pods keep coming back to it. */
void deletion_succeeded(Cluster *cluster, const Deletion *deletion, Millis started_at);
void deletion_forget_old(Cluster *cluster, Millis now);
