#include "controller/incident/writer.h"

#include "common/io/log.h"
#include "common/kube/watch.h"
#include "controller/incident/core/incidents.h"

/* A burst of changes to pods has a step each, and with many incidents following them all takes time. */
#define STEP_GAP_PER_INCIDENT 2

struct Chronicler {
    Controller *controller;
    Ledger ledger;
    Watch *watch;
    KubeCall *call;
    const char *method;
    bool stopping;
    Millis next_step_at;
    ThrottledWarning warning;
};

static bool is_recording(const Chronicler *chronicler)
{
    const Cluster *cluster = &chronicler->controller->cluster;
    return (cluster->leading || chronicler->stopping) && !cluster->shadowing;
}

static void on_written(void *user, KubeReply *reply)
{
    Chronicler *chronicler = user;
    chronicler->call = NULL;
    if (ledger_note_written(&chronicler->ledger, chronicler->method, reply->status, monotonic_clock()))
        warning_over(&chronicler->warning, "writing NodeIncidents");
    else
        warn_throttled(&chronicler->warning, "writing NodeIncidents", reply->error.text);
}

static void write_next(Chronicler *chronicler, Instant at)
{
    AUTO(ledger_write_free) LedgerWrite write = {0};
    if (!watch_is_live(chronicler->watch) ||
        !ledger_next_write(&chronicler->ledger, chronicler->stopping, at, &write))
        return;
    KubeRequest request = {
        .method = write.method, .path = write.path, .body = write.body, .content_type = write.content_type};
    chronicler->method = write.method;
    chronicler->call = kube_send(chronicler->controller->kube, &request, on_written, chronicler);
}

void chronicler_step(Chronicler *chronicler, Millis now)
{
    Cluster *cluster = &chronicler->controller->cluster;
    Instant at = {now, wall_clock()};
    if (!is_recording(chronicler) || !cluster_can_see(cluster, now))
        return;
    if (now >= chronicler->next_step_at) {
        ledger_step(&chronicler->ledger, cluster, at);
        chronicler->next_step_at = now + STEP_GAP_PER_INCIDENT * (Millis)map_count(&chronicler->ledger.open);
    }
    if (!cluster->crowded)
        write_next(chronicler, at);
}

void chronicler_note(Chronicler *chronicler, const Notice *notice)
{
    if (is_recording(chronicler))
        ledger_hear(&chronicler->ledger, &chronicler->controller->cluster, notice,
                    (Instant){monotonic_clock(), wall_clock()});
}

bool chronicler_flush(Chronicler *chronicler)
{
    chronicler->stopping = true;
    if (is_recording(chronicler))
        write_next(chronicler, (Instant){monotonic_clock(), wall_clock()});
    return !chronicler->call;
}

static void on_incident(void *user, const cJSON *object)
{
    Chronicler *chronicler = user;
    ledger_note_stored(&chronicler->ledger, object, is_recording(chronicler), monotonic_clock());
}

static void on_incident_gone(void *user, const ObjectId *id)
{
    Chronicler *chronicler = user;
    ledger_forget_stored(&chronicler->ledger, id->name, is_recording(chronicler));
}

Chronicler *chronicler_new(Controller *controller)
{
    Chronicler *chronicler = NEW(Chronicler);
    chronicler->controller = controller;
    chronicler->watch = watch_new(controller->kube, &(WatchSpec){.query = {INCIDENTS_PATH, .whole = true},
                                                                 .optional = true,
                                                                 .updated = on_incident,
                                                                 .removed = on_incident_gone,
                                                                 .user = chronicler});
    return chronicler;
}

void chronicler_free(Chronicler *chronicler)
{
    if (!chronicler)
        return;
    kube_cancel(chronicler->call);
    watch_free(chronicler->watch);
    ledger_free(&chronicler->ledger);
    free(chronicler);
}
