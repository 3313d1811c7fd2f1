/* When a node counts as lost. */
#pragma once

#include "controller/failover/core/evidence.h"

typedef struct {
    Loss loss;
    /* For a loss that is drawn from silence: when we first missed a message. Otherwise LONG_AGO. */
    Millis silent_since;
    bool healthy;    /* not the same as "not lost": a restarting kubelet is neither */
    bool lease_late; /* so the agent should beat fast */
    bool has_agent;
} Verdict;

Verdict node_verdict(const Evidence *evidence, const Visibility *visibility, const Rules *rules, Millis now);
