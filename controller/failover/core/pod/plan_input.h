/* What a pod's plan is drawn from: the last step's picture, or that of a fresh read. */
#pragma once

#include "controller/model/core/cluster.h"

typedef struct {
    const Node *node;
    const NodeFacts *node_facts;
    const Evidence *evidence;
    const Verdict *verdict;
    Pod *pod;
    const PodFacts *facts;
    StopState stop;                 /* the agent's answers */
    const TeardownStatus *teardown; /* or NULL */
    Protection protection;
    bool paused, braked, back;
} PlanInput;

/* Nothing would start such a pod again, so no pause holds the rest of its move. */
static inline bool is_stopped_first(const Node *node, const PodFacts *pod)
{
    return pod->marked && report_spec_order(&node->spec, pod->ref.uid);
}
