#include "controller/failover/core/pod/proof.h"

#include "common/api/fence.h"
#include "controller/fencing/core/readings.h"

const TeardownOrder *teardown_order_of(const PlanInput *input)
{
    const TeardownOrder *order = report_spec_teardown(input->node->spec, input->facts->ref.uid);
    return order && streq(order->boot_id, input->evidence->heartbeat.boot_id) ? order : NULL;
}

const TeardownStatus *teardown_answer_of(const PlanInput *input)
{
    const TeardownOrder *order = teardown_order_of(input);
    return order && input->teardown && input->teardown->id == order->id ? input->teardown : NULL;
}

/* The word counts only for as long as nothing has been heard from the node since it was given. */
static bool is_declared(const PlanInput *input)
{
    const Evidence *e = input->evidence;
    if (!input->node_facts->fence || !input->verdict->lifeless)
        return false;
    autofree char *last_heard = fence_text(e->boot_id, e->stored_sequence, e->lease_stamp);
    return streq(input->node_facts->fence, last_heard);
}

static bool is_powered_off(const PlanInput *input)
{
    return node_is_powered_off(input->node, input->evidence, input->verdict);
}

/* A kubelet would start a pod again that is only marked. So the agent's answer must be of the present, or
 * have been given after the pod was deleted. */
static bool answer_stands(const PlanInput *input)
{
    const PodFacts *facts = input->facts;
    bool present = input->verdict->stopper == STOPPER_AGENT && input->verdict->agent_current;
    bool since_deletion = input->evidence->heartbeat_at - HEARTBEAT_SLACK >= input->pod->terminating_since;
    return !facts->marked ? facts->terminating : facts->terminating ? since_deletion : present;
}

static bool is_released(const PlanInput *input)
{
    const Verdict *verdict = input->verdict;
    const TeardownStatus *answer = teardown_answer_of(input);
    return verdict->agent_current && verdict->report_trusted && LOSSES[verdict->loss].agent_stands_in &&
           answer_stands(input) && answer && answer->state == TEARDOWN_RELEASED &&
           teardown_order_of(input)->release;
}

/* Kubernetes calls the pods of a deleted Node Failed, without having looked. */
static bool is_finished(const PlanInput *input)
{
    return input->facts->finished && input->verdict->loss != LOSS_NODE_DELETED;
}

static StopState answer_that_stands(const PlanInput *input)
{
    return answer_stands(input) && report_spec_order(input->node->spec, input->facts->ref.uid)
               ? input->stop
               : STOP_UNANSWERED;
}

static bool is_stopped(const PlanInput *input)
{
    return answer_that_stands(input) == STOP_STOPPED;
}

/* A missing cgroup alone proves nothing: the agent may be looking in the wrong place. */
static bool never_ran(const PlanInput *input)
{
    return answer_that_stands(input) == STOP_NOT_FOUND &&
           (!input->facts->started || rebooted_without_kubelet(input->evidence));
}

/* Kubernetes attaches such a volume elsewhere only once the detach has succeeded. */
static bool is_detached(const PlanInput *input)
{
    const Preflight *preflight = input->pod->preflight;
    return input->verdict->lifeless && preflight && !preflight->failed && preflight->detachable;
}

const ProofRow PROOFS[PROOF_COUNT] = {
    [PROOF_NONE] = {""},
    [PROOF_DECLARED] = {"Declared", is_declared, "The node is fenced", .frees_volumes = true,
                        .machine_is_off = true},
    [PROOF_POWERED_OFF] = {"PoweredOff", is_powered_off, "A fence device reads that its machine is off",
                           .frees_volumes = true, .machine_is_off = true},
    [PROOF_RELEASED] = {"Stopped", is_released,
                        "The agent has proved that it is stopped, and its volumes released",
                        .frees_volumes = true},
    [PROOF_FINISHED] = {"Stopped", is_finished, "Its containers have ended"},
    [PROOF_STOPPED] = {"Stopped", is_stopped, "The agent has confirmed that it is stopped"},
    [PROOF_NEVER_RAN] = {"Stopped", never_ran, "The agent sees that it has not run since the machine booted"},
    [PROOF_DETACHED] = {"Detached", is_detached,
                        "A detach cuts its node off from its volumes, so it may still run, but without them",
                        .frees_volumes = true, .may_still_run = true},
};

Proof proof_of(const PlanInput *input)
{
    for (Proof proof = PROOF_NONE + 1; proof < PROOF_COUNT; proof++)
        if ((PROOFS[proof].frees_volumes || input->protection != PROTECTION_STATEFUL) &&
            PROOFS[proof].holds(input))
            return proof;
    return PROOF_NONE;
}
