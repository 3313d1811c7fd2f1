/* What users are told of a lost node: what broke, and what to do. */
#pragma once

#include "controller/model/core/cluster.h"

/* As users are told it: planned, if the node was meant to go. */
Loss node_told_loss(const Node *node);

/* What broke a node that is lost, from what its agent, its conditions and its fence devices say. */
Diagnosis node_cause(const Cluster *cluster, const Node *node);
const char *node_advice(const Node *node, const Diagnosis *cause);
bool node_is_releasing(const Node *node); /* a volume, with no proof yet */
