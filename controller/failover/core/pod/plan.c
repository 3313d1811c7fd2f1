#include "controller/failover/core/pod/plan.h"

#include "common/api/labels.h"
#include "controller/failover/core/node/brakes.h"
#include "controller/failover/core/pod/deletion.h"
#include "controller/failover/core/pod/moves.h"
#include "controller/failover/core/pod/stateful.h"

/* By then the watch has shown what our write did. */
#define WRITE_SHOWS_WITHIN SECONDS(5)

#define GIVE_BACK_AGAIN_AFTER SECONDS(10)

/* Safety rule 4 holds back new failovers. One that has begun is finished. */
static bool is_under_way(const Cluster *cluster, const PlanInput *input)
{
    if (input->protection == PROTECTION_STATEFUL)
        return input->facts->terminating && report_spec_releases(&input->node->spec, input->facts->ref.uid);
    if (input->facts->release) /* anyone can write the annotation, but only we the taint */
        return node_marks(cluster, input->node).taint;
    return !input->facts->started && !input->facts->terminating &&
           move_awaits(cluster, input->pod, owner_of(input->facts)->uid);
}

DeleteReason plan_cause(const Cluster *cluster, const PlanInput *input, Millis now)
{
    bool lost = input->verdict->loss && !input->paused && (!input->braked || is_under_way(cluster, input));
    DeleteReason cause = deletion_cause(cluster, input->pod, input->facts, input->protection, lost, now);
    if (cause || input->facts->terminating)
        return cause;
    if (input->facts->release && input->back && input->protection && !input->paused &&
        now < input->pod->give_back_refused_at + GIVE_BACK_AGAIN_AFTER)
        return DELETE_OWNERLESS;
    return input->pod->has_dead_connection ? DELETE_DEAD_CONNECTION : DELETE_NOT_DUE;
}

static Plan once_there_is_room(const Preflight *preflight, PodAction action)
{
    if (!preflight || preflight->depth < PREFLIGHT_ROOM)
        return (Plan){.preflight = PREFLIGHT_ROOM};
    if (preflight->has_room)
        return (Plan){.action = action, .preflight = PREFLIGHT_ROOM};
    return (Plan){.hold = preflight->failed ? HOLD_CHECK_FAILED : HOLD_NOWHERE_TO_GO,
                  .detail = preflight->problem,
                  .preflight = PREFLIGHT_ROOM};
}

static Plan once_replaced(const PlanInput *input, PodAction action)
{
    const Preflight *preflight = input->pod->preflight;
    if (!preflight)
        return (Plan){.preflight = PREFLIGHT_WORKLOAD};
    if (preflight->failed)
        return (Plan){
            .hold = HOLD_CHECK_FAILED, .detail = preflight->problem, .preflight = PREFLIGHT_WORKLOAD};
    if (preflight->ready >= MIN(input->facts->release->ready_needed, preflight->desired))
        return (Plan){.action = action, .preflight = PREFLIGHT_WORKLOAD};
    return (Plan){.hold = preflight->obstacle.hold ? preflight->obstacle.hold : HOLD_AWAITING_REPLACEMENT,
                  .detail = preflight->obstacle.text,
                  .preflight = PREFLIGHT_WORKLOAD};
}

/* Once Services have dropped a released pod, it may make way for its replacement. It is given back, and then
 * deleted as any pod that is not Ready, so that its ReplicaSet hears of that and tries again at once. */
static Plan finish_release(const PlanInput *input, const Preflight *preflight)
{
    Plan plan = once_replaced(input, POD_DELETE_STOP_LATER);
    if (plan.hold != HOLD_REPLACEMENT_BLOCKED || !preflight->obstacle.old_pod_may_block ||
        input->facts->ready || input->braked)
        return plan;
    plan.preflight = PREFLIGHT_ROOM;
    return preflight->rolled_on || preflight->has_room
               ? (Plan){.action = POD_GIVE_BACK, .preflight = preflight->depth}
               : plan;
}

static bool serves_nobody(const PlanInput *input)
{
    const PodFacts *facts = input->facts;
    Loss loss = input->verdict->loss;
    if (facts->release && input->braked)
        return false; /* while a brake holds, only its replacement is reason enough */
    return loss == LOSS_NODE_SILENT || loss == LOSS_SHUTDOWN || loss == LOSS_PLANNED_SHUTDOWN ||
           !facts->started || facts->terminating || facts->finished ||
           input->protection == PROTECTION_CATALOG_UPDATE;
}

static Plan leave_lost_node(const Rules *rules, const PlanInput *input)
{
    const PodFacts *facts = input->facts;
    const Preflight *preflight = input->pod->preflight;
    if (serves_nobody(input))
        return (Plan){POD_DELETE};
    if (input->protection == PROTECTION_CATALOG)
        return (Plan){rules->make_before_break ? POD_DELETE_STOP_LATER : POD_DELETE};
    if (!preflight)
        return (Plan){.preflight = PREFLIGHT_WORKLOAD};
    if (facts->release)
        return finish_release(input, preflight);
    if (preflight->failed && (facts->ready || preflight->recreate))
        return (Plan){.hold = HOLD_CHECK_FAILED, .detail = preflight->problem, .preflight = preflight->depth};

    if (preflight->recreate)
        return once_there_is_room(preflight, POD_DELETE);
    if (!facts->ready || !rules->make_before_break || !preflight->desired)
        return (Plan){.action = POD_DELETE, .preflight = PREFLIGHT_WORKLOAD};
    if (preflight->releasable && labels_get(facts->labels, TEMPLATE_HASH_LABEL) &&
        !input->pod->release_refused)
        return (Plan){.action = POD_RELEASE, .preflight = PREFLIGHT_WORKLOAD};
    return once_there_is_room(preflight, POD_DELETE_STOP_LATER);
}

/* A kubelet that is alive gives a force-deleted pod 2 s, whatever its grace period. Only OLM needs the force:
 * any other owner replaces a pod as soon as it is Terminating. */
static Plan spare_grace_period(const Cluster *cluster, const PlanInput *input, Plan plan, Millis now)
{
    bool by_force = plan.action == POD_DELETE || plan.action == POD_DELETE_STOP_LATER;
    if (!by_force || !input->verdict->kubelet_runs || input->verdict->loss == LOSS_KUBELET_CRASHING ||
        input->protection == PROTECTION_CATALOG || input->protection == PROTECTION_CATALOG_UPDATE ||
        pod_is_stuck(cluster, input->pod, input->facts, now))
        return plan;
    plan.action = input->facts->terminating ? POD_WAIT : POD_DELETE_GRACEFULLY;
    return plan;
}

/* Safety rule 4: its processes may still run, on a node that we only cannot hear. */
static Hold brake_on_stuck_pod(const Cluster *cluster, const PlanInput *input, Millis now)
{
    Hold hold = brakes_hold(cluster, input->node, input->verdict, now);
    bool has_listened = now >= cluster->visibility.listening_since + cluster->rules->lease_timeout;
    return hold || has_listened ? hold : HOLD_SETTLING;
}

static Plan choose(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now)
{
    const PodFacts *facts = input->facts;
    if (input->protection == PROTECTION_STATEFUL)
        return cause == DELETE_NODE_LOST ? stateful_plan(cluster, input, now) : (Plan){0};
    if (cause == DELETE_OWNERLESS)
        return once_replaced(input, POD_DELETE_GRACEFULLY);
    if (facts->release && !facts->terminating && (input->back || input->paused || !input->protection))
        return (Plan){POD_GIVE_BACK};
    if (cause == DELETE_NODE_LOST)
        return spare_grace_period(cluster, input, leave_lost_node(cluster->rules, input), now);
    if (cause == DELETE_DEAD_CONNECTION)
        return input->paused ? (Plan){.hold = HOLD_PAUSED}
                             : once_there_is_room(input->pod->preflight, POD_DELETE_GRACEFULLY);
    if (input->pod->eligibility.not_opted_in && input->verdict->loss)
        return (Plan){.hold = HOLD_NOT_OPTED_IN};
    return (Plan){cause ? POD_DELETE : POD_WAIT};
}

Plan plan_for(const Cluster *cluster, const PlanInput *input, DeleteReason cause, Millis now)
{
    Pod *pod = input->pod;
    if (cause && pod->deleted_at != NEVER)
        return (Plan){.hold = deletion_hold(cluster, input->node, pod, false, now)};
    Plan plan = choose(cluster, input, cause, now);
    if (plan.action && plan.action == pod->done && cluster->rules->dry_run)
        return (Plan){.hold = HOLD_DRY_RUN};
    if (plan.action && plan.action == pod->done && now < pod->done_at + WRITE_SHOWS_WITHIN)
        return (Plan){.preflight = plan.preflight, .ask = plan.ask};
    /* A released pod leaves the search for a node to the scheduler, and a preflight for room has made it. */
    bool needs_destination = cause == DELETE_NODE_LOST && plan.preflight != PREFLIGHT_ROOM &&
                             plan.action != POD_RELEASE && !(input->facts->release && plan.preflight) &&
                             !input->facts->terminating && !input->facts->finished;
    if (plan.action && plan.action != POD_GIVE_BACK)
        plan.hold = deletion_hold(cluster, input->node, pod, needs_destination, now);
    Hold brake = cause == DELETE_STUCK_TERMINATING ? brake_on_stuck_pod(cluster, input, now) : HOLD_NONE;
    if (brake && plan.hold != HOLD_FINALIZER)
        plan.hold = brake;
    return plan;
}

/* One replacement counts for one old pod: each release asks for one more Ready pod than any before it that is
 * still waiting, and than the pods elsewhere could ever make up. The preflight may not have seen the releases
 * that we have just sent. */
Release plan_release(const Cluster *cluster, const Pod *pod, const PodFacts *facts)
{
    const Preflight *preflight = pod->preflight;
    Release release = {.replica_set = facts->controller,
                       .deployment = preflight->deployment,
                       .ready_needed =
                           MAX(preflight->ready + preflight->unsettled, preflight->most_needed) + 1};
    MAP_EACH (const Pod, other, &cluster->pods)
        if (other != pod && other->preflight &&
            streq(other->preflight->deployment.uid, preflight->deployment.uid))
            release.ready_needed = MAX(release.ready_needed, other->ready_needed + 1);
    COPY(release.pod_uid, facts->ref.uid);
    COPY(release.template_hash, labels_get(facts->labels, TEMPLATE_HASH_LABEL));
    return release;
}
