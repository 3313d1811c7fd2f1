/* What the rest of the cluster does to pods: the scheduler places them, kubelets run them, the node
 * controller notices silent kubelets, and the garbage collector removes the pods of a deleted Node. */
#include "tests/sim/oracle.h"

#define NODE_MONITOR_GRACE SECONDS(50)
#define ORPHANS_GO_AFTER SECONDS(40)

static bool has_room(const SimPod *pod, const Machine *machine)
{
    int cpus = KINDS[pod->workload->kind].cpus;
    if (!cpus)
        return true;
    EACH_SIM_POD (other)
        if (!streq(other->uid, pod->uid) && other->machine == machine && !other->gone && !other->finished)
            cpus += KINDS[other->workload->kind].cpus;
    return cpus <= machine->cpus;
}

bool pod_fits(const SimPod *pod, const Machine *machine)
{
    Kind kind = pod->workload->kind;
    return machine->node.ready == READY_TRUE &&
           (kind == KIND_TOLERANT || (!machine->node.unschedulable && !machine->node.marks.taint)) &&
           (kind != KIND_PINNED || pod->workload->zone == machine->zone) && has_room(pod, machine) &&
           !(names_claim(pod) && (machine->lacks_driver || machine->at_attach_limit));
}

void pod_bind(SimPod *pod, Machine *machine)
{
    tell("%s of %s is placed on %s", pod->uid, pod->workload->name, machine->name);
    pod->machine = machine;
    pod->placed_at = now;
    pod_changed(pod);
}

/* A node that has just been emptied is attractive, so the scheduler prefers a tainted one if it may. */
void pod_place(SimPod *pod)
{
    Machine *chosen = NULL;
    int64_t best = -1;
    EACH_MACHINE (machine) {
        int64_t score = between(0, 99) + (machine->node.marks.taint ? 50 : 0);
        if (pod_fits(pod, machine) && may_join_sharers(pod, machine) && score > best) {
            best = score;
            chosen = machine;
        }
    }
    EACH_SIM_POD (original)
        if (now == 0 && original->workload == pod->workload->twin_of && original->slot == pod->slot)
            chosen = original->machine;
    if (chosen)
        pod_bind(pod, chosen);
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
    if (pod->tracked)
        schedule(now + between(10, 100), NULL, workload_sync, pod->workload);
}

/* That takes them out of their Services. */
void node_turned_unready(const Machine *machine)
{
    EACH_SIM_POD (pod)
        if (pod->machine == machine)
            pod_set_ready(pod, false);
}

static void report_end(SimPod *pod)
{
    tell("%s: the kubelet reports the end of %s", pod->machine->name, pod->uid);
    pod->succeeded = pod->started && !pod->exit_code;
    pod_finish(pod);
}

/* SIGTERM comes at once, whatever the grace period. Only the SIGKILL waits for its end. */
static void terminate(SimPod *pod)
{
    bool holds_out = pod->ignores_sigterm && now < pod->terminating_since + pod->deletion_grace;
    if (pod->alive && !holds_out && !(is_database(pod) && pod->machine->disk.snag == SNAG_UNKILLABLE)) {
        tell("%s: the kubelet ends %s", pod->machine->name, pod->uid);
        pod_end_process(pod);
    }
    if (!pod->alive && pod->tracked && !pod->finished)
        report_end(pod);
    if (!pod->alive && (!names_claim(pod) || kubelet_unmounts(pod)))
        pod_delete(pod, 0);
}

/* Also one that the agent has stopped, unless the pod is deleted. */
static void start(SimPod *pod)
{
    if (names_claim(pod) && !kubelet_mounts(pod))
        return;
    tell("%s: the kubelet starts %s", pod->machine->name, pod->uid);
    oracle_check_start(pod);
    pod->alive = pod->started = true;
    pod->alive_since = now;
    pod->boot = pod->machine->boot;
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
    else if (!pod->alive && !pod->finished && pod->started && is_job(pod->workload))
        report_end(pod);
    else if (!pod->alive && !pod->finished)
        start(pod);
    else if (!pod->finished && now >= MAX(pod->alive_since + pod->workload->start_time, world.unready_until))
        pod_set_ready(pod, true);
}

static void collect_orphan(SimPod *pod)
{
    if ((pod->forced && !pod->tracked) || now < pod->machine->left_at + ORPHANS_GO_AFTER)
        return;
    tell("the garbage collector removes %s", pod->uid);
    pod->disrupted |= !pod->finished;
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
        job_work(pod);
    EACH_SIM_POD (pod)
        if (!pod->machine && !pod->terminating)
            pod_place(pod);
        else if (pod->machine && pod->machine->left)
            collect_orphan(pod);
        else if (pod->machine && kubelet_works(pod->machine))
            sync_pod(pod);
    connections_tick();
    oracle_check_requests();
    oracle_compare_twins();
    if (world.database) {
        volume_attach_or_detach();
        oracle_check_volume();
    }
}
