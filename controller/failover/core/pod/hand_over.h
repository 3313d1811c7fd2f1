/* A handed-over pod serves on while its owner starts another. It is deleted once that is available, and given
 * back if its kubelet returns first. The first write only stores the marks, and for a parent the references:
 *
 *     by parent     nothing more
 *     by label      take the label off; put it back once OLM has created a pod, or has had its time
 *     by deletion   delete it with a long grace period */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

/* `parent` is from its preflight, or from its hand-over. */
HandOverWay handover_way(const PodFacts *pod, const OwnerRef *parent);

/* What to store on a pod whose plan is POD_HAND_OVER. */
HandOver handover_for(const Cluster *cluster, const Pod *pod, const PodFacts *facts);

Plan handover_plan(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now);

/* Whether a catalog's pod is to get its label back now, in whatever phase. */
bool relabel_is_due(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now);

/* A catalog's new connections fail while its label is off, unless its Service has dropped it anyway. */
Destination unlabel_destination(const PodFacts *pod);

Plan linger_plan(const PlanInput *input);
