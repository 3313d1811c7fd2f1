/* A pod that must not run twice is interrupted only in its turn and within its budget (rule 5). Its owner
 * hears of its end only once that is true (rule 6), and a Job hears how it ended. */
#include "tests/sim/oracle.h"

static bool has_successor(const SimPod *pod)
{
    EACH_SIM_POD (other)
        if (other > pod && other->workload == pod->workload && other->slot == pod->slot &&
            other->ready_until > LONG_AGO)
            return true;
    return false;
}

/* A kubelet that returns starts a pod again that was only marked. */
static bool is_still_down(const SimPod *pod)
{
    return pod->interrupted && (pod->terminating || pod->stopping) && !has_successor(pod);
}

void oracle_check_turn(const Look *look)
{
    const SimPod *pod = pod_with_uid(look->pod.uid);
    const Workload *workload = pod->workload;
    if (!runs_once(workload) || !pod->alive || pod->terminating || pod->stopping ||
        seems_shutting_down(look) || (seems_silent(look) && !waits_for_proof(workload) && !is_database(pod)))
        return;
    EACH_SIM_POD (other)
        if (other->slot != pod->slot && other->workload == workload && workload->replicas > 1 &&
            is_still_down(other))
            violation("rule 5: interrupting %s while %s of the same workload is not replaced", pod->uid,
                      other->uid);
    /* The budget is asked by the eviction itself, where there is one. */
    if (workload->has_budget && !workload->max_unavailable && pod->ready &&
        now - pod->ready_since > KNOWN_WITHIN)
        violation("rule 5: interrupting %s against its disruption budget", pod->uid);
}

void oracle_check_ended(const SimPod *pod, PodChange change)
{
    bool tells_owner =
        change.kind == CHANGE_FINISH ||
        (change.kind == CHANGE_DELETE && (!change.grace || (is_job(pod->workload) && !pod->terminating)));
    if (tells_owner && waits_for_proof(pod->workload) && pod->alive && !pod->forced &&
        !(is_database(pod) && detach_cuts_off()))
        violation("rule 6: giving up %s, which must not run twice, while it runs", pod->uid);
}

/* The runtime forgets an exit when the machine goes off. */
static bool agent_saw_end(const SimPod *pod, const Look *basis)
{
    const Machine *machine = pod->machine;
    return machine->phase != PHASE_OFF && machine->boot == pod->boot && !machine->runtime_down_since &&
           !is_known_down(basis);
}

void oracle_check_final_status(const SimPod *pod, const Look *basis)
{
    bool did_work = pod->ended_by_itself && !pod->exit_code;
    if (pod->succeeded && !did_work)
        violation("rule 10: %s is called Succeeded, but its work is not done", pod->uid);
    if (!pod->ended_by_itself && !pod->succeeded && !pod->disrupted)
        violation("rule 5: %s is called Failed, and not disrupted", pod->uid);
    if (did_work && !pod->succeeded && !pod->forced && agent_saw_end(pod, basis))
        violation("rule 10: %s has done its work, and is to be run again", pod->uid);
}

void oracle_check_job_failure(const SimPod *pod)
{
    if (pod->stopping && !pod->ended_by_itself && (pod->interrupted || !pod->started) &&
        (!pod->terminating || pod->deleted_by_lifeboat) && !pod->machine->left)
        violation("rule 5: the move of %s has failed its Job", pod->uid);
}
