#include "tests/sim/oracle.h"

static bool has_somewhere_to_go(const SimPod *pod)
{
    EACH_MACHINE (machine)
        if (machine != pod->machine && pod_fits(pod, machine))
            return true;
    return false;
}

static bool agent_could_stop(const SimPod *pod)
{
    const Machine *machine = pod->machine;
    bool sees_loss =
        machine->agent.process.running &&
        (machine->phase == PHASE_STOPPED ||
         (machine->phase == PHASE_HUNG && machine->report.heartbeat.state == KUBELET_UNRESPONSIVE));
    return sees_loss && link_is_up(&machine->link) && report_spec_order(machine->report.spec, pod->uid);
}

static const char *pod_lacks(const SimPod *pod, bool stopping_too)
{
    if (pod->forced)
        return stopping_too && pod->alive && pod->deleted_by_lifeboat && agent_could_stop(pod)
                   ? "a deleted pod's process runs on"
                   : NULL;
    if (pod->opted_out || pod->workload->kind == KIND_IMPOSTOR)
        return NULL;
    if (world.rules.dry_run || !may_be_deleted(pod) || !has_somewhere_to_go(pod))
        return pod->explained ? NULL : "a pod stays, and no Event says why (rule 10)";
    return "a protected pod is still there";
}

/* A controller that has never seen a node Ready takes it to be joining, unless it holds a protected pod. */
static bool may_seem_to_be_joining(const Machine *machine)
{
    EACH_SIM_POD (pod)
        if (pod->machine == machine && !pod->gone && may_be_deleted(pod))
            return false;
    return machine->node.ready == READY_FALSE && !machine->node.marks.taint;
}

const char *failover_lacks(const Machine *victim, Millis lost_at, bool stopping_too)
{
    if (may_seem_to_be_joining(victim))
        return NULL;
    if (!world.rules.dry_run && !(victim->node.marks.taint && victim->node.marks.condition))
        return "the node is not marked";
    if (!victim->explained_at)
        return "no Event tells of the loss (rule 10)";
    EACH_SIM_POD (pod)
        if (pod->machine == victim && pod->placed_at <= lost_at && pod_lacks(pod, stopping_too))
            return pod_lacks(pod, stopping_too);
    return NULL;
}

const char *recovery_lacks(void)
{
    EACH_MACHINE (machine) {
        if (machine->node.marks.taint || machine->node.marks.condition)
            return "a mark is left (rule 10)";
        if (!machine->report.spec || !streq(machine->report.spec->verdict.state, "Healthy") ||
            machine->report.spec->order_count)
            return "a report does not say Healthy, or has an order left";
    }
    return NULL;
}
