#include "controller/failover/core/pod/phase.h"

#include "controller/failover/core/pod/moves.h"
#include "controller/failover/core/pod/proof.h"
#include "controller/olm/core/catalog.h"

bool pod_is_stuck(const Cluster *cluster, const PlanInput *input, Millis now)
{
    const PodFacts *facts = input->facts;
    /* OLM replaces no pod that still exists, so that one waits for no kubelet unless an agent could stop it.
     */
    bool blocks_olm = is_of_catalog(input->protection) && !facts->handover && !input->verdict->has_agent;
    Millis since = MAX(input->pod->terminating_since, blocks_olm ? LONG_AGO : input->node->kubelet_away_at);
    Millis grace = pod_lingers(facts) ? facts->grace : facts->deletion_grace;
    return facts->terminating && now >= since + grace + cluster->rules->terminating_timeout;
}

/* Safety rule 4 holds back new failovers. One that has begun is finished. */
static bool is_under_way(const Cluster *cluster, const PlanInput *input)
{
    const PodFacts *facts = input->facts;
    const ReportSpec *spec = input->node->spec;
    if (input->protection == PROTECTION_STATEFUL)
        return (facts->terminating || facts->marked) && report_spec_releases(spec, facts->ref.uid);
    if (!facts->started && !facts->handover && move_awaits(cluster, input->pod, owner_of(facts)->uid))
        return true;
    bool deleted =
        facts->terminating && (input->pod->deleted_gracefully || report_spec_order(spec, facts->ref.uid));
    /* Anyone can write a pod's marks, but only we the taint. */
    return (facts->handover || facts->marked || deleted) && node_marks(cluster, input->node).taint;
}

DeleteReason pod_cause(const Cluster *cluster, const PlanInput *input, Millis now)
{
    const PodFacts *facts = input->facts;
    bool stateless = input->protection && !needs_proof(input);
    bool lost = input->protection && input->verdict->loss && !input->paused &&
                (!input->braked || is_under_way(cluster, input));
    bool left_to_owner = facts->finished && !facts->terminating && !facts->handover && !facts->marked &&
                         !is_of_catalog(input->protection);
    if (lost && !left_to_owner)
        return DELETE_NODE_LOST;
    if (facts->terminating) /* safety rule 6: a timeout is no proof */
        return (stateless || pod_lingers(facts)) && pod_is_stuck(cluster, input, now)
                   ? DELETE_STUCK_TERMINATING
                   : DELETE_NOT_DUE;
    if (facts->finished && is_of_catalog(input->protection))
        return DELETE_FINISHED;
    if (facts->handover && stateless)
        return DELETE_OWNERLESS;
    return input->pod->has_dead_connection ? DELETE_DEAD_CONNECTION : DELETE_NOT_DUE;
}

Phase pod_phase(const PlanInput *input, DeleteReason cause)
{
    const PodFacts *facts = input->facts;
    bool ending = facts->terminating || facts->marked;
    if (cause && input->pod->removed_at != NEVER)
        return PHASE_REMOVED;
    Proof proof = cause ? proof_of(input) : PROOF_NONE;
    if (proof && (ending || facts->finished || (PROOFS[proof].machine_is_off && needs_proof(input))))
        return PHASE_STOPPED;
    if (ending)
        return PHASE_TERMINATING;
    if (facts->handover)
        return PHASE_HANDED_OVER;
    return cause ? PHASE_DUE : PHASE_STAYING;
}
