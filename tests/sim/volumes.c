#include "tests/sim/oracle.h"

bool is_database(const SimPod *pod)
{
    return pod->workload == world.database;
}

bool volume_is_live(const Machine *machine)
{
    const Disk *disk = &machine->disk;
    return disk->staged || disk->published || disk->snag == SNAG_COPIED || disk->snag == SNAG_HIDDEN;
}

static void set_in_use(Machine *machine, bool in_use)
{
    if (!world.attachable || machine->node.volume_in_use == in_use)
        return;
    machine->node.volume_in_use = in_use;
    node_changed(machine);
}

/* A kubelet renews its Lease long before it has a volume mounted. */
bool kubelet_mounts(const SimPod *pod)
{
    Machine *machine = pod->machine;
    Disk *disk = &machine->disk;
    if (machine->lease.stored_at < machine->phase_since || (disk->published && disk->published != pod))
        return false;
    set_in_use(machine, true);
    if (world.attachable && world.attached != machine)
        return false;
    tell("%s: the kubelet mounts the volume for %s", machine->name, pod->uid);
    disk->staged = disk->written = true;
    disk->published = pod;
    return true;
}

/* The kubelet trusts the driver and looks for no other mount. That flaw is not Lifeboat's, so here it waits.
 */
bool kubelet_unmounts(const SimPod *pod)
{
    Disk *disk = &pod->machine->disk;
    if (disk->snag)
        return false;
    EACH_SIM_POD (other)
        if (other != pod && is_database(other) && other->machine == pod->machine && !other->gone) {
            disk->published = disk->published == pod ? NULL : disk->published;
            return true;
        }
    *disk = (Disk){0};
    set_in_use(pod->machine, false);
    return true;
}

/* A new kubelet can mount a Terminating pod's volume before it sees that the pod is to end. One that thaws
 * still believes what it last read, and restarts a container that it finds dead. */
void kubelet_starts_on_volume(Machine *machine, bool thawed)
{
    EACH_SIM_POD (pod) {
        if (!is_database(pod) || pod->machine != machine)
            continue;
        if (thawed && pod->started && pod->terminating && pod->terminating_since > machine->phase_since &&
            pod->signalled_at != NEVER) {
            pod->alive = true;
        } else if (!thawed && pod->terminating && !pod->gone && link_is_up(&machine->link) && chance(50)) {
            tell("%s: the new kubelet mounts the volume again", machine->name);
            machine->disk.staged = true;
            machine->disk.published = pod;
        }
    }
}

void volume_attach_or_detach(void)
{
    const Machine *wanted = NULL;
    bool still_wanted = false;
    EACH_SIM_POD (pod)
        if (is_database(pod) && !pod->gone && pod->machine) {
            wanted = pod->machine;
            still_wanted |= pod->machine == world.attached;
        }
    if (world.attached != wanted &&
        (!world.attached || !(still_wanted || world.attached->node.volume_in_use))) {
        tell("the volume is attached to %s", wanted ? wanted->name : "no node");
        world.attached = wanted;
    }
}

typedef struct {
    const SimPod *pod;
    TeardownTask task;
    uint64_t serial;
} TaskCall;

static const char *inspect(const SimPod *pod)
{
    Machine *machine = pod->machine;
    machine->agent.files.knows_volume |= machine->disk.staged;
    return !machine->agent.files.knows_volume                          ? "it is not mounted"
           : machine->disk.snag == SNAG_COPIED                         ? "another namespace has it"
           : machine->disk.published && machine->disk.published != pod ? "another pod shares it"
                                                                       : NULL;
}

static const char *call_driver(Disk *disk, TeardownTask task)
{
    if (task == TASK_UNSTAGE && disk->published)
        violation("rule 6: unstaging a volume that is still published");
    if (disk->snag == SNAG_DRIVER_FAILS)
        return "the driver fails";
    bool lies = disk->snag == SNAG_DRIVER_LIES;
    if (task == TASK_UNPUBLISH && !(lies && chance(50)))
        disk->published = NULL;
    else if (task == TASK_UNSTAGE && !lies)
        disk->staged = disk->written = false;
    return NULL;
}

static void end_task(void *data)
{
    TaskCall *call = data;
    Machine *machine = call->pod->machine;
    SimAgent *agent = &machine->agent;
    bool of_driver = call->task == TASK_UNPUBLISH || call->task == TASK_UNSTAGE;
    if (!teardowns_await(&agent->core->teardowns, call->pod->uid, call->serial))
        return;
    if (of_driver && machine->disk.snag == SNAG_DRIVER_HANGS) {
        schedule(now + SECONDS(1), &agent->process, end_task, call);
        return;
    }
    const char *problem = call->task == TASK_INSPECT ? inspect(call->pod)
                          : of_driver                ? call_driver(&machine->disk, call->task)
                          : call->task != TASK_FIND_DRIVER && call->pod->alive    ? "a process is left"
                          : call->task == TASK_CONFIRM && machine->disk.published ? "it is still published"
                          : call->task == TASK_PROVE && volume_is_live(machine)   ? "its superblock is there"
                                                                                  : NULL;
    teardowns_note_task(&agent->core->teardowns, call->pod->uid, call->serial, problem,
                        clock_of(&agent->process));
    agent_wake_up(machine);
}

void host_volume_task(const SimPod *pod, const AgentCommand *command)
{
    if (command->task >= TASK_UNBIND)
        oracle_check_release_task(pod);
    schedule(now + between(1, chance(90) ? 50 : 1500), &pod->machine->agent.process, end_task,
             SCRATCH(TaskCall, pod, command->task, command->serial));
}
