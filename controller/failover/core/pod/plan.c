#include "controller/failover/core/pod/plan.h"

#include "controller/failover/core/node/brakes.h"
#include "controller/failover/core/pod/begin.h"
#include "controller/failover/core/pod/deletion.h"
#include "controller/failover/core/pod/hand_over.h"
#include "controller/failover/core/pod/phase.h"
#include "controller/failover/core/pod/proof.h"
#include "controller/failover/core/pod/stateful.h"
#include "controller/failover/core/pod/stop.h"
#include "controller/failover/core/pod/waits.h"
#include "controller/model/core/replacements.h"
#include "controller/olm/core/catalog.h"

/* By then the watch has shown what our write did. */
#define WRITE_SHOWS_WITHIN SECONDS(5)

static Plan plan_next(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now)
{
    Phase phase = pod_phase(input, cause);
    if (input->protection == PROTECTION_STATEFUL && phase != PHASE_REMOVED)
        return stateful_plan(cluster, input, cause, now);
    if (phase < PHASE_STOPPED && relabel_is_due(cluster, input, cause, now))
        return (Plan){POD_RELABEL};
    switch (phase) {
    case PHASE_STAYING:
        return (Plan){.hold = input->pod->eligibility.not_opted_in && input->verdict->loss ? HOLD_NOT_OPTED_IN
                                                                                           : HOLD_NONE};
    case PHASE_DUE:
        if (cause == DELETE_NODE_LOST)
            return begin_plan(cluster, input, now);
        return input->paused ? (Plan){.hold = HOLD_PAUSED} /* a catalog operator that is to be restarted */
                             : once_there_is_room(input, POD_DELETE_GRACEFULLY, NULL);
    case PHASE_HANDED_OVER:
        return handover_plan(cluster, input, cause, now);
    case PHASE_TERMINATING:
        return stop_plan(cluster, input, cause, now);
    case PHASE_STOPPED:
        return (Plan){step_after_proof(input->facts), PROOFS[proof_of(input)].text};
    case PHASE_REMOVED:
    case PHASE_COUNT:
        break;
    }
    return (Plan){.hold = cluster->rules->dry_run               ? HOLD_DRY_RUN
                          : finalizer_holds(&input->pod->facts) ? HOLD_FINALIZER
                                                                : HOLD_NONE};
}

/* Safety rule 4: its processes may still run, on a node that we only cannot hear. */
static Hold brake_on_stuck_pod(const Cluster *cluster, const PlanInput *input, Millis now)
{
    Hold hold = brakes_hold(cluster, input->node, input->verdict, now);
    bool has_listened = now >= cluster->visibility.listening_since + cluster->rules->lease_timeout;
    return hold || has_listened ? hold : HOLD_SETTLING;
}

/* A catalog's pods are all watched, so nothing needs to be read for one. */
static Plan plan_with_workload(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now)
{
    if (!cause || !is_of_catalog(input->protection))
        return plan_next(cluster, input, cause, now);
    Preflight watched = catalog_preflight(cluster, input->facts);
    if (!input->pod->preflight)
        input->pod->preflight = NEW(Preflight);
    *input->pod->preflight = watched;
    Plan plan = plan_next(cluster, input, cause, now);
    plan.preflight = PREFLIGHT_NONE;
    return plan;
}

/* A kubelet that returns during the stop reports the pod Failed, and its Job must know why by then.
 * Kubernetes takes the condition back after two minutes, which a stop can outlast. */
static Plan warn_job_first(const PodFacts *facts, DeleteReason cause, Plan plan)
{
    bool stopping = cause == DELETE_NODE_LOST && facts->marked && !plan.action;
    if (!owner_kind(owner_of(facts))->counts_failures || facts->disrupted || facts->finished ||
        !(stopping || plan.action == POD_MARK))
        return plan;
    plan.action = POD_DISRUPT;
    plan.hold = stopping ? HOLD_NONE : plan.hold;
    return plan;
}

Plan plan_for(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now)
{
    Pod *pod = input->pod;
    Plan plan = plan_with_workload(cluster, input, cause, now);
    plan = cluster->rules->dry_run ? plan : warn_job_first(input->facts, cause, plan);
    /* No agent gets its order in a dry run, so none answers. */
    if (cluster->rules->dry_run && !plan.action && plan.ask == ASK_STOP)
        plan = (Plan){POD_REMOVE, "The agent would have stopped it first"};
    bool repeats = plan.action && plan.action == pod->done;
    if (cluster->rules->dry_run && repeats)
        return (Plan){.hold = HOLD_DRY_RUN};
    if (cluster->rules->dry_run && !plan.action && plan.ask == ASK_RELEASE)
        return (Plan){.hold = HOLD_DRY_RUN, .preflight = plan.preflight, .ask = plan.ask};
    if (repeats && now < pod->done_at + WRITE_SHOWS_WITHIN)
        return (Plan){.preflight = plan.preflight, .ask = plan.ask, .takes_turn = plan.takes_turn};
    if (!plan.action || POD_ACTIONS[plan.action].undoes)
        return plan;
    if (input->verdict->may_reconnect && POD_ACTIONS[plan.action].is_final)
        return (Plan){.hold = HOLD_AWAITING_KUBELET,
                      .detail = "its kubelet is healthy, and may yet reconnect to the API server",
                      .preflight = plan.preflight};
    deletion_hold(cluster, input, &plan, now);
    Hold brake = cause == DELETE_STUCK_TERMINATING ? brake_on_stuck_pod(cluster, input, now) : HOLD_NONE;
    if (brake && plan.hold != HOLD_FINALIZER)
        plan.hold = brake;
    plan.takes_turn &= plan_is_due(&plan);
    plan.is_cleared &= plan_is_due(&plan);
    return plan;
}
