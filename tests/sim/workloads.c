/* What the rest of the cluster does to pods: owners recreate them, the scheduler places them, kubelets run
 * them, and the node controller notices silent kubelets. */
#include "tests/sim/oracle.h"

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

bool is_replicated(const Workload *workload)
{
    return workload->kind != KIND_CATALOG && workload->kind != KIND_IMPOSTOR &&
           workload->kind != KIND_STATEFUL_SET && workload->kind != KIND_DATABASE;
}

bool pod_is_active(const SimPod *pod)
{
    return is_replicated(pod->workload) ? !pod->terminating && !pod->ready_needed : !pod->gone;
}

static int free_slot(const Workload *workload, int slot)
{
    EACH_SIM_POD (pod)
        if (pod->workload == workload && !pod->gone && pod->slot == slot)
            return free_slot(workload, slot + 1);
    return slot;
}

static void create_pod(Workload *workload)
{
    if (world.pod_count == MAX_PODS) {
        violation("rule 1: pods are deleted and recreated without end");
        return;
    }
    SimPod *pod = &world.pods[world.pod_count];
    *pod = (SimPod){.workload = workload,
                    .slot = free_slot(workload, 0),
                    .grace = SECONDS(between(1, 10)),
                    .ignores_sigterm = chance(40),
                    .no_grace = workload == world.database && chance(20),
                    .pre_stop = chance(30) ? between(1, SECONDS(6)) : 0,
                    .signalled_at = NEVER,
                    .served_until = LONG_AGO};
    FORMAT(pod->uid, "p%zu", world.pod_count++);
    pod_changed(pod);
    place(pod);
}

static int progress_of(const SimPod *pod)
{
    return (pod->machine != NULL) + pod->started + pod->ready;
}

/* Of too many pods, a ReplicaSet drops the one that is least far on, and of those the newest. */
void workload_sync(void *data)
{
    Workload *workload = data;
    SimPod *least = NULL;
    int count = 0;
    if (now < world.api_down_until || (workload->kind == KIND_CATALOG && now > 0 && !olm_runs())) {
        schedule(now + SECONDS(1), NULL, workload_sync, workload);
        return;
    }
    EACH_SIM_POD (pod)
        if (pod->workload == workload && pod_is_active(pod)) {
            count++;
            least = !least || progress_of(pod) <= progress_of(least) ? pod : least;
        }
    if (least && count > workload->replicas)
        pod_delete(least, false);
    for (; count < workload->replicas; count++)
        create_pod(workload);
}

void pod_set_ready(SimPod *pod, bool ready)
{
    if (pod->ready == ready)
        return;
    pod->ready = ready;
    pod->served_until = pod->terminating ? pod->served_until : ready ? NEVER : now;
    if (!pod->gone)
        pod_changed(pod);
}

/* That takes them out of their Services. */
void node_turned_unready(const Machine *machine)
{
    EACH_SIM_POD (pod)
        if (pod->machine == machine)
            pod_set_ready(pod, false);
}

void pod_delete(SimPod *pod, bool force)
{
    if (pod->gone || pod->forced || (pod->terminating && !force))
        return;
    pod->terminating_since = pod->terminating ? pod->terminating_since : now;
    pod->terminating = true;
    pod->forced = force || !pod->machine;
    pod->gone = pod->forced && pod->workload->kind != KIND_FINALIZED;
    pod->served_until = MIN(pod->served_until, now);
    pod_changed(pod);
    schedule(now + between(10, 100), NULL, workload_sync, pod->workload);
}

static void sync_pod(SimPod *pod)
{
    if (pod->terminating) {
        pod->alive &= (pod->ignores_sigterm && !pod->forced && now < pod->terminating_since + pod->grace) ||
                      (is_database(pod) && pod->machine->disk.snag == SNAG_UNKILLABLE);
        if (!pod->alive && (!is_database(pod) || kubelet_unmounts(pod)))
            pod_delete(pod, true);
    } else if (!pod->alive && !pod->finished) {
        if (is_database(pod) && !kubelet_mounts(pod))
            return;
        pod->alive = pod->started = true;
        pod->alive_since = now;
        pod->signalled_at = NEVER;
        pod_set_ready(pod, false);
        pod_changed(pod);
    } else if (!pod->finished) {
        pod_set_ready(pod, now >= pod->alive_since + pod->workload->start_time);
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
    node_turned_unready(machine);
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
    if (world.database) {
        volume_attach_or_detach();
        oracle_check_volume();
    }
}
