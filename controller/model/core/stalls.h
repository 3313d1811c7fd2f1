/* Safety rule 10, in one place: whatever is due for a node or a pod, and is not done within 10 s, becomes a
 * hold with a reason. It shows in the report and the metrics, and gets an Event. A stall only tells: the work
 * goes on. */
#pragma once

#include "controller/model/core/cluster.h"

/* Call it once the node's hold and its pods' plans are worked out. */
void stalls_review(const Cluster *cluster, Node *node, Millis now);

/* What to show: the hold that Lifeboat chose, or else the stall. */
Hold node_shown_hold(const Node *node);
Hold pod_shown_hold(const Pod *pod);
HoldText node_hold_text(const Cluster *cluster, const Node *node);
HoldText pod_hold_text(const Cluster *cluster, const Node *node, const Pod *pod);
