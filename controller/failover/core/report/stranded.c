#include "controller/failover/core/report/stranded.h"

#include "controller/model/core/stalls.h"

Hold stranded_by(const Node *node, const Pod *pod)
{
    bool stateful = pod->eligibility.protection == PROTECTION_STATEFUL || pod->eligibility.not_opted_in;
    Hold hold = pod_shown_hold(pod) ? pod_shown_hold(pod) : node->hold;
    bool passing = hold_is_routine(hold) || hold == HOLD_RATE_LIMIT || hold == HOLD_BACKOFF;
    return stateful && node->verdict.loss && !passing ? hold : HOLD_NONE;
}

static const char *next_step(Hold hold)
{
    switch (hold) {
    case HOLD_NO_PROOF:
        return "bring the node back";
    case HOLD_RELEASE_FAILED:
        return "remove the cause, and the agent goes on; or power the machine off, and run `lifeboat fenced "
               "NODE`";
    case HOLD_NOT_RELEASABLE:
        return "remove the cause, or bring the kubelet back";
    case HOLD_NO_ADMISSION_POLICY:
        return "apply the admission policy";
    case HOLD_KUBELET_ALIVE:
        return "mend the node, and drain it if need be";
    case HOLD_NOT_OPTED_IN:
        return "label the pod lifeboat.dev/failover=stateful, or bring the kubelet back";
    case HOLD_NOWHERE_TO_GO:
        return "make room on a node that can reach its volumes, or bring the kubelet back";
    case HOLD_PAUSED:
        return "end the pause, or bring the kubelet back";
    default:
        return "see this hold in the manual's \"Decisions\", or bring the kubelet back";
    }
}

static bool fence_would_help(Hold hold)
{
    return hold == HOLD_NO_PROOF || hold == HOLD_RELEASE_FAILED || hold == HOLD_NO_ADMISSION_POLICY ||
           hold == HOLD_KUBELET_ALIVE;
}

static int by_uid(const void *a, const void *b)
{
    return strcmp(((const StrandedPod *)a)->ref.uid, ((const StrandedPod *)b)->ref.uid);
}

void stranded_list(const Cluster *cluster, const Node *node, ReportSpec *spec)
{
    EACH_POD (pod, node) {
        Hold hold = stranded_by(node, pod);
        if (!hold || spec->stranded_count == MAX_SPEC_PODS)
            continue;
        StrandedPod *listed = APPEND(spec->stranded, spec->stranded_count);
        listed->ref = pod->facts.ref;
        listed->hold =
            pod_shown_hold(pod) ? pod_hold_text(cluster, node, pod) : hold_text_at(cluster, node, hold, NULL);
        if (fence_would_help(hold))
            FORMAT(listed->next_step, "%s; or power the machine off, and run `lifeboat fenced %s`",
                   next_step(hold), node->name);
        else
            COPY(listed->next_step, next_step(hold));
    }
    if (spec->stranded_count > 1)
        qsort(spec->stranded, spec->stranded_count, sizeof *spec->stranded, by_uid);
}
