/* The core's actions, as controller/failover/executor.c sends them and the API server answers them. */
#include "controller/failover/core/report/spec.h"
#include "controller/failover/core/step.h"
#include "controller/failover/core/write/requests.h"
#include "tests/sim/faults.h"
#include "tests/sim/oracle.h"

#define REQUEST_TIMEOUT SECONDS(5)

typedef struct {
    Replica *replica;
    Machine *machine;
    ActionId id;
    ActionId target; /* the same, but with the pod that is written to; an undo deletes another */
    Loss loss;
    const ReportSpec *spec;
    int64_t precondition; /* a version or generation, or 0 for none */
    const SimPod *only;   /* the UID precondition */
    const cJSON *body;    /* NULL for a spec */
    PodChange change;
    const Look *basis; /* the last fresh read before a write, or NULL */
    bool dry_run, applied, refused, needs_event;
    bool detaches;  /* it deletes a VolumeAttachment */
    bool throttled; /* an eviction, by its budget */
    Look look;
} Call;

static SimPod *pod_by_name(const Call *call)
{
    const SimPod *meant = *call->id.pod.uid ? pod_with_uid(call->target.pod.uid) : NULL;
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
                        .paused = world.paused,
                        .node_gone = machine->left};
    if (pod)
        call->look.pod = *pod;
    fault_between_steps(call->replica, pod_by_name(call));
}

static void take_answers(const ReportObject *report, const char *uid, Fresh *fresh)
{
    const TeardownStatus *teardown = teardown_status_of(report->teardowns, report->teardown_count, uid);
    if (teardown)
        fresh->teardown = *teardown;
    for (size_t i = 0; i < report->stop_count; i++) {
        const StopStatus *stop = &report->stops[i];
        if (!streq(stop->ref.uid, uid))
            continue;
        fresh->stop = stop->state;
        for (size_t j = 0; j < stop->exit_count; j++)
            fresh->exits[fresh->exit_count++] = stop->exits[j];
    }
}

static void on_read(void *data)
{
    Call *call = data;
    const Look *look = &call->look;
    Fresh fresh = {.paused = look->paused};
    if (look->node_gone) { /* its Lease and its report have gone with it */
        node_facts_read(NULL, &fresh.node);
    } else {
        fresh.node = facts_of_node(call->machine, &look->node);
        fresh.heartbeat = look->report.heartbeat;
        take_answers(&look->report, call->id.pod.uid, &fresh);
        stamp_of(&look->lease, fresh.lease_stamp);
    }
    if (look->pod.workload)
        pod_facts_read(fresh.pod_object = (cJSON *)look->pod.object, &fresh.pod);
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
        node->volume_in_use = json_first(call->body, "status.volumesInUse");
    } else if (kind == ACTION_TAINT || kind == ACTION_UNTAINT) {
        node->marks.taint = kind == ACTION_TAINT;
        node->marks.fence &= !json_member(json_at(call->body, "metadata.annotations"), FENCED_ANNOTATION);
    } else {
        node->marks.condition = kind == ACTION_SET_CONDITION;
        node->marked_for = node->marks.condition ? call->loss : LOSS_NONE;
    }
    oracle_check_change();
    node_changed(call->machine);
    return true;
}

static bool detach(const Call *call)
{
    if (!call->dry_run)
        call->machine->node.volume_in_use = false;
    return true;
}

static bool admission_refuses(const SimPod *pod, const Call *call)
{
    Kind kind = pod->workload->kind;
    return call->change.kind != CHANGE_DELETE &&
           (kind == KIND_UNPATCHABLE ||
            (kind == KIND_FIXED_OWNER && json_at(call->body, "metadata.ownerReferences")));
}

static bool write_pod(Call *call)
{
    SimPod *pod = pod_by_name(call);
    if (!pod || (call->only && call->only != pod) ||
        (call->precondition && call->precondition != pod->version))
        return false;
    call->refused = admission_refuses(pod, call);
    oracle_check_target(pod, &call->target, call->change);
    call->throttled = call->change.evicts && pod->workload->has_budget && pod->ready && !pod->terminating &&
                      !disruptions_allowed(pod->workload);
    if (call->dry_run || call->refused || call->throttled)
        return !call->refused && !call->throttled;
    oracle_check_change();
    oracle_note_change(pod, call->basis, call->change);
    bool was_active = pod_is_active(pod), was_terminating = pod->terminating;
    if (call->change.kind == CHANGE_DELETE) {
        pod->disrupted |= call->change.evicts;
        pod_delete(pod, call->change.grace);
        call->needs_event = !was_terminating || !call->change.grace;
    } else if (call->change.kind == CHANGE_DISRUPT) {
        pod->disrupted = true;
        pod_changed(pod);
    } else if (call->change.kind == CHANGE_FINISH) {
        pod_patch_status(pod, call->body);
        oracle_check_final_status(pod, call->basis);
    } else {
        pod_patch(pod, call->body);
        call->needs_event = is_replicated(pod->workload) && was_active != pod_is_active(pod);
    }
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
        pod_with_uid(call->spec->orders[i].ref.uid)->ordered = true;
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

static void tell_write(const Call *call)
{
    autofree char *body = is_verbose() && call->body ? json_print(call->body) : NULL;
    tell("api: %s %s %s%s%s %s", call->replica->name,
         call->spec                           ? "writes the report of"
         : call->change.kind == CHANGE_DELETE ? "deletes"
                                              : "patches",
         call->change.kind ? call->target.pod.uid : call->machine->name, call->refused ? " (refused)" : "",
         call->applied || call->refused ? "" : " (outdated)", body ? body : "");
}

static void serve_write(void *data)
{
    Call *call = data;
    call->refused =
        !call->spec && world.refusal == (*call->id.pod.uid ? REFUSE_POD_WRITES : REFUSE_NODE_WRITES);
    if (!call->refused && call->change.kind)
        call->applied = write_pod(call);
    else if (!call->refused && call->detaches)
        call->applied = detach(call);
    else if (!call->refused && !call->machine->left)
        call->applied = call->spec ? write_report(call) : write_node(call);
    if (call->refused && call->change.kind == CHANGE_MARK)
        pod_with_uid(call->id.pod.uid)->patch_refused = true;
    tell_write(call);
    if (!call->refused && (!call->spec || call->spec->order_count || call->spec->teardown_count))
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
        bool forced = call->change.kind == CHANGE_DELETE && !call->change.grace;
        if (outcome == OUTCOME_DONE && forced)
            oracle_note_removal(replica, pod_with_uid(call->target.pod.uid));
        bool still_matters = call->change.kind || !call->machine->left;
        if (outcome == OUTCOME_DONE && call->needs_event && still_matters && replica->notices == notices)
            violation("rule 10: a write to %s %s was not explained", call->id.node, call->id.pod.uid);
        else if (call->applied && forced && !pod_with_uid(call->target.pod.uid)->explained &&
                 !pod_with_uid(call->id.pod.uid)->explained)
            violation("rule 10: no Event tells of the deletion of %s", call->target.pod.uid);
    }
    alarm_by(&replica->step, now);
}

static void on_written(void *data)
{
    const Call *call = data;
    finish(data, call->applied     ? OUTCOME_DONE
                 : call->refused   ? OUTCOME_REFUSED
                 : call->throttled ? OUTCOME_FAILED
                                   : OUTCOME_OUTDATED);
}

static void on_failed(void *data)
{
    finish(data, OUTCOME_TIMED_OUT);
}

/* NULL unless it is a deletion or an eviction. */
static const cJSON *deletion_options(const Write *write)
{
    return streq(write->method, "DELETE") ? write->body : json_at(write->body, "deleteOptions");
}

static PodChange change_of(const Write *write, const SimPod *pod)
{
    if (deletion_options(write))
        return (PodChange){
            CHANGE_DELETE,
            SECONDS(json_int(deletion_options(write), "gracePeriodSeconds", own_grace(pod) / 1000)),
            strstr(write->path, "/eviction")};
    if (strstr(write->path, "/status"))
        return (PodChange){json_at(write->body, "status.phase") ? CHANGE_FINISH : CHANGE_DISRUPT};
    if (!streq(write->content_type, STRATEGIC_PATCH))
        violation("the model: it cannot apply %s to a pod", write->content_type);
    SimPod patched = *pod;
    pod_apply_patch(&patched, write->body);
    bool marks = patched.replacing > pod->replacing || patched.stopping > pod->stopping ||
                 patched.selected < pod->selected ||
                 (pod->controller == CONTROLLER_OWNER && patched.controller != CONTROLLER_OWNER);
    return (PodChange){marks ? CHANGE_MARK : CHANGE_RESTORE};
}

/* What it does, and its preconditions, are those of the real request. */
static void prepare_write(Call *call, const Action *action)
{
    AUTO(write_free) Write write = write_for(action, 0);
    const cJSON *preconditions = deletion_options(&write) ? json_at(deletion_options(&write), "preconditions")
                                                          : json_at(write.body, "metadata");
    const char *uid = *action->id.pod.uid ? json_text(preconditions, "uid") : "";
    if (json_at(write.body, "metadata.finalizers"))
        violation("rule 9: a %s of %s changes its finalizers", write.method, write.path);
    call->only = *uid ? pod_with_uid(uid) : NULL;
    call->precondition = strtoll(json_text(preconditions, "resourceVersion"), NULL, 10);
    call->dry_run = world.rules.dry_run && !write.own_object;
    call->basis = call->replica->looks[call->machine - world.machines];
    call->detaches = strstr(write.path, "/volumeattachments/");
    if (strstr(write.path, "/pods/")) {
        call->target.pod = action->sharers ? action->sharers->idle : action->pod->ref;
        bool was_read = call->basis && streq(call->basis->pod.uid, call->target.pod.uid);
        call->change = change_of(&write, was_read ? &call->basis->pod : pod_with_uid(call->target.pod.uid));
    }
    call->needs_event = call->change.kind ? call->dry_run && call->change.kind == CHANGE_DELETE
                                          : !json_at(write.body, "status.conditions");
    call->body = keep_json(TAKE(write.body));
}

static void release_spec(void *spec)
{
    report_spec_free(spec);
    free(spec);
}

static void prepare_spec(Call *call, const Action *action)
{
    ReportSpec *spec = keep(NEW(ReportSpec), release_spec);
    *spec = report_spec_copy(action->spec);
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
    Call *call = SCRATCH(Call, replica, machine_named(action->id.node), action->id, action->id, action->loss);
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
        oracle_check_write(replica, call->machine, &call->target, call->change);
    }
    request_send(request);
}
