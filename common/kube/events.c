#include "common/kube/events.h"

#include "common/base/text.h"
#include "common/io/log.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_QUEUED = 1000
};

struct Recorder {
    Kube *kube;
    char component[LABEL_SIZE], host[NAME_SIZE];
    cJSON *queue;
    int queued;
    KubeCall *call;
    Timer retry;
    unsigned failures;
    Random random;
    ThrottledWarning warning;
};

Subject pod_subject(const PodRef *pod)
{
    return (Subject){
        .api_version = "v1", .kind = "Pod", .namespace = pod->namespace, .name = pod->name, .uid = pod->uid};
}

static void send_next(void *user);

static void on_stored(void *user, KubeReply *reply)
{
    Recorder *recorder = user;
    bool passing = reply->status == 0 || reply->status == 401 || reply->status == 429 || reply->status >= 500;
    recorder->call = NULL;
    if (passing) {
        warn_throttled(&recorder->warning, "storing Events", reply->error.text);
        Millis delay = jitter(&recorder->random, backoff(++recorder->failures, 500, SECONDS(10)), 25);
        timer_after(&recorder->retry, reply->retry_after + delay);
        return;
    }
    /* An Event's name is fixed when it is queued, so a conflict means that an earlier attempt got through. */
    if (!kube_ok(reply) && reply->status != 409)
        log_warning("an Event was refused: %s", reply->error.text);
    warning_over(&recorder->warning, "storing Events");
    recorder->failures = 0;
    recorder->queued--;
    cJSON_DeleteItemFromArray(recorder->queue, 0);
    send_next(recorder);
}

static void send_next(void *user)
{
    Recorder *recorder = user;
    const cJSON *event = recorder->queue->child;
    if (!event || recorder->call || timer_running(&recorder->retry))
        return;
    autofree char *path = xformat("/api/v1/namespaces/%s/events", json_text(event, "metadata.namespace"));
    recorder->call = kube_send(recorder->kube, &(KubeRequest){.method = "POST", .path = path, .body = event},
                               on_stored, recorder);
}

static void fill_event(Recorder *recorder, cJSON *event, const Subject *subject)
{
    bool namespaced = subject->namespace && *subject->namespace;
    char name[NAME_SIZE];
    FORMAT(name, "lifeboat.%llx.%08llx", (long long)wall_clock(),
           (long long)random_between(&recorder->random, 0, UINT32_MAX));
    json_put_text(event, "apiVersion", "v1");
    json_put_text(event, "kind", "Event");
    json_put_text(event, "metadata.name", name);
    json_put_text(event, "metadata.namespace", namespaced ? subject->namespace : "default");
    json_put_text(event, "involvedObject.apiVersion", subject->api_version);
    json_put_text(event, "involvedObject.kind", subject->kind);
    json_put_text(event, "involvedObject.namespace", namespaced ? subject->namespace : "");
    json_put_text(event, "involvedObject.name", subject->name);
    json_put_nonempty(event, "involvedObject.uid", subject->uid ? subject->uid : "");
    json_put_text(event, "source.component", recorder->component);
    json_put_text(event, "source.host", recorder->host);
    json_put_text(event, "firstTimestamp", timestamp_text(wall_clock()).text);
    json_put_text(event, "lastTimestamp", json_text(event, "firstTimestamp"));
    json_put_int(event, "count", 1);
}

void recorder_event(Recorder *recorder, const Subject *subject, bool warning, const char *reason,
                    const char *format, ...)
{
    char text[800], message[1000], object[2 * NAME_SIZE];
    bool namespaced = subject->namespace && *subject->namespace;
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    ESCAPE(message, text);
    FORMAT(object, "%s %s%s%s", subject->kind, namespaced ? subject->namespace : "", namespaced ? "/" : "",
           subject->name);
    log_event(warning ? LOG_WARNING : LOG_NOTICE, reason, object, "%s", message);
    if (recorder->queued >= MAX_QUEUED)
        return;

    cJSON *event = json_append_object(recorder->queue);
    recorder->queued++;
    fill_event(recorder, event, subject);
    json_put_text(event, "type", warning ? "Warning" : "Normal");
    json_put_text(event, "reason", reason);
    json_put_text(event, "message", message);
    send_next(recorder);
}

bool recorder_is_idle(const Recorder *recorder)
{
    return recorder->queued == 0;
}

Recorder *recorder_new(Kube *kube, const char *component, const char *host)
{
    Recorder *recorder = NEW(Recorder);
    *recorder = (Recorder){.kube = kube, .queue = cJSON_CreateArray(), .random = random_seeded()};
    COPY(recorder->component, component);
    COPY(recorder->host, host);
    timer_init(&recorder->retry, send_next, recorder);
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;
    kube_cancel(recorder->call);
    timer_stop(&recorder->retry);
    cJSON_Delete(recorder->queue);
    free(recorder);
}
