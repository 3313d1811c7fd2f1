/* What the rest of the cluster does to pods: owners recreate them, the scheduler places them, kubelets run
 * them, and the node controller notices silent kubelets. */
#include "tests/sim/world.h"

#define NODE_MONITOR_GRACE SECONDS(50)

bool pod_fits(const SimPod *pod, const Machine *machine)
{
    Kind kind = pod->workload->kind;
    return !machine->node.unschedulable && machine->node.ready == READY_TRUE &&
           (!machine->node.marks.taint || kind == KIND_TOLERANT) &&
           (kind != KIND_PINNED || pod->workload->zone == machine->zone);
}

/* A node that has just been emptied is attractive, so the scheduler prefers a tainted one if it may. */
static void place(SimPod *pod)
{
    int64_t best = -1;
    EACH_MACHINE (machine) {
        int64_t score = between(0, 99) + (machine->node.marks.taint ? 50 : 0);
        if (pod_fits(pod, machine) && score > best) {
            best = score;
            pod->machine = machine;
        }
    }
    if (!pod->machine)
        return;
    tell("%s of %s is placed on %s", pod->uid, pod->workload->name, pod->machine->name);
    pod->placed_at = now;
    pod_changed(pod);
}

static bool olm_runs(void)
{
    EACH_SIM_POD (pod)
        if (pod->workload->kind == KIND_OPERATOR && pod->alive && !pod->gone &&
            link_is_up(&pod->machine->link))
            return true;
    return false;
}

static void recreate(void *data)
{
    Workload *workload = data;
    if (now < world.api_down_until || (workload->kind == KIND_CATALOG && now > 0 && !olm_runs())) {
        schedule(now + SECONDS(1), NULL, recreate, workload);
        return;
    }
    if (world.pod_count == MAX_PODS) {
        violation("rule 1: pods are deleted and recreated without end");
        return;
    }
    SimPod *pod = &world.pods[world.pod_count];
    *pod = (SimPod){.workload = workload,
                    .grace = SECONDS(between(1, 10)),
                    .ignores_sigterm = chance(40),
                    .signalled_at = NEVER};
    FORMAT(pod->uid, "p%zu", world.pod_count++);
    pod_changed(pod);
    place(pod);
}

void workload_start(Workload *workload)
{
    recreate(workload);
}

void pod_delete(SimPod *pod, bool force)
{
    if (pod->gone || pod->forced || (pod->terminating && !force))
        return;
    pod->terminating_since = pod->terminating ? pod->terminating_since : now;
    pod->terminating = true;
    pod->forced = force || !pod->machine;
    pod->gone = pod->forced && pod->workload->kind != KIND_FINALIZED;
    pod_changed(pod);
    if (pod->gone)
        schedule(now + between(10, 100), NULL, recreate, pod->workload);
}

static void sync_pod(SimPod *pod)
{
    if (pod->terminating) {
        pod->alive &= pod->ignores_sigterm && !pod->forced && now < pod->terminating_since + pod->grace;
        if (!pod->alive)
            pod_delete(pod, true);
    } else if (!pod->alive && !pod->finished) {
        pod->alive = pod->ready = true;
        pod->signalled_at = NEVER;
        pod_changed(pod);
    }
}

static void monitor_node(Machine *machine)
{
    if (machine->node.ready == READY_UNKNOWN ||
        now < MAX(machine->lease.stored_at, world.api_down_until) + NODE_MONITOR_GRACE)
        return;
    tell("%s is Unknown", machine->name);
    machine->node.ready = READY_UNKNOWN;
    node_changed(machine);
}

void workloads_tick(void *unused)
{
    schedule(now + SECONDS(1), NULL, workloads_tick, NULL);
    if (now < world.api_down_until)
        return;
    EACH_MACHINE (machine)
        monitor_node(machine);
    EACH_SIM_POD (pod)
        if (!pod->machine && !pod->terminating)
            place(pod);
        else if (pod->machine && kubelet_reaches_api(pod->machine) && !pod->machine->runtime_down)
            sync_pod(pod);
}
