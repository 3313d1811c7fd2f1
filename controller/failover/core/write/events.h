/* What a failover says of each of its writes (safety rule 10). */
#pragma once

#include "controller/model/core/effects.h"

void tell_node_written(const Cluster *cluster, Node *node, ActionKind kind);
void tell_node_failure(const Cluster *cluster, Node *node, const char *problem); /* once for each loss */

void tell_pod_written(const Cluster *cluster, const Node *node, const PodWrite *write, const PodRef *pod);
void tell_patch_refused(const Cluster *cluster, const PodRef *pod, PodAction action, const char *problem);
void tell_pod_failure(const Cluster *cluster, const PodRef *pod, PodAction action, const char *problem);
