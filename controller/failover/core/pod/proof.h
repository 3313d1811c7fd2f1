/* What shows that a pod's processes have ended (safety rules 6 and 12). It only reads what is stored. */
#pragma once

#include "controller/failover/core/pod/plan_input.h"

typedef enum {
    PROOF_NONE,
    PROOF_DECLARED,
    PROOF_RELEASED,
    PROOF_FINISHED,
    PROOF_STOPPED,
    PROOF_NEVER_RAN,
    PROOF_COUNT,
} Proof;

/* The first that holds. */
Proof proof_of(const PlanInput *input);

/* A sentence for an Event. */
const char *proof_text(Proof proof);

/* NULL unless a stateful pod has one for the boot that the agent is in. */
const TeardownOrder *teardown_order_of(const PlanInput *input);

/* NULL unless the agent has answered that very order. */
const TeardownStatus *teardown_answer_of(const PlanInput *input);
