#include "controller/failover/core/pod/stateful.h"

#include "controller/failover/core/pod/proof.h"
#include "controller/model/core/report_room.h"

const Volume *stateful_volumes(const PlanInput *input, size_t *count)
{
    const Preflight *preflight = input->pod->preflight;
    const TeardownOrder *order = proof_of(input) == PROOF_DECLARED ? NULL : teardown_order_of(input);
    *count = order ? order->volume_count : preflight->volume_count;
    return order ? order->volumes : preflight->volumes;
}

static PodAction remove_for_good(const PlanInput *input)
{
    size_t count;
    const Volume *volumes = stateful_volumes(input, &count);
    JSON_EACH (entry, input->node_facts->volumes_in_use, "")
        if (is_one_of_volumes(entry, volumes, count))
            return POD_FREE_VOLUMES;
    return POD_REMOVE;
}

static Plan held(Hold hold, const char *detail, Plan plan)
{
    plan.hold = hold;
    plan.detail = detail;
    return plan;
}

/* Safety rule 5. Returns false if `plan` must wait for a preflight, or is held by it. A pod that is deleted
 * already needs no room, because it will not stay anyway. */
static bool preflight_allows(const PlanInput *input, bool fenced, Plan *plan)
{
    const Preflight *preflight = input->pod->preflight;
    bool deleted = input->facts->terminating;
    *plan = (Plan){.preflight = deleted ? PREFLIGHT_WORKLOAD : PREFLIGHT_ROOM};
    if (!preflight || preflight->depth < plan->preflight)
        return false;
    if (preflight->failed)
        *plan = held(HOLD_CHECK_FAILED, preflight->problem, *plan);
    else if (fenced ? preflight->has_local_data : *preflight->unreleasable)
        *plan = held(HOLD_NOT_RELEASABLE, preflight->unreleasable, *plan);
    else if (!deleted && input->facts->has_finalizers)
        *plan = held(HOLD_NOT_RELEASABLE, "it has a finalizer, which would keep it and its volumes in place",
                     *plan);
    else if (!deleted && !fenced && (!input->facts->running || input->facts->finished))
        *plan = held(HOLD_NOT_RELEASABLE,
                     "none of its containers runs, so once it is deleted Kubernetes would take its volumes "
                     "away without proof",
                     *plan);
    else if (!deleted && !preflight->has_room)
        *plan = held(HOLD_NOWHERE_TO_GO, preflight->problem, *plan);
    return !plan->hold;
}

/* Gracefully first, so that a machine which boots meanwhile does not start the pod again. */
static Plan leave_fenced_node(const PlanInput *input)
{
    Plan plan;
    if (!preflight_allows(input, true, &plan))
        return plan;
    plan.action = input->facts->terminating ? remove_for_good(input) : POD_DELETE_GRACEFULLY;
    plan.why = proof_text(PROOF_DECLARED);
    return plan;
}

static Plan why_no_proof(const PlanInput *input)
{
    const Heartbeat *heartbeat = &input->evidence->heartbeat;
    if (!input->verdict->agent_current)
        return (Plan){.hold = HOLD_NO_PROOF};
    if (!LOSSES[input->verdict->loss].agent_stands_in)
        return (Plan){.hold = HOLD_KUBELET_ALIVE,
                      .detail = heartbeat->shutting_down
                                    ? "the node is shutting down, which is left to its kubelet"
                                    : NULL};
    if (!input->verdict->report_trusted)
        return (Plan){.hold = HOLD_NO_ADMISSION_POLICY};
    if (!heartbeat->can_release)
        return (Plan){.hold = HOLD_NOT_RELEASABLE,
                      .detail = "its agent cannot release volumes; `lifeboat doctor` on the node says why"};
    return (Plan){0};
}

static Plan begin_teardown(const Cluster *cluster, const PlanInput *input, Millis now)
{
    const TeardownOrder *order = teardown_order_of(input);
    const Preflight *preflight = input->pod->preflight;
    Plan plan;
    if (!preflight_allows(input, false, &plan))
        return plan;
    if (!order && !teardown_orders_have_room(&input->node->spec, input->facts, preflight))
        return held(HOLD_NOT_RELEASABLE, "the node's report has no room for another order", plan);

    plan.ask = ASK_CHECK;
    const TeardownStatus *answer = teardown_answer_of(input);
    if (answer && !teardown_order_has_volumes(order, preflight->volumes, preflight->volume_count))
        answer = NULL;
    if (answer && answer->state == TEARDOWN_BLOCKED)
        return held(HOLD_NOT_RELEASABLE, answer->message, plan);
    if (now < input->evidence->state_since + cluster->rules->stateful_after)
        return held(HOLD_AWAITING_KUBELET, NULL, plan);
    if (!answer || answer->state != TEARDOWN_RELEASABLE)
        return held(HOLD_RELEASING_VOLUMES, "the agent has yet to say that it could release its volumes",
                    plan);

    plan.ask = ASK_RELEASE;
    if (input->facts->terminating)
        return held(HOLD_RELEASING_VOLUMES, NULL, plan);
    plan.action = POD_DELETE_GRACEFULLY;
    plan.why = "The agent is to stop it and release its volumes";
    plan.destination = GOES_ONLY_TO_HEALTHY_NODE;
    return plan;
}

static Plan await_release(const TeardownStatus *answer)
{
    if (answer && (answer->state == TEARDOWN_FAILED || answer->state == TEARDOWN_BLOCKED))
        return (Plan){.hold = HOLD_RELEASE_FAILED, .detail = answer->message};
    return (Plan){.hold = HOLD_RELEASING_VOLUMES};
}

Plan stateful_plan(const Cluster *cluster, const PlanInput *input, Millis now)
{
    const TeardownOrder *order = teardown_order_of(input);
    Proof proof = proof_of(input);
    if (proof == PROOF_DECLARED)
        return leave_fenced_node(input);
    if (proof)
        return (Plan){remove_for_good(input), proof_text(proof)};
    Plan refusal = why_no_proof(input);
    if (refusal.hold)
        return refusal;
    return order && order->release && input->facts->terminating ? await_release(teardown_answer_of(input))
                                                                : begin_teardown(cluster, input, now);
}
