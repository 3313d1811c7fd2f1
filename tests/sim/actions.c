/* The core's actions, as controller/failover/executor.c sends them and the API server answers them. */
#include "controller/failover/core/report/spec.h"
#include "controller/failover/core/step.h"
#include "controller/failover/core/write/requests.h"
#include "tests/sim/faults.h"
#include "tests/sim/oracle.h"

#define REQUEST_TIMEOUT SECONDS(5)

static const char *const ACTION_NAMES[] = {
    "read",      "taint",        "set condition",   "delete",  "delete gracefully", "release",
    "give back", "free volumes", "clear condition", "untaint", "create report",     "write spec"};

typedef struct {
    Replica *replica;
    Machine *machine;
    ActionId id;
    Loss loss;
    const ReportSpec *spec;
    int64_t precondition; /* a version or generation, or 0 for none */
    const SimPod *only;   /* the UID precondition */
    int64_t ready_needed; /* of a release */
    bool keeps_volume, removes_fence, gives_grace;
    bool dry_run, applied, refused;
    Look look;
} Call;

static SimPod *pod_by_name(const Call *call)
{
    const SimPod *meant = *call->id.pod.uid ? pod_with_uid(call->id.pod.uid) : NULL;
    EACH_SIM_POD (pod)
        if (meant && pod->workload == meant->workload && pod->slot == meant->slot && !pod->gone)
            return pod;
    return NULL;
}

static void serve_read(void *data)
{
    Call *call = data;
    const Machine *machine = call->machine;
    const SimPod *pod = pod_by_name(call);
    call->look = (Look){.at = now,
                        .node = machine->node,
                        .lease = machine->lease,
                        .report = machine->report,
                        .paused = world.paused};
    if (pod)
        call->look.pod = *pod;
    fault_between_steps(call->replica, pod_by_name(call));
}

static void on_read(void *data)
{
    Call *call = data;
    const Look *look = &call->look;
    Fresh fresh = {.node = facts_of_node(call->machine, &look->node),
                   .heartbeat = look->report.heartbeat,
                   .paused = look->paused,
                   .teardown = status_of_teardown(&look->report.teardown)};
    stamp_of(&look->lease, fresh.lease_stamp);
    if (!streq(fresh.teardown.ref.uid, call->id.pod.uid))
        fresh.teardown.id = 0;
    if (look->pod.workload)
        fresh.pod = facts_of_pod(&look->pod);
    call->replica->looks[call->machine - world.machines] = look;
    failover_read(&call->replica->cluster, &call->id, &fresh, clock_of(&call->replica->process));
    node_facts_free(&fresh.node);
    pod_facts_free(&fresh.pod);
    alarm_by(&call->replica->step, now);
}

static bool write_node(const Call *call)
{
    NodeObject *node = &call->machine->node;
    ActionKind kind = call->id.kind;
    if (call->precondition && call->precondition != node->version)
        return false;
    if (call->dry_run)
        return true;
    if (kind == ACTION_FREE_VOLUMES) {
        node->volume_in_use = call->keeps_volume;
    } else if (kind == ACTION_TAINT || kind == ACTION_UNTAINT) {
        node->marks.taint = kind == ACTION_TAINT;
        node->marks.fence &= !call->removes_fence;
    } else {
        node->marks.condition = kind == ACTION_SET_CONDITION;
        node->marked_for = node->marks.condition ? call->loss : LOSS_NONE;
    }
    oracle_check_change();
    node_changed(call->machine);
    return true;
}

static bool write_pod(Call *call)
{
    SimPod *pod = pod_by_name(call);
    if (!pod || (call->only && call->only != pod) ||
        (call->precondition && call->precondition != pod->version))
        return false;
    ActionKind kind = call->id.kind;
    call->refused = kind == ACTION_RELEASE_POD && pod->workload->kind == KIND_UNRELEASABLE;
    if (kind != ACTION_GIVE_BACK_POD)
        oracle_check_deleted(pod, &call->id);
    if (call->dry_run || call->refused)
        return !call->refused;
    oracle_check_change();
    if (kind == ACTION_DELETE_POD || kind == ACTION_DELETE_GRACEFULLY) {
        pod->deleted_by_lifeboat = kind == ACTION_DELETE_POD || pod->machine->node.marks.taint;
        pod->deleted_at = pod->workload->deleted_at = now;
        pod_delete(pod, kind == ACTION_DELETE_POD || (pod->no_grace && !call->gives_grace));
        return true;
    }
    pod->ready_needed = kind == ACTION_RELEASE_POD ? call->ready_needed : 0;
    pod_changed(pod);
    schedule(now + between(10, 100), NULL, workload_sync, pod->workload);
    return true;
}

static bool write_report(Call *call)
{
    ReportObject *report = &call->machine->report;
    if (call->precondition != report->generation)
        return false;
    oracle_check_holds(call->spec);
    report->spec = call->spec;
    call->look.report.generation = ++report->generation;
    for (size_t i = 0; i < call->spec->order_count; i++) {
        oracle_check_change();
        SimPod *pod = pod_with_uid(call->spec->orders[i].ref.uid);
        pod->ordered = pod->listed_for_stop = true;
    }
    for (size_t i = 0; i < call->spec->pending_stop_count; i++) {
        oracle_check_change();
        pod_with_uid(call->spec->pending_stops[i].order.ref.uid)->listed_for_stop = true;
    }
    for (size_t i = 0; i < call->spec->teardown_count; i++)
        if (call->spec->teardowns[i].release) {
            oracle_check_change();
            pod_with_uid(call->spec->teardowns[i].stop.ref.uid)->ordered = true;
        }
    if (call->spec->repair.target && (world.rules.dry_run || report_spec_releases(call->spec, NULL)))
        violation("rule 7: ordering a restart in a dry run, or during a release");
    report_changed(call->machine);
    api_publish_report(call->machine);
    return true;
}

static void serve_write(void *data)
{
    Call *call = data;
    call->refused =
        !call->spec && world.refusal == (*call->id.pod.uid ? REFUSE_POD_WRITES : REFUSE_NODE_WRITES);
    if (call->refused && call->id.kind == ACTION_RELEASE_POD)
        pod_with_uid(call->id.pod.uid)->release_refused = true;
    if (call->refused || call->machine->left)
        return;
    bool of_pod = *call->id.pod.uid && call->id.kind != ACTION_FREE_VOLUMES;
    bool done = call->spec ? write_report(call) : of_pod ? write_pod(call) : write_node(call);
    call->applied = done;
    tell("api: %s %s %s for %s%s", ACTION_NAMES[call->id.kind], call->machine->name, call->id.pod.uid,
         call->replica->name, done ? "" : ": outdated");
    if (!call->spec || call->spec->order_count || call->spec->pending_stop_count ||
        call->spec->teardown_count)
        fault_between_steps(call->replica, NULL);
}

static void finish(Call *call, Outcome outcome)
{
    Replica *replica = call->replica;
    Millis local = clock_of(&replica->process);
    unsigned notices = replica->notices;
    if (call->id.kind == ACTION_READ) {
        failover_read(&replica->cluster, &call->id, NULL, local);
    } else if (call->spec) {
        ReportSpec stored = report_spec_copy(call->spec);
        reports_written(&replica->cluster, &call->id, outcome, call->look.report.generation, &stored, local);
    } else {
        const char *problem = outcome == OUTCOME_REFUSED ? REFUSAL_TEXT : "no answer";
        if (outcome >= OUTCOME_FAILED)
            cluster_note_problem(&replica->cluster, call->id.node, problem);
        failover_written(&replica->cluster, &call->id, outcome, problem, local);
        if (outcome == OUTCOME_DONE)
            oracle_check_explained(replica, &call->id, replica->notices > notices);
        else if (call->applied && call->id.kind == ACTION_DELETE_POD &&
                 !pod_with_uid(call->id.pod.uid)->explained)
            violation("rule 10: no Event tells of the deletion of %s", call->id.pod.uid);
    }
    alarm_by(&replica->step, now);
}

static void on_written(void *data)
{
    const Call *call = data;
    finish(data, call->applied ? OUTCOME_DONE : call->refused ? OUTCOME_REFUSED : OUTCOME_OUTDATED);
}

static void on_failed(void *data)
{
    finish(data, OUTCOME_TIMED_OUT);
}

/* The preconditions are those of the real request. */
static void prepare_write(Call *call, const Action *action)
{
    AUTO(write_free) Write write = write_for(action, 0);
    const cJSON *preconditions =
        json_at(write.body, streq(write.method, "DELETE") ? "preconditions" : "metadata");
    const char *uid = *action->id.pod.uid ? json_text(preconditions, "uid") : "";
    call->only = *uid ? pod_with_uid(uid) : NULL;
    call->precondition = strtoll(json_text(preconditions, "resourceVersion"), NULL, 10);
    call->gives_grace = json_int(write.body, "gracePeriodSeconds", 0) > 0;
    call->keeps_volume = json_first(write.body, "status.volumesInUse");
    call->removes_fence = json_member(json_at(write.body, "metadata.annotations"), FENCED_ANNOTATION);
    call->dry_run = world.rules.dry_run && !write.own_object;
    call->ready_needed = action->release ? action->release->ready_needed : 0;
    if (json_at(write.body, "metadata.finalizers"))
        violation("rule 9: a %s of %s changes its finalizers", write.method, write.path);
}

static void prepare_spec(Call *call, const Action *action)
{
    char key[24];
    ReportSpec *spec = NEW(ReportSpec);
    *spec = report_spec_copy(action->spec);
    FORMAT(key, "%zu", map_count(&world.specs));
    map_put(&world.specs, key, spec);
    call->spec = spec;
    call->precondition = action->generation;
}

void action_start(void *data, const Action *action)
{
    Replica *replica = data;
    if (action->id.kind == ACTION_PROBE || action->id.kind == ACTION_PREFLIGHT) {
        (action->id.kind == ACTION_PROBE ? probe_start : preflight_start)(replica, action);
        return;
    }
    Call *call = SCRATCH(Call, replica, machine_named(action->id.node), action->id, action->loss);
    Request request = {.client = &replica->process,
                       .link = &replica->link,
                       .timeout = REQUEST_TIMEOUT,
                       .serve = serve_read,
                       .answer = on_read,
                       .fail = on_failed,
                       .data = call};
    if (action->id.kind != ACTION_READ) {
        /* The client holds writes back, as kube_allow_writes_until has it do. */
        request.latest = now + replica->election.leading_until - clock_of(&replica->process);
        if (request.latest <= now) {
            schedule(now, &replica->process, on_failed, call);
            return;
        }
        request.serve = serve_write;
        request.answer = on_written;
        (action->spec ? prepare_spec : prepare_write)(call, action);
        oracle_check_write(replica, call->machine, &action->id);
    }
    request_send(request);
}
