/* What the rest of the cluster does to pods: the scheduler places them, kubelets run them, the node
 * controller notices silent kubelets, and the garbage collector removes the pods of a deleted Node. */
#include "tests/sim/oracle.h"

#define NODE_MONITOR_GRACE SECONDS(50)
#define ORPHANS_GO_AFTER SECONDS(40)

bool pod_fits(const SimPod *pod, const Machine *machine)
{
    Kind kind = pod->workload->kind;
    return !machine->node.unschedulable && machine->node.ready == READY_TRUE &&
           (!machine->node.marks.taint || kind == KIND_TOLERANT) &&
           (kind != KIND_PINNED || pod->workload->zone == machine->zone);
}

/* A node that has just been emptied is attractive, so the scheduler prefers a tainted one if it may. */
void pod_place(SimPod *pod)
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

void pod_set_ready(SimPod *pod, bool ready)
{
    if (pod->ready == ready)
        return;
    if (pod_is_available(pod))
        pod->available_until = now;
    pod->ready = ready;
    if (!pod->terminating) {
        pod->ready_since = ready ? now : pod->ready_since;
        pod->ready_until = ready ? NEVER : now;
    }
    if (!pod->gone)
        pod_changed(pod);
}

void pod_finish(SimPod *pod)
{
    pod_set_ready(pod, false);
    pod->finished = true;
    pod_changed(pod);
}

/* That takes them out of their Services. */
void node_turned_unready(const Machine *machine)
{
    EACH_SIM_POD (pod)
        if (pod->machine == machine)
            pod_set_ready(pod, false);
}

/* SIGTERM comes at once, whatever the grace period. Only the SIGKILL waits for its end. */
static void terminate(SimPod *pod)
{
    bool holds_out = pod->ignores_sigterm && now < pod->terminating_since + pod->deletion_grace;
    if (pod->alive && !holds_out && !(is_database(pod) && pod->machine->disk.snag == SNAG_UNKILLABLE)) {
        tell("%s: the kubelet ends %s", pod->machine->name, pod->uid);
        pod_end_process(pod);
    }
    if (!pod->alive && (!is_database(pod) || kubelet_unmounts(pod)))
        pod_delete(pod, 0);
}

/* Also one that the agent has stopped, unless the pod is deleted. */
static void start(SimPod *pod)
{
    if (is_database(pod) && !kubelet_mounts(pod))
        return;
    tell("%s: the kubelet starts %s", pod->machine->name, pod->uid);
    oracle_check_start(pod);
    pod->alive = pod->started = true;
    pod->alive_since = now;
    pod->signalled_at = NEVER;
    pod_set_ready(pod, false);
    pod_changed(pod);
}

static void sync_pod(SimPod *pod)
{
    if (pod->stumbles && pod->ready) {
        pod->stumbles = false;
        pod_end_process(pod);
    }
    if (pod->terminating)
        terminate(pod);
    else if (!pod->alive && !pod->finished)
        start(pod);
    else if (!pod->finished && now >= MAX(pod->alive_since + pod->workload->start_time, world.unready_until))
        pod_set_ready(pod, true);
}

static void collect_orphan(SimPod *pod)
{
    if (pod->forced || now < pod->machine->left_at + ORPHANS_GO_AFTER)
        return;
    tell("the garbage collector removes %s", pod->uid);
    pod_finish(pod);
    pod_delete(pod, 0);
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
            pod_place(pod);
        else if (pod->machine && pod->machine->left)
            collect_orphan(pod);
        else if (pod->machine && kubelet_works(pod->machine))
            sync_pod(pod);
    connections_tick();
    oracle_check_requests();
    if (world.database) {
        volume_attach_or_detach();
        oracle_check_volume();
    }
}
