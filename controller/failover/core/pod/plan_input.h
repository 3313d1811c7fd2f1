/* What a pod's plan is drawn from: the last step's picture, or that of a fresh read. */
#pragma once

#include "controller/model/core/effects.h"

typedef struct {
    const Node *node;
    const NodeFacts *node_facts;
    const Evidence *evidence;
    const Verdict *verdict;
    Pod *pod;
    const PodFacts *facts;
    StopState stop;                 /* the agent's answers */
    const TeardownStatus *teardown; /* or NULL */
    const Fresh *fresh;             /* or NULL */
    Protection protection;
    bool paused, braked, back;
} PlanInput;

/* Nothing would start such a pod again, so no pause holds the rest of its move. */
static inline bool is_stopped_first(const Node *node, const PodFacts *pod)
{
    return pod->marked &&
           (report_spec_order(node->spec, pod->ref.uid) || report_spec_releases(node->spec, pod->ref.uid));
}

/* Safety rule 6. */
static inline bool needs_proof(const PlanInput *input)
{
    return input->protection == PROTECTION_STATEFUL || owner_needs_proof(owner_kind(owner_of(input->facts)));
}
