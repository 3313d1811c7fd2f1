#include "controller/failover/core/report/stranded.h"

#include "common/base/buf.h"
#include "controller/model/core/cause.h"
#include "controller/model/core/stalls.h"

Hold stranded_by(const Node *node, const Pod *pod)
{
    bool runs_once = pod->eligibility.protection == PROTECTION_STATEFUL || pod->eligibility.not_opted_in ||
                     pod->facts.marked ||
                     (pod->eligibility.protection && owner_needs_proof(owner_kind(owner_of(&pod->facts))));
    Hold hold = pod_shown_hold(pod) ? pod_shown_hold(pod) : node->hold;
    return runs_once && node->verdict.loss && !HOLDS[hold].routine && !HOLDS[hold].passes ? hold : HOLD_NONE;
}

static int by_uid(const void *a, const void *b)
{
    return strcmp(((const StrandedPod *)a)->ref.uid, ((const StrandedPod *)b)->ref.uid);
}

/* A kubelet believes a driver that fails or lies, so it must not be started while any release is half done.
 */
static void write_next_step(const Node *node, Hold hold, StrandedPod *listed)
{
    const HoldRow *row = &HOLDS[hold];
    autobuf Buf text = {0};
    buf_printf(&text, "%s", row->next_step ? row->next_step : "see this hold in the manual");
    if ((row->kubelet_helps || !row->next_step) && !node_is_releasing(node))
        buf_printf(&text, ", or bring the kubelet back");
    if (row->proof_helps && node->exists)
        buf_printf(&text, "; or power the machine off, and run `lifeboat fenced %s`", node->name);
    COPY(listed->next_step, buf_text(&text));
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
        write_next_step(node, hold, listed);
    }
    if (spec->stranded_count > 1)
        qsort(spec->stranded, spec->stranded_count, sizeof *spec->stranded, by_uid);
}
