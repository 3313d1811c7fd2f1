#include "controller/failover/core/report/stranded.h"

#include "controller/model/core/stalls.h"

Hold stranded_by(const Node *node, const Pod *pod)
{
    bool runs_once = pod->eligibility.protection == PROTECTION_STATEFUL || pod->eligibility.not_opted_in ||
                     pod->facts.marked;
    Hold hold = pod_shown_hold(pod) ? pod_shown_hold(pod) : node->hold;
    return runs_once && node->verdict.loss && !HOLDS[hold].routine && !HOLDS[hold].passes ? hold : HOLD_NONE;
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
        const char *step = HOLDS[hold].next_step
                               ? HOLDS[hold].next_step
                               : "see this hold in the manual's \"Decisions\", or bring the kubelet back";
        if (HOLDS[hold].proof_helps)
            FORMAT(listed->next_step, "%s; or power the machine off, and run `lifeboat fenced %s`", step,
                   node->name);
        else
            COPY(listed->next_step, step);
    }
    if (spec->stranded_count > 1)
        qsort(spec->stranded, spec->stranded_count, sizeof *spec->stranded, by_uid);
}
