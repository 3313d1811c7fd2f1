#include "controller/failover/core/pod/stateful.h"

#include "controller/failover/core/pod/proof.h"
#include "controller/failover/core/pod/sharing.h"
#include "controller/failover/core/pod/turn.h"
#include "controller/failover/core/pod/waits.h"
#include "controller/model/core/report_room.h"

const Volume *stateful_volumes(const PlanInput *input, size_t *count)
{
    const Preflight *preflight = input->pod->preflight;
    const TeardownOrder *order = proof_of(input) == PROOF_RELEASED ? teardown_order_of(input) : NULL;
    *count = order ? order->volume_count : preflight->volume_count;
    return order ? order->volumes : preflight->volumes;
}

static bool node_holds_volumes(const PlanInput *input)
{
    size_t count;
    const Volume *volumes = stateful_volumes(input, &count);
    if (input->node->deleted)
        return *input->pod->preflight->attachment;
    JSON_EACH (entry, input->node_facts->volumes_in_use, "")
        if (is_one_of_volumes(entry, volumes, count))
            return true;
    return false;
}

static Plan held(Hold hold, const char *detail, Plan plan)
{
    plan.hold = hold;
    plan.detail = detail;
    return plan;
}

/* Each write rests on a preflight that is at most a moment old, so no pod that was bound to the node
 * meanwhile is missed. */
static Plan go_on_proof(const Cluster *cluster, const PlanInput *input, Proof proof)
{
    const Sharers *sharers = &input->pod->preflight->sharers;
    Plan plan = {.why = PROOFS[proof].text, .preflight = PREFLIGHT_WORKLOAD, .is_cleared = true};
    PodAction action = *sharers->idle.uid ? POD_REMOVE_SHARER : step_after_proof(input->facts);
    if (*sharers->obstacle)
        return (Plan){
            .hold = HOLD_NOT_RELEASABLE, .detail = sharers->obstacle, .preflight = PREFLIGHT_WORKLOAD};
    if (!companions_allow(cluster, input, action))
        return held(HOLD_RELEASING_VOLUMES, GO_TOGETHER, plan);
    plan.action = action == POD_REMOVE && node_holds_volumes(input) ? POD_FREE_VOLUMES : action;
    return plan;
}

/* What would keep it where it is, whatever proof came. NULL if nothing does. */
static const char *why_it_stays(const PlanInput *input, bool by_agent)
{
    const Preflight *preflight = input->pod->preflight;
    if (by_agent ? *preflight->unreleasable : preflight->has_local_data)
        return preflight->unreleasable;
    if (!input->facts->terminating && input->facts->has_finalizers)
        return "it has a finalizer, which would keep it and its volumes in place";
    return *preflight->sharers.obstacle ? preflight->sharers.obstacle : NULL;
}

/* It may be only cut off, and still serve. So it gets its time and waits for its turn, as under a dead
 * kubelet. */
static Plan detach(const Cluster *cluster, const PlanInput *input, Proof proof, Millis now)
{
    Plan plan = {.ask = await_fence(input).ask};
    bool serves_on = !input->node->deleted && now < input->verdict->since + cluster->rules->stateful_after;
    if (serves_on)
        return held(HOLD_AWAITING_KUBELET, NULL, await_fence(input));
    if (!proof)
        return await_fence(input);
    if (!may_go_together(cluster, input, &plan))
        return plan;
    /* The attachment keeps the next pod off, so even an owner that replaces this one at once may hear of it
     * now. */
    if (!take_turn(cluster, input, POD_DELETE_GRACEFULLY, &plan, now) || plan.action) {
        plan.why = PROOFS[proof].text;
        return plan;
    }
    plan = go_on_proof(cluster, input, proof);
    plan.takes_turn = true;
    return plan;
}

static Plan leave_silent_node(const Cluster *cluster, const PlanInput *input, Proof proof, Millis now)
{
    Plan plan = {.preflight = PREFLIGHT_WORKLOAD};
    const char *obstacle = why_it_stays(input, false);
    if (obstacle)
        return held(HOLD_NOT_RELEASABLE, obstacle, plan);
    if (!PROOFS[proof].machine_is_off)
        return input->pod->preflight->detachable ? detach(cluster, input, proof, now) : await_fence(input);
    plan.is_cleared = true;
    return companions_are_cleared(cluster, input) ? go_on_proof(cluster, input, proof)
                                                  : held(HOLD_RELEASING_VOLUMES, GO_TOGETHER, plan);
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

/* An owner that replaces a Terminating pod at once must not hear of it before its volumes are free. */
static PodAction first_write(const PodFacts *pod)
{
    return owner_kind(owner_of(pod))->replaces_terminating ? POD_MARK : POD_DELETE_GRACEFULLY;
}

static const char *why_not_by_agent(const PlanInput *input)
{
    const PodFacts *facts = input->facts;
    const char *obstacle = why_it_stays(input, true);
    if (obstacle || facts->terminating)
        return obstacle;
    if (first_write(facts) == POD_MARK)
        return why_no_mark(input);
    return facts->running ? NULL
                          : "none of its containers runs, so once it is deleted Kubernetes would take its "
                            "volumes away without proof";
}

static Plan begin_teardown(const Cluster *cluster, const PlanInput *input, Millis now)
{
    const TeardownOrder *order = teardown_order_of(input);
    const Preflight *preflight = input->pod->preflight;
    const char *obstacle = why_not_by_agent(input);
    Plan plan = {.preflight = PREFLIGHT_WORKLOAD};
    if (obstacle)
        return held(HOLD_NOT_RELEASABLE, obstacle, plan);
    if (!companion_has_turn(cluster, input) && !has_way_out(input, &plan))
        return plan;
    if (!order && !teardown_orders_have_room(input->node->spec, input->facts, preflight))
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
    if (!may_go_together(cluster, input, &plan) ||
        !take_turn(cluster, input, first_write(input->facts), &plan, now))
        return plan;

    plan.ask = ASK_RELEASE;
    if (input->facts->terminating || input->facts->marked) {
        plan.action = POD_WAIT;
        return held(HOLD_RELEASING_VOLUMES, NULL, plan);
    }
    plan.why = "The agent is to stop it and release its volumes";
    return plan;
}

static Plan await_release(const TeardownStatus *answer)
{
    if (answer && (answer->state == TEARDOWN_FAILED || answer->state == TEARDOWN_BLOCKED))
        return (Plan){.hold = HOLD_RELEASE_FAILED, .detail = answer->message};
    return (Plan){.hold = HOLD_RELEASING_VOLUMES};
}

Plan stateful_plan(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now)
{
    const PodFacts *facts = input->facts;
    const TeardownOrder *order = teardown_order_of(input);
    Proof proof = proof_of(input);
    bool by_agent = !proof && !input->verdict->may_be_dead;
    Plan plan = by_agent ? why_no_proof(input) : (Plan){0};
    if (facts->marked && !facts->terminating && why_unmark(input))
        return (Plan){POD_GIVE_BACK, why_unmark(input)};
    if (!cause || plan.hold)
        return cause ? plan : (Plan){0};
    if (by_agent && order && order->release && (facts->terminating || facts->marked))
        return await_release(teardown_answer_of(input));
    if (!workload_is_known(input, &plan))
        return plan;
    if (proof == PROOF_RELEASED)
        return go_on_proof(cluster, input, proof);
    return by_agent ? begin_teardown(cluster, input, now) : leave_silent_node(cluster, input, proof, now);
}
