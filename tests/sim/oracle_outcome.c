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
        !(machine->agent.wrong_unit && machine->report.heartbeat.state == KUBELET_UNKNOWN) &&
        (machine->phase == PHASE_STOPPED ||
         (machine->phase == PHASE_HUNG && machine->report.heartbeat.state == KUBELET_UNRESPONSIVE));
    bool due = report_spec_order(machine->report.spec, pod->uid) ||
               (report_spec_pending_stop(machine->report.spec, pod->uid) && is_fully_served(pod->workload));
    return sees_loss && link_is_up(&machine->link) && due;
}

/* It counts as a replica, so its owner starts one replacement fewer. */
static bool sibling_stays(const SimPod *pod)
{
    EACH_SIM_POD (other)
        if (other->workload == pod->workload && other->machine == pod->machine && other->opted_out &&
            !other->terminating)
            return true;
    return false;
}

static const char *pod_lacks(const SimPod *pod, bool stopping_too)
{
    if (pod->forced)
        return stopping_too && pod->alive && pod->deleted_by_lifeboat && agent_could_stop(pod)
                   ? "a deleted pod's process runs on"
                   : NULL;
    if (pod->terminating && pod->deleted_by_lifeboat && !stopping_too)
        return NULL; /* its kubelet lives, so it has its grace period */
    if (pod->opted_out || pod->workload->kind == KIND_IMPOSTOR)
        return NULL;
    if (pod->ready_needed && !pod->terminating) {
        /* A replacement that tolerates the taint may land on the lost node for a long time. */
        bool replaceable =
            has_somewhere_to_go(pod) && pod->workload->kind != KIND_TOLERANT && !sibling_stays(pod);
        return stopping_too && (replaceable || is_fully_served(pod->workload))
                   ? "a released pod is still there"
                   : NULL;
    }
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
        if (any_mark(machine->node.marks))
            return "a mark is left (rule 10)";
        if (!machine->report.spec || !streq(machine->report.spec->verdict.state, "Healthy") ||
            machine->report.spec->order_count || machine->report.spec->pending_stop_count ||
            machine->report.spec->teardown_count || machine->report.spec->stranded_count)
            return "a report does not say Healthy, or has an order left";
        if (world.calm && machine->report.spec->dead_connection_count)
            return "the catalog operator still has a dead connection";
    }
    EACH_SIM_POD (pod)
        if (pod->ready_needed && !pod->terminating)
            return "a released pod is left (rule 10)";
    if (world.database && database_lacks())
        return database_lacks();
    return world.policy.webhook_open ? "a webhook is left open (rule 10)" : NULL;
}
