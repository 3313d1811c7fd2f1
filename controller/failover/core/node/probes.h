/* The third witness: when to connect to a kubelet's port, and what the answers of healthy nodes say about
 * those of a silent one. verdict.c has a timeline. A node is probed in three cases:
 *
 *     once while it is healthy, to learn that the path works
 *     as a suspect, while its heartbeat is missing, or without an agent its Lease
 *     as a control, beside a suspect, to show that the fault is not at our end */
#pragma once

#include "controller/model/core/effects.h"

#define PORT_TIMEOUT 500

/* Updates the cluster's Visibility. Call it before the nodes are judged. */
void probes_weigh_controls(Cluster *cluster, Millis now);

/* Starts the probes that are due, on a standby too. Returns when the next one is. */
Millis probes_step(Cluster *cluster, Millis now);

void probes_note(Cluster *cluster, const ActionId *id, PortAnswer result, Millis now);

/* Whether the node was healthy and still accepted no probe. */
bool probes_are_filtered(const Node *node);
