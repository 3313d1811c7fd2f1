/* OLM's catalog operator keeps its connection to a polled catalog when that catalog's pod is replaced. If the
 * old pod's node is silent, nothing closes the connection, and requests hang on it for a quarter of an hour.
 * A restart of the operator ends that.
 *
 * The report names the very run of the operator that was connected. Once that run has ended, by our hand or
 * any other, there is nothing left to do, so no leader restarts it twice. */
#pragma once

#include "controller/model/core/cluster.h"

/* Finds an operator that is to be restarted, sets its `has_dead_connection`, and returns the node that it
 * runs on. Returns NULL when there are no more. It goes by the plans of the catalogs' pods. */
Node *reconnect_review(Cluster *cluster);

/* Adds the dead connections to a spec that has its stop orders already. */
void reconnect_list(const Cluster *cluster, const Node *node, ReportSpec *spec);

/* Whether both describe one run of the operator. */
bool is_same_run(const PodFacts *a, const PodFacts *b);
