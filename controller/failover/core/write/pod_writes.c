#include "controller/failover/core/write/pod_writes.h"

#include "controller/failover/core/pod/final_status.h"
#include "controller/failover/core/pod/hand_over.h"
#include "controller/failover/core/pod/stateful.h"
#include "controller/model/core/replacements.h"

/* NULL unless the action is a patch of the pod. */
static cJSON *patch_for(const Cluster *cluster, const PlanInput *input, PodAction action)
{
    const PodFacts *facts = input->facts;
    if (action == POD_HAND_OVER) {
        HandOver handover = handover_for(cluster, input->pod, facts);
        input->pod->ready_needed = handover.ready_needed;
        return handover_patch(&handover, facts->version);
    }
    if (action == POD_UNLABEL || action == POD_RELABEL)
        return catalog_label_patch(facts->ref.uid, facts->version,
                                   action == POD_RELABEL ? pod_catalog(facts)->name : NULL);
    if (action == POD_GIVE_BACK)
        return give_back_patch(facts->ref.uid, facts->version, facts->handover, pod_controller(facts));
    if (action == POD_DISRUPT)
        return disruption_patch(input->fresh);
    if (action == POD_FINISH)
        return final_status_patch(input->fresh);
    return action == POD_MARK ? stop_mark_patch(facts->ref.uid, facts->version) : NULL;
}

/* A grace period of 0 would remove the object at once. A pod that is deleted already has had its time. */
static Millis grace_for(const PodFacts *pod, PodAction action)
{
    if (action == POD_LINGER)
        return LINGERING_GRACE;
    return pod->grace < SECONDS(1) || pod->terminating ? SECONDS(1) : 0;
}

Action pod_write_for(const Cluster *cluster, const PlanInput *input, const Plan *plan, cJSON **patch)
{
    PodAction action = plan->action;
    Action write = {.node = input->node_facts, .pod = input->facts, .evicts = plan->evicts};
    write.patch = *patch = patch_for(cluster, input, action);
    if (action == POD_DELETE_SPARE)
        write.pod = &unwanted_spare(cluster, input->facts)->facts;
    if (action == POD_FREE_VOLUMES)
        write.volumes = stateful_volumes(input, &write.volume_count);
    if (action == POD_FREE_VOLUMES && input->node->deleted)
        write.attachment = input->pod->preflight->attachment;
    if (action == POD_REMOVE_SHARER)
        write.sharers = &input->pod->preflight->sharers;
    write.id.kind = json_at(write.patch, "status")          ? ACTION_PATCH_POD_STATUS
                    : write.patch                           ? ACTION_PATCH_POD
                    : action == POD_FREE_VOLUMES            ? ACTION_FREE_VOLUMES
                    : action == POD_REMOVE || write.sharers ? ACTION_DELETE_POD
                                                            : ACTION_DELETE_GRACEFULLY;
    if (write.id.kind == ACTION_DELETE_GRACEFULLY)
        write.grace = grace_for(write.pod, action);
    return write;
}
