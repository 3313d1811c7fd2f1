/* Follows each deleted pod until its replacement is Ready, and says so when that does not happen. */
#pragma once

#include "controller/failover/core/cluster.h"

/* Whether the owner recreates this pod at once. OLM starts an update pod only at its next poll. */
bool move_is_expected(const Pod *pod);

/* Pods of that owner that were first seen from `since` on count as replacements. */
void move_begin(Cluster *cluster, const PodRef *pod, const OwnerRef *owner, Millis since, Millis now);
void moves_step(Cluster *cluster, Millis now);
