#include "controller/failover/core/pod/stop.h"

#include "controller/failover/core/pod/begin.h"
#include "controller/failover/core/pod/deletion.h"
#include "controller/failover/core/pod/phase.h"
#include "controller/failover/core/pod/turn.h"
#include "controller/failover/core/pod/waits.h"
#include "controller/model/core/replacements.h"
#include "controller/model/core/report_room.h"
#include "controller/olm/core/catalog.h"

/* Each node's proxy takes a moment to learn that the new pod serves and the old one does not. */
#define SERVICES_FOLLOW_WITHIN SECONDS(3)

static bool is_ordered(const PlanInput *input)
{
    return report_spec_order(input->node->spec, input->facts->ref.uid);
}

/* OLM makes no other pod for as long as this one exists. */
static bool blocks_olm(const Cluster *cluster, const PlanInput *input)
{
    return is_of_catalog(input->protection) &&
           (input->protection != PROTECTION_CATALOG || !catalog_spare(cluster, input->facts));
}

/* An agent that fails at its order still counts, unless it cannot find the pod or OLM cannot wait. */
static Stopper stopper_of(const Cluster *cluster, const PlanInput *input, Millis now)
{
    Millis deadline =
        input->pod->ordered_since + pod_grace(input->facts) + 2 * cluster->rules->terminating_timeout;
    if (input->verdict->stopper != STOPPER_AGENT || !is_ordered(input))
        return input->verdict->stopper;
    return input->stop == STOP_NOT_FOUND || (now >= deadline && blocks_olm(cluster, input)) ? STOPPER_NOBODY
                                                                                            : STOPPER_AGENT;
}

static Plan await_agent(const PlanInput *input, Millis now)
{
    bool heeded = input->stop >= STOP_STOPPING || input->stop == STOP_STOOD_DOWN;
    bool unheeded = !heeded && now >= input->pod->ordered_since + DUE_WITHIN;
    return (Plan){.hold = input->stop == STOP_NOT_EMPTY || unheeded ? HOLD_STOP_FAILED
                                                                    : PHASES[PHASE_TERMINATING].hold};
}

static bool needs_replacement(const Cluster *cluster, const PlanInput *input, Stopper stopper)
{
    bool runs_once = pod_order(input) != ORDER_REPLACE_FIRST;
    if (!input->facts->started || needs_proof(input))
        return false;
    if (stopper == STOPPER_NOBODY && input->braked)
        return true;
    if (runs_once)
        return stopper == STOPPER_NOBODY && input->verdict->may_be_dead;
    return cluster->rules->make_before_break && !blocks_olm(cluster, input);
}

/* An owner that wants no pods may have been rolled, and the new version's pods are not counted. */
static bool others_may_serve(const Preflight *preflight)
{
    return preflight->ready || (!preflight->desired && *preflight->parent.uid);
}

/* Returns true, with the plan to follow meanwhile, while clients may still depend on the pod. */
static bool serves_on(const Cluster *cluster, const PlanInput *input, Stopper stopper, Plan *meanwhile,
                      Millis now)
{
    const PodFacts *facts = input->facts;
    Millis since = input->pod->terminating_since;
    if (needs_replacement(cluster, input, stopper)) {
        *meanwhile = await_replacement(input, now);
        /* Its owner tries again at once only if it sees one of its own pods go. */
        if (meanwhile->hold && input->pod->preflight->obstacle.old_pod_may_block && facts->handover &&
            !is_of_catalog(input->protection) &&
            !streq(pod_controller(facts)->uid, facts->handover->owner.uid)) {
            *meanwhile = (Plan){POD_GIVE_BACK, "it has to make way for its replacement"};
            return true;
        }
        if (meanwhile->hold && !is_in_the_way(input))
            return true;
        since = meanwhile->hold ? since : MAX(since, input->pod->replaced_since);
    }
    /* Where nobody can stop a catalog, its client is restarted instead. */
    bool has_clients = facts->ready && !needs_proof(input) && facts->terminating &&
                       others_may_serve(input->pod->preflight) &&
                       !(is_of_catalog(input->protection) && stopper == STOPPER_NOBODY);
    *meanwhile = (Plan){.hold = PHASES[PHASE_TERMINATING].hold, .preflight = PREFLIGHT_WORKLOAD};
    return has_clients && now < since + SERVICES_FOLLOW_WITHIN;
}

/* Safety rule 6. The order is for an agent that is heard again. */
static Plan remove_without_proof(const PlanInput *input, DeleteReason cause)
{
    const Verdict *verdict = input->verdict;
    if (needs_proof(input) && verdict->may_be_dead)
        return await_fence(input);
    if (pod_order(input) != ORDER_REPLACE_FIRST && !verdict->may_be_dead)
        return (Plan){.hold = verdict->stopper == STOPPER_AGENT ? HOLD_STOP_FAILED : HOLD_NO_PROOF,
                      .detail = "two of it must not run, and nothing confirms that it has stopped",
                      .preflight = PREFLIGHT_WORKLOAD};
    return (Plan){POD_REMOVE,
                  input->facts->started ? "Nobody can confirm that it has stopped, so it may still run"
                                        : NULL,
                  .preflight = PREFLIGHT_WORKLOAD, .ask = cause == DELETE_NODE_LOST ? ASK_STOP : ASK_NOTHING,
                  .unproved = input->facts->started};
}

Plan stop_plan(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now)
{
    const PodFacts *facts = input->facts;
    Stopper stopper = stopper_of(cluster, input, now);
    Plan plan;
    if (!facts->terminating && why_unmark(input))
        return (Plan){POD_GIVE_BACK, why_unmark(input)};
    if (!cause)
        return (Plan){0};
    if (cause == DELETE_STUCK_TERMINATING && pod_lingers(facts))
        return (Plan){POD_DELETE_GRACEFULLY, "That ends the long grace period of its hand-over"};
    if (cause == DELETE_NODE_LOST && stopper == STOPPER_AGENT && is_ordered(input))
        return await_agent(input, now);
    if (!workload_is_known(input, &plan))
        return plan;
    if (cause == DELETE_STUCK_TERMINATING && input->verdict->agent_current && input->verdict->doubt)
        return (Plan){.hold = input->verdict->doubt}; /* once the loss is certain, the agent stops it */
    if (cause == DELETE_STUCK_TERMINATING)
        return remove_without_proof(input, cause);
    if (!facts->terminating && input->verdict->stopper != STOPPER_AGENT)
        return begin_plan(cluster, input, now);
    if (stopper == STOPPER_AGENT && await_runtime(input).hold)
        return await_runtime(input);
    /* A catalog that someone else has deleted is down from its stop until OLM's next pod is Ready. */
    Plan elsewhere = {.hold = HOLD_NOWHERE_TO_GO, .destination = GOES_ONLY_TO_HEALTHY_NODE};
    if (input->protection == PROTECTION_CATALOG && facts->ready && !input->pod->deleted_gracefully &&
        blocks_olm(cluster, input) && !has_somewhere_to_go(cluster, input->node, input->pod, &elsewhere, now))
        return elsewhere;
    /* Its owner replaces it only once it is gone, so until it is stopped it is all that the workload has. */
    bool by_turn = pod_order(input) == ORDER_DELETE_FIRST && stopper == STOPPER_AGENT;
    if (by_turn && !(can_be_spared(cluster, input, &plan) && take_turn(cluster, input, POD_WAIT, &plan, now)))
        return plan;
    bool waits = serves_on(cluster, input, stopper, &plan, now);
    plan.takes_turn = by_turn;
    if (waits)
        return plan;
    if (stopper == STOPPER_NOBODY || (stopper == STOPPER_KUBELET && pod_is_stuck(cluster, input, now)))
        return remove_without_proof(input, cause);
    plan.ask = stopper == STOPPER_AGENT ? ASK_STOP : ASK_NOTHING;
    if (plan.ask && !stop_orders_have_room(input->node->spec, facts))
        plan.detail = "the node's report has no room for another stop order yet";
    return plan;
}
