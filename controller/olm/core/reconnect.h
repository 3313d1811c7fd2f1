/* OLM's catalog operator holds a connection to each catalog, with no keepalive. If the pod's object goes
 * before its process has closed that, so does its network, and requests hang for a quarter of an hour. A
 * restart of the operator ends that.
 *
 * While a catalog's pod runs on a lost node, the report names each run of the operator that may be connected
 * to it. Once that run has ended, by our hand or any other, there is nothing left to do. */
#pragma once

#include "controller/model/core/cluster.h"

/* Finds an operator that is to be restarted, sets its `has_dead_connection`, and returns the node that it
 * runs on. Returns NULL when there are no more. It goes by the plans of the catalogs' pods. */
Node *reconnect_review(Cluster *cluster, Millis now);

/* Adds the connections that are dead, or would be if their pod went now. */
void reconnect_list(const Cluster *cluster, const Node *node, ReportSpec *spec);

/* Whether the stored report says just that of this pod, so that it may go. */
bool reconnect_is_stored(const Cluster *cluster, const Node *node, const Pod *pod);

/* Whether both describe one run of the operator. */
bool is_same_run(const PodFacts *a, const PodFacts *b);
