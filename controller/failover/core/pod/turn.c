#include "controller/failover/core/pod/turn.h"

#include "controller/failover/core/pod/moves.h"
#include "controller/preflight/core/schedule.h"

static bool is_on_its_way(const Node *node, const Pod *pod)
{
    const char *uid = pod->facts.ref.uid;
    return pod->facts.marked || pod->deleted_gracefully || pod->done == POD_FINISH ||
           (pod->facts.terminating && (pod->turn_since != NEVER || report_spec_order(node->spec, uid) ||
                                       report_spec_releases(node->spec, uid)));
}

bool has_turn(const Node *node, const Pod *pod)
{
    return pod->turn_since != NEVER || is_on_its_way(node, pod);
}

/* Waiting would help nobody: it is on its way, or down already, or nothing would replace it. */
static bool waits_for_nothing(const PlanInput *input)
{
    const Preflight *preflight = input->pod->preflight;
    bool rebooted = input->verdict->agent_current && rebooted_without_kubelet(input->evidence);
    return is_on_its_way(input->node, input->pod) || rebooted ||
           (input->facts->terminating && preflight && !preflight->failed &&
            (!preflight->is_wanted || input->facts->finished));
}

static bool held(Plan *plan, Hold hold, const char *detail)
{
    plan->hold = hold;
    plan->detail = detail;
    return false;
}

bool has_way_out(const PlanInput *input, Plan *plan)
{
    const Preflight *preflight = input->pod->preflight;
    plan->preflight = waits_for_nothing(input) ? PREFLIGHT_WORKLOAD : PREFLIGHT_ROOM;
    if (!preflight || preflight->depth < plan->preflight)
        return false;
    if (preflight->failed)
        return held(plan, HOLD_CHECK_FAILED, preflight->problem);
    if (waits_for_nothing(input))
        return true;
    if (preflight->job_risk && !input->facts->terminating)
        return held(plan, HOLD_JOB_WOULD_FAIL, preflight->job_risk);
    if (input->facts->has_finalizers && !input->facts->terminating &&
        !owner_kind(owner_of(input->facts))->replaces_terminating)
        return held(plan, HOLD_FINALIZER,
                    "it has a finalizer, and its owner would not replace it until that has gone, so it is "
                    "left running");
    /* A sibling that is on the move may be all that stands in the way. */
    return preflight->has_room || preflight->sibling.hold ||
           held(plan, HOLD_NOWHERE_TO_GO, preflight->problem);
}

static bool sibling_goes_first(const Cluster *cluster, const PlanInput *input)
{
    const char *owner_uid = owner_of(input->facts)->uid;
    EACH_POD_OF_OWNER (other, cluster, owner_uid) {
        const Node *node = other == input->pod ? NULL : map_get(&cluster->nodes, other->facts.node);
        if (node && node->episode.since != NEVER && has_turn(node, other))
            return true;
    }
    return move_is_open(cluster, owner_uid, input->pod);
}

static bool budget_holds(const PlanInput *input)
{
    return *input->pod->preflight->budget && input->facts->ready && !input->facts->terminating;
}

bool can_be_spared(const Cluster *cluster, const PlanInput *input, Plan *plan)
{
    const Preflight *preflight = input->pod->preflight;
    bool has_way = has_way_out(input, plan);
    if ((!has_way && plan->hold != HOLD_NOWHERE_TO_GO) || waits_for_nothing(input))
        return has_way;
    /* One that does not run, or whose machine is going down, is no loss to its workload. A Job counts each.
     */
    bool is_missed = input->facts->started || owner_kind(owner_of(input->facts))->counts_failures;
    if (is_missed && !LOSSES[input->verdict->loss].shuts_down) {
        if (sibling_goes_first(cluster, input))
            return held(plan, HOLD_AWAITING_REPLACEMENT,
                        "the pods of a workload go one at a time, and another is on the move");
        if (preflight->sibling.hold)
            return held(plan, preflight->sibling.hold, preflight->sibling.text);
        if (preflight->has_room && budget_holds(input))
            return held(plan, HOLD_BUDGET, preflight->budget);
    }
    return preflight->has_room || held(plan, HOLD_NOWHERE_TO_GO, preflight->problem);
}

bool take_turn(const Cluster *cluster, const PlanInput *input, PodAction action, Plan *plan, Millis now)
{
    bool for_room = plan->preflight == PREFLIGHT_ROOM;
    /* No write follows for a deleted pod, and so no later check that the room is still there. */
    if (input->facts->terminating && for_room && !room_is_current(cluster, input->pod->preflight, now))
        return false;
    plan->takes_turn = true;
    if (input->facts->terminating)
        return true;
    plan->action = action;
    plan->evicts = for_room && action == POD_DELETE_GRACEFULLY && input->facts->ready &&
                   !LOSSES[input->verdict->loss].shuts_down;
    plan->destination = for_room ? GOES_ONLY_TO_HEALTHY_NODE : GOES_ANYWHERE;
    return true;
}

/* A machine that is only cut off still serves, so it is switched off only for a pod that could then run
 * elsewhere. */
Plan await_fence(const PlanInput *input)
{
    Plan checked = {0};
    bool could_go = has_way_out(input, &checked) &&
                    (waits_for_nothing(input) || (input->pod->preflight->has_room && !budget_holds(input)));
    const FenceNotes *fencing = input->node->fencing;
    return (Plan){.hold = fencing && fencing->routine ? HOLD_FENCING : HOLD_NO_PROOF,
                  .detail = fencing ? fencing->why : NULL,
                  .preflight = checked.preflight,
                  .ask = could_go ? ASK_FENCE : ASK_POWER_STATE};
}
