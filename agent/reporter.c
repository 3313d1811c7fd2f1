#include "agent/reporter.h"

#include "agent/core/heartbeat_schedule.h"
#include "agent/eventlog.h"
#include "agent/kubelet_monitor.h"
#include "agent/pod_monitor.h"
#include "agent/pod_stopper.h"
#include "agent/shutdown.h"
#include "common/base/text.h"
#include "common/io/log.h"
#include "common/kube/watch.h"

static const Metric BEATS = {
    "lifeboat_agent_heartbeats_total", "Heartbeats, by whether the API server stored them.", {"result"}};

struct Heartbeat {
    Agent *agent;
    Pulse pulse;
    Timer timer;
    KubeCall *call;
    Watch *watch;
    cJSON *spec;
    bool report_exists;
    int64_t stored_at;
    Error problem;
    Complaint complaint;
};

static void schedule(Heartbeat *heartbeat)
{
    /* While the watch says that there is no report, a write could only fail. */
    bool missing = heartbeat->watch && watch_is_live(heartbeat->watch) && !heartbeat->report_exists &&
                   heartbeat->pulse.failures > 0;
    timer_at(&heartbeat->timer, heartbeat->watch && !missing ? pulse_due_at(&heartbeat->pulse) : NEVER);
}

static cJSON *describe(const Heartbeat *heartbeat)
{
    const Agent *agent = heartbeat->agent;
    cJSON *status = cJSON_CreateObject();
    json_put_text(status, "bootID", agent->boot_id);
    json_put_int(status, "heartbeat.sequence", heartbeat->pulse.sequence);
    json_put_text(status, "heartbeat.time", timestamp_text(wall_clock()).text);
    json_put_text(status, "agent.version", LIFEBOAT_VERSION);
    json_put_text(status, "agent.sensor", agent->tracer ? "ebpf" : "fallback");
    json_put_nonempty(status, "agent.sensorProblem", agent->sensor_problem.text);
    json_put_flag(status, "agent.stopping", agent->stopping);
    json_put_flag(status, "shuttingDown", agent->shutting_down);
    json_put(status, "kubelet", sentry_describe(agent->sentry));
    json_put(status, "stops", stopper_describe(agent->stopper));
    json_put(status, "endings", json_copy(eventlog_recent(agent->log, RECENT_ENDINGS)));
    json_put(status, "hooks", json_copy(eventlog_recent(agent->log, RECENT_HOOKS)));
    return status;
}

static void on_answer(void *user, KubeReply *reply)
{
    Heartbeat *heartbeat = user;
    heartbeat->call = NULL;
    heartbeat->problem = reply->error;
    if (reply->status == 404)
        error_set(&heartbeat->problem, 0, "there is no NodeReport named %s yet; the controller creates it",
                  heartbeat->agent->node);
    if (kube_ok(reply)) {
        heartbeat->stored_at = wall_clock();
        complaint_over(&heartbeat->complaint, "heartbeat");
    } else {
        complain(&heartbeat->complaint, "heartbeat", heartbeat->problem.text);
    }
    metric_add(heartbeat->agent->metrics, &BEATS, kube_ok(reply) ? "stored" : "failed", NULL, 1);
    pulse_answered(&heartbeat->pulse, kube_ok(reply), reply->retry_after, monotonic_clock());
    schedule(heartbeat);
    farewell_review(heartbeat->agent->farewell);
}

static void beat(void *user)
{
    Heartbeat *heartbeat = user;
    Millis timeout = pulse_send(&heartbeat->pulse, monotonic_clock());
    autojson cJSON *patch = cJSON_CreateArray();
    json_patch_add(patch, "add", "/status", describe(heartbeat));
    /* The server gets the timeout too, so that it does not store a beat long after a newer one. */
    autofree char *path =
        xformat(REPORTS_PATH "/%s/status?timeout=%lldms", heartbeat->agent->node, (long long)timeout);
    KubeRequest request = {"PATCH", path, patch, JSON_PATCH, .timeout = timeout, .urgent = true};
    heartbeat->call = kube_send(heartbeat->agent->kube, &request, on_answer, heartbeat);
}

void heartbeat_note_change(Heartbeat *heartbeat)
{
    const Agent *agent = heartbeat->agent;
    KubeletState state = sentry_view(agent->sentry)->state;
    pulse_note_change(&heartbeat->pulse, agent->shutting_down || agent->stopping ||
                                             (state != KUBELET_HEALTHY && state != KUBELET_UNKNOWN));
    schedule(heartbeat);
}

static void set_spec(Heartbeat *heartbeat, const cJSON *spec)
{
    Agent *agent = heartbeat->agent;
    if (cJSON_Compare(spec, heartbeat->spec, true))
        return;
    cJSON_Delete(heartbeat->spec);
    heartbeat->spec = json_copy(spec);
    pulse_set_period(&heartbeat->pulse,
                     MIN(MAX(json_int(spec, "heartbeatMillis", SECONDS(60)), 100), MINUTES(60)));
    schedule(heartbeat);
    sentry_look(agent->sentry);
    podwatch_note_spec(agent->pods, spec);
    stopper_wake(agent->stopper);
    farewell_review(agent->farewell);
}

static void on_report(void *user, const cJSON *report)
{
    Heartbeat *heartbeat = user;
    if (!heartbeat->report_exists && !json_at(report, "status")) {
        heartbeat->pulse.not_before = LONG_AGO;
        heartbeat->pulse.changed = true;
    }
    heartbeat->report_exists = true;
    schedule(heartbeat);
    set_spec(heartbeat, json_at(report, "spec"));
}

static void on_report_gone(void *user, const ObjectId *id)
{
    Heartbeat *heartbeat = user;
    heartbeat->report_exists = false;
    set_spec(heartbeat, NULL);
}

static void on_liveness(void *user)
{
    schedule(user);
}

void heartbeat_start(Heartbeat *heartbeat)
{
    autofree char *selector = xformat("metadata.name=%s", heartbeat->agent->node);
    WatchSpec spec = {{REPORTS_PATH, .field_selector = selector},
                      .updated = on_report,
                      .removed = on_report_gone,
                      .changed = on_liveness,
                      .user = heartbeat};
    heartbeat->watch = watch_new(heartbeat->agent->kube, &spec);
    schedule(heartbeat);
}

const cJSON *heartbeat_spec(const Heartbeat *heartbeat)
{
    return heartbeat->spec;
}

bool heartbeat_is_fast(const Heartbeat *heartbeat)
{
    return heartbeat->pulse.period <= SECONDS(10);
}

HeartbeatView heartbeat_view(const Heartbeat *heartbeat)
{
    const Pulse *pulse = &heartbeat->pulse;
    const char *problem = !heartbeat->watch          ? heartbeat->agent->api_problem.text
                          : *heartbeat->problem.text ? heartbeat->problem.text
                                                     : NULL;
    /* On the slow beat, the watch is the first to notice that the API has gone. */
    if (!problem && !watch_is_live(heartbeat->watch))
        problem = watch_problem(heartbeat->watch);
    return (HeartbeatView){problem, heartbeat->watch && !pulse->delivered, pulse->failures,
                           heartbeat->stored_at, pulse->period};
}

Heartbeat *heartbeat_new(Agent *agent)
{
    Heartbeat *heartbeat = NEW(Heartbeat);
    *heartbeat = (Heartbeat){.agent = agent, .problem = {"the first heartbeat is on its way"}};
    pulse_init(&heartbeat->pulse, random_seeded());
    timer_init(&heartbeat->timer, beat, heartbeat);
    metric_set(agent->metrics, &BEATS, "failed", NULL, 0);
    return heartbeat;
}

void heartbeat_free(Heartbeat *heartbeat)
{
    if (!heartbeat)
        return;
    timer_stop(&heartbeat->timer);
    kube_cancel(heartbeat->call);
    watch_free(heartbeat->watch);
    cJSON_Delete(heartbeat->spec);
    free(heartbeat);
}
