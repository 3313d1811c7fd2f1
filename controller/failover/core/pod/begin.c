#include "controller/failover/core/pod/begin.h"

#include "controller/failover/core/pod/hand_over.h"
#include "controller/failover/core/pod/proof.h"
#include "controller/failover/core/pod/turn.h"
#include "controller/failover/core/pod/waits.h"

/* A pod that has to be interrupted serves on first, in case its kubelet comes back. */
static bool awaits_kubelet(const Cluster *cluster, const PlanInput *input, Millis now)
{
    Millis since = MIN(input->verdict->since, input->node->episode.since);
    return (needs_proof(input) ? input->facts->started : input->facts->ready) &&
           !input->verdict->may_be_dead && !(needs_proof(input) && LOSSES[input->verdict->loss].shuts_down) &&
           now < since + cluster->rules->stateful_after;
}

static Plan delete_at_once(const char *why)
{
    return (Plan){POD_DELETE_GRACEFULLY, why, .destination = GOES_TO_HEALTHY_NODE};
}

/* A workload has at most one spare pod for each that it lost, so a spare is not handed over in turn. */
static bool is_spare(const PlanInput *input)
{
    const Preflight *preflight = input->pod->preflight;
    return preflight->handed_over >= preflight->desired ||
           (preflight->handed_over && input->pod->placed_at > input->node->episode.since);
}

/* Requests that go to a machine which is off fail, so the sooner its pod is deleted the better. */
static bool has_others_to_serve(const PlanInput *input)
{
    const Verdict *verdict = input->verdict;
    return input->pod->preflight->ready && (verdict->may_be_dead || LOSSES[verdict->loss].shuts_down);
}

static Plan replace_first(const Cluster *cluster, const PlanInput *input, Millis now)
{
    const Preflight *preflight = input->pod->preflight;
    /* Once it can, a live kubelet starts every pod that it was given meanwhile, deleted or not. One that is
     * cut off has dropped its connection by the time that its node is not Ready. */
    bool kubelet_lives = input->verdict->stopper == STOPPER_KUBELET ||
                         input->verdict->loss == LOSS_RUNTIME_DOWN ||
                         (input->verdict->may_be_dead && input->node_facts->ready == READY_TRUE);
    if ((!input->facts->started || is_spare(input)) && kubelet_lives)
        return (Plan){POD_DELETE_GRACEFULLY, .destination = GOES_ONLY_TO_HEALTHY_NODE};
    if (!input->facts->started || input->protection == PROTECTION_CATALOG_UPDATE ||
        !cluster->rules->make_before_break || is_spare(input))
        return delete_at_once(NULL);
    /* Its node may be back soon, and room with it. But that is of no use if no new pod is admitted. */
    if (has_others_to_serve(input) && preflight->depth < PREFLIGHT_ADMISSION)
        return (Plan){0};
    if (has_others_to_serve(input) && preflight->has_room)
        return delete_at_once("Other pods of its owner take its requests");

    HandOverWay way = handover_way(input->facts, &preflight->parent);
    bool refused = input->pod->patch_refused;
    /* OLM replaces no pod that still exists, so lingering is of no use to a catalog. */
    if (way == HAND_OVER_BY_LABEL && refused && input->facts->ready)
        return (Plan){.hold = HOLD_REPLACEMENT_BLOCKED,
                      .detail = "the API server refuses the patch that makes OLM start another pod"};
    if (way == HAND_OVER_BY_LABEL && refused)
        return delete_at_once(NULL);
    if (refused)
        return linger_plan(input);
    if (way == HAND_OVER_BY_DELETION)
        return once_there_is_room(input, PHASES[PHASE_DUE].next, NULL);
    return (Plan){PHASES[PHASE_DUE].next, .destination = way == HAND_OVER_BY_LABEL
                                                             ? unlabel_destination(input->facts)
                                                             : GOES_ANYWHERE};
}

/* NULL if the agent would stop a pod after that action. */
static const char *why_agent_cannot(const PlanInput *input, PodAction action)
{
    StopAbility ability = input->evidence->heartbeat.stops_pods;
    if (!input->verdict->agent_current)
        return "two of it must not run, and no agent on its node reports that could stop it first";
    if (action == POD_MARK)
        return why_no_mark(input);
    return ability == STOPS_NEVER ? "two of it must not run, and its agent stops no pod; switch stopPods on"
                                  : NULL;
}

/* The one exception to safety rule 6: Kubernetes would replace a stateless Recreate pod there too. */
static Plan leave_silent_node(const PlanInput *input)
{
    Proof proof = proof_of(input);
    if (needs_proof(input))
        return await_fence(input);
    if (input->braked)
        return (Plan){.hold = input->node->hold};
    return PROOFS[proof].machine_is_off
               ? (Plan){POD_DELETE_GRACEFULLY, PROOFS[proof].text}
               : once_there_is_room(input, POD_DELETE_GRACEFULLY,
                                    "Its replacement starts although the old process may still run");
}

/* A kubelet needs a few rounds of its checks to call the node Ready after its runtime is back. */
#define READY_WITHIN SECONDS(30)

/* For a pod that must not run twice. */
static Plan interrupt(const Cluster *cluster, const PlanInput *input, PodAction action, Millis now)
{
    const Verdict *verdict = input->verdict;
    const char *problem = why_agent_cannot(input, action);
    bool agent_may = verdict->stopper == STOPPER_AGENT && input->evidence->heartbeat.lost;
    bool kubelet_will = verdict->stopper == STOPPER_KUBELET && action == POD_DELETE_GRACEFULLY;
    Plan plan = {0};
    if (verdict->may_be_dead)
        return leave_silent_node(input);
    if (!kubelet_will && LOSSES[verdict->loss].shuts_down && (problem || !agent_may))
        return (Plan){.hold = PHASES[PHASE_DUE].hold,
                      .detail = "two of it must not run, so it moves once the machine is off"};
    if (problem && verdict->stopper != STOPPER_KUBELET)
        return (Plan){.hold = HOLD_NO_PROOF, .detail = problem};
    if (!agent_may && !kubelet_will)
        return (Plan){.hold = HOLD_KUBELET_ALIVE, .detail = await_runtime(input).detail};
    bool recovers = verdict->loss == LOSS_NOT_READY && now < input->evidence->runtime_since + READY_WITHIN;
    if (recovers || awaits_kubelet(cluster, input, now))
        return (Plan){.hold = PHASES[PHASE_DUE].hold};
    if (can_be_spared(cluster, input, &plan))
        (void)take_turn(cluster, input, action, &plan, now);
    return plan;
}

Plan begin_plan(const Cluster *cluster, const PlanInput *input, Millis now)
{
    Plan plan;
    if (!workload_is_known(input, &plan))
        return plan;
    if (input->pod->preflight->pinned)
        return (Plan){.hold = HOLD_NOWHERE_TO_GO,
                      .detail = input->pod->preflight->problem,
                      .preflight = PREFLIGHT_WORKLOAD};
    Order order = pod_order(input);
    plan = order == ORDER_REPLACE_FIRST
               ? replace_first(cluster, input, now)
               : interrupt(cluster, input, order == ORDER_STOP_FIRST ? POD_MARK : POD_DELETE_GRACEFULLY, now);
    /* Its strategy or its replicas may change. */
    plan.preflight =
        MAX(plan.preflight, has_others_to_serve(input) ? PREFLIGHT_ADMISSION : PREFLIGHT_WORKLOAD);
    return plan;
}
