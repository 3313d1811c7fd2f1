/* Probes and preflights, as controller/failover/prober.c and controller/preflight/ would answer them. */
#include "controller/failover/core/node/probes.h"
#include "controller/preflight/core/schedule.h"
#include "controller/preflight/core/workload.h"
#include "tests/sim/world.h"

typedef struct {
    Replica *replica;
    ActionId id;
    Millis began_at;
    PortAnswer answer;
} PortProbe;

static void on_probed(void *data)
{
    const PortProbe *probe = data;
    Replica *replica = probe->replica;
    ProbeRecord *record = &replica->probes[machine_named(probe->id.node) - world.machines];
    record->last_accepted = probe->answer == PORT_ACCEPTED;
    record->accepted_at = record->last_accepted ? probe->began_at : record->accepted_at;
    record->failing_since =
        probe->answer == PORT_SILENT ? MIN(record->failing_since, probe->began_at) : NEVER;
    probes_note(&replica->cluster, &probe->id, probe->answer, clock_of(&replica->process));
    if (probe->answer != PORT_ACCEPTED)
        alarm_by(&replica->step, now);
}

void probe_start(Replica *replica, const Action *action)
{
    const Machine *machine = machine_named(action->id.node);
    Millis cut_until = MAX(MAX(machine->link.cut_until, machine->port_blocked_until),
                           MAX(replica->link.cut_until, replica->nodes_cut_until));
    bool lost = world.probes_filtered || machine->phase == PHASE_OFF || now < cut_until ||
                (now < machine->link.flaky_until && chance(20));
    PortAnswer answer = lost ? PORT_SILENT : machine->phase >= PHASE_RUNNING ? PORT_ACCEPTED : PORT_REFUSED;
    schedule(now + (lost ? PORT_TIMEOUT : between(1, 5)), &replica->process, on_probed,
             SCRATCH(PortProbe, replica, action->id, now, answer));
}

/* The real check reads the owners and lists their pods. Room and volumes are the model's answers. */
typedef struct {
    Replica *replica;
    ActionId id;
    PreflightDepth depth;
    WorkloadCheck *check;
    const cJSON **pods; /* of the workload, as they were listed */
    size_t count;
    int available;
} Inquiry;

static void list_pods(void *data)
{
    Inquiry *inquiry = data;
    const Workload *workload = pod_with_uid(inquiry->id.pod.uid)->workload;
    inquiry->pods = (const cJSON **)scratch(world.pod_count * sizeof(const cJSON *));
    EACH_SIM_POD (pod)
        if (pod->workload == workload && !pod->gone) {
            inquiry->pods[inquiry->count++] = pod->object;
            inquiry->available += pod_is_active(pod) && pod_is_available(pod);
        }
}

static void run_check(const Inquiry *inquiry, const Workload *workload)
{
    KubeReply reply = {0};
    for (KubeStep step = {0}; workload_check_next(inquiry->check, &reply, &step); step = (KubeStep){0}) {
        cJSON_Delete(reply.body);
        reply = (KubeReply){.status = 200};
        for (size_t i = 0; step.list.path && i < inquiry->count; i++)
            workload_check_listed(inquiry->check, inquiry->pods[i]);
        if (!step.list.path)
            reply.body = owner_object(workload, strstr(step.request.path, "/deployments/") != NULL,
                                      inquiry->available);
    }
    cJSON_Delete(reply.body);
}

static void finish(const Inquiry *inquiry, Preflight *preflight)
{
    preflight->depth = inquiry->depth;
    preflights_note(&inquiry->replica->cluster, &inquiry->id, preflight,
                    clock_of(&inquiry->replica->process));
    alarm_by(&inquiry->replica->step, now);
}

static void on_listed(void *data)
{
    const Inquiry *inquiry = data;
    const Cluster *cluster = &inquiry->replica->cluster;
    const SimPod *pod = pod_with_uid(inquiry->id.pod.uid);
    run_check(inquiry, pod->workload);
    Preflight preflight = *workload_check_result(inquiry->check);
    Volume volume = {.name = "volume", .driver = "driver", .handle = "handle"};
    preflight.volumes = &volume;
    preflight.volume_count = is_database(pod);
    EACH_MACHINE (machine)
        if (pod_fits(pod, machine) && node_is_sound(cluster, map_get(&cluster->nodes, machine->name))) {
            preflight.has_room = true;
            COPY(preflight.room_on, machine->name);
        }
    preflight.has_room |= inquiry->depth == PREFLIGHT_ADMISSION;
    finish(inquiry, &preflight);
}

static void on_failed(void *data)
{
    finish(data, &(Preflight){.failed = true});
}

static void release_check(void *check)
{
    workload_check_free(check);
}

void preflight_start(Replica *replica, const Action *action)
{
    Action owners_only = *action;
    owners_only.depth = PREFLIGHT_WORKLOAD;
    owners_only.stateful = false;
    WorkloadCheck *check = keep(workload_check_new(&replica->cluster, &owners_only), release_check);
    request_send((Request){.client = &replica->process,
                           .link = &replica->link,
                           .timeout = SECONDS(10),
                           .serve = list_pods,
                           .answer = on_listed,
                           .fail = on_failed,
                           .data = SCRATCH(Inquiry, replica, action->id, action->depth, check)});
}
