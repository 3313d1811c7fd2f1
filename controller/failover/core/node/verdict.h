/* When a node counts as lost. */
#pragma once

#include "controller/model/core/evidence.h"

typedef struct {
    Loss loss;
    /* If the only evidence of the loss is that nothing is heard: when the first message was missed. Otherwise
     * LONG_AGO. */
    Millis silent_since;
    bool healthy;    /* not the same as "not lost": a restarting kubelet is neither */
    bool lease_late; /* so the node needs the fast heartbeat */
    bool has_agent;
    bool agent_current;  /* its last heartbeat is recent */
    bool report_trusted; /* no other node can have written that */
    bool lifeless;       /* it is lost, and no witness has a sign of life from it */
    bool doubted;        /* it has missed a heartbeat, and the last probe failed */
    bool unreachable;    /* probes have failed for long enough, on a path that works */
    bool kubelet_runs;   /* so it would still shut a pod down properly */
    Hold doubt;          /* why it is not lost, although something says so */
} Verdict;

/* For how long every probe must have failed before a node is unreachable. */
Millis probe_patience(const Rules *rules);

Verdict node_verdict(const Evidence *evidence, const Visibility *visibility, const Rules *rules, Millis now);
