#include "controller/failover/executor.h"

#include "common/io/log.h"
#include "controller/failover/core/failover.h"
#include "controller/failover/core/reports.h"
#include "controller/failover/writes.h"

#include <sys/queue.h>

#define REQUEST_TIMEOUT SECONDS(5)

typedef enum {
    PART_NODE,
    PART_LEASE,
    PART_REPORT,
    PART_NAMESPACE,
    PART_POD,
    PART_COUNT
} PartKind;

typedef struct Errand Errand;

typedef struct {
    Errand *errand;
    KubeCall *call;
} Part;

/* One action: a write, or the reads that make up a fresh look at a node. */
struct Errand {
    Executor *executor;
    LIST_ENTRY(Errand) link;
    Ticket ticket;
    Part parts[PART_COUNT];
    int outstanding;
    bool failed;
    Fresh fresh;
};

struct Executor {
    Controller *controller;
    LIST_HEAD(, Errand) errands;
    Complaint reading, reporting;
};

static void errand_free(Errand *errand)
{
    LIST_REMOVE(errand, link);
    for (PartKind kind = 0; kind < PART_COUNT; kind++)
        kube_cancel(errand->parts[kind].call);
    node_facts_free(&errand->fresh.node);
    pod_facts_free(&errand->fresh.pod);
    free(errand);
}

static void take_part(Fresh *fresh, PartKind kind, const cJSON *object)
{
    if (kind == PART_NODE)
        node_facts_read(object, &fresh->node);
    else if (kind == PART_LEASE)
        COPY(fresh->lease_stamp, json_text(object, "spec.renewTime"));
    else if (kind == PART_REPORT)
        fresh->beat = beat_read(object);
    else if (kind == PART_NAMESPACE)
        fresh->paused = !object || is_paused(object);
    else
        pod_facts_read(object, &fresh->pod);
}

static void on_part(void *user, KubeReply *reply)
{
    Part *part = user;
    Errand *errand = part->errand;
    Executor *executor = errand->executor;
    part->call = NULL;
    if (reply->status == 404 || (kube_ok(reply) && *json_text(reply->body, "metadata.uid"))) {
        take_part(&errand->fresh, (PartKind)(part - errand->parts), kube_ok(reply) ? reply->body : NULL);
    } else {
        errand->failed = true;
        complain(&executor->reading, "confirming a verdict",
                 kube_ok(reply) ? "the reply is not an object" : reply->error.text);
    }
    if (--errand->outstanding > 0)
        return;
    if (!errand->failed)
        complaint_over(&executor->reading, "confirming a verdict");
    failover_read(&executor->controller->cluster, &errand->ticket, errand->failed ? NULL : &errand->fresh,
                  monotonic_clock());
    controller_wake(executor->controller);
    errand_free(errand);
}

/* A GET that names no resourceVersion is answered from etcd, and never from a cache. */
static void read_part(Errand *errand, PartKind kind, const char *collection, const char *name)
{
    autofree char *path = xformat("%s/%s", collection, name);
    KubeRequest request = {.path = path, .timeout = REQUEST_TIMEOUT};
    errand->parts[kind] = (Part){
        errand, kube_send(errand->executor->controller->kube, &request, on_part, &errand->parts[kind])};
    errand->outstanding++;
}

static void start_reads(Errand *errand)
{
    const Ticket *ticket = &errand->ticket;
    read_part(errand, PART_NODE, "/api/v1/nodes", ticket->node);
    read_part(errand, PART_LEASE, NODE_LEASES_PATH, ticket->node);
    read_part(errand, PART_REPORT, REPORTS_PATH, ticket->node);
    read_part(errand, PART_NAMESPACE, "/api/v1/namespaces", LIFEBOAT_NAMESPACE);
    if (*ticket->pod.uid) {
        autofree char *pods = xformat("/api/v1/namespaces/%s/pods", ticket->pod.namespace);
        read_part(errand, PART_POD, pods, ticket->pod.name);
    }
}

static void on_report_written(Errand *errand, const KubeReply *reply, Outcome outcome)
{
    Executor *executor = errand->executor;
    Spec stored;
    /* A JSON patch whose test fails gets 422. So does a spec that the CRD rejects, but that lasts. */
    if (reply->status == 422 && !json_first(reply->body, "details.causes"))
        outcome = OUTCOME_OUTDATED;
    if (outcome == OUTCOME_FAILED)
        complain(&executor->reporting, "writing NodeReports", reply->error.text);
    else
        complaint_over(&executor->reporting, "writing NodeReports");
    spec_read(reply->body, &stored);
    reports_written(&executor->controller->cluster, &errand->ticket, outcome,
                    json_int(reply->body, "metadata.generation", 0), &stored, monotonic_clock());
}

static void on_written(void *user, KubeReply *reply)
{
    Errand *errand = user;
    Controller *controller = errand->executor->controller;
    Outcome outcome = kube_ok(reply)                                 ? OUTCOME_DONE
                      : reply->status == 404 || reply->status == 409 ? OUTCOME_OUTDATED
                                                                     : OUTCOME_FAILED;
    errand->parts[0].call = NULL;
    if (errand->ticket.kind == ACTION_CREATE_REPORT || errand->ticket.kind == ACTION_WRITE_SPEC)
        on_report_written(errand, reply, outcome);
    else
        failover_written(&controller->cluster, &errand->ticket, outcome, reply->error.text,
                         monotonic_clock());
    controller_wake(controller);
    errand_free(errand);
}

void executor_act(Executor *executor, const Action *action)
{
    Errand *errand = NEW(Errand);
    errand->executor = executor;
    errand->ticket = action->ticket;
    LIST_INSERT_HEAD(&executor->errands, errand, link);
    if (action->ticket.kind == ACTION_READ) {
        start_reads(errand);
        return;
    }
    AUTO(write_free) Write write = write_for(action, wall_clock());
    KubeRequest request = {write.method,
                           write.path,
                           write.body,
                           write.content_type,
                           .timeout = REQUEST_TIMEOUT,
                           .dry_run = executor->controller->settings.rules.dry_run && !write.own_object};
    errand->parts[0].call = kube_send(executor->controller->kube, &request, on_written, errand);
}

bool executor_is_idle(const Executor *executor)
{
    return LIST_EMPTY(&executor->errands);
}

Executor *executor_new(Controller *controller)
{
    Executor *executor = NEW(Executor);
    executor->controller = controller;
    return executor;
}

void executor_free(Executor *executor)
{
    while (executor && !LIST_EMPTY(&executor->errands))
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): that also unlinks it */
        errand_free(LIST_FIRST(&executor->errands));
    free(executor);
}
