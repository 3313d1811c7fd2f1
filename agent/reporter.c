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

static const Metric HEARTBEATS = {
    "lifeboat_agent_heartbeats_total", "Heartbeats, by whether the API server stored them.", {"result"}};

struct Reporter {
    Agent *agent;
    HeartbeatSchedule schedule;
    Timer timer;
    KubeCall *call;
    Watch *watch;
    cJSON *spec;
    bool report_exists;
    int64_t stored_at;
    Error problem;
    ThrottledWarning warning;
};

static void set_timer(Reporter *reporter)
{
    /* While the watch says that there is no report, a write could only fail. */
    bool missing = reporter->watch && watch_is_live(reporter->watch) && !reporter->report_exists &&
                   reporter->schedule.failures > 0;
    timer_at(&reporter->timer, reporter->watch && !missing ? schedule_due_at(&reporter->schedule) : NEVER);
}

static cJSON *describe(const Reporter *reporter)
{
    const Agent *agent = reporter->agent;
    cJSON *status = cJSON_CreateObject();
    json_put_text(status, "bootID", agent->boot_id);
    json_put_int(status, "heartbeat.sequence", reporter->schedule.sequence);
    json_put_text(status, "heartbeat.time", timestamp_text(wall_clock()).text);
    json_put_text(status, "agent.version", LIFEBOAT_VERSION);
    json_put_text(status, "agent.sensor", agent->tracer ? "ebpf" : "fallback");
    json_put_nonempty(status, "agent.sensorProblem", agent->sensor_problem.text);
    json_put_flag(status, "agent.stopping", agent->stopping);
    json_put_flag(status, "shuttingDown", agent->shutting_down);
    json_put(status, "kubelet", kubelet_monitor_describe(agent->kubelet_monitor));
    json_put(status, "stops", pod_stopper_describe(agent->stopper));
    json_put(status, "endings", json_copy(eventlog_recent(agent->log, RECENT_ENDINGS)));
    json_put(status, "hooks", json_copy(eventlog_recent(agent->log, RECENT_HOOKS)));
    return status;
}

static void on_answer(void *user, KubeReply *reply)
{
    Reporter *reporter = user;
    reporter->call = NULL;
    reporter->problem = reply->error;
    if (reply->status == 404)
        error_set(&reporter->problem, 0, "there is no NodeReport named %s yet; the controller creates it",
                  reporter->agent->node);
    if (kube_ok(reply)) {
        reporter->stored_at = wall_clock();
        warning_over(&reporter->warning, "heartbeat");
    } else {
        warn_throttled(&reporter->warning, "heartbeat", reporter->problem.text);
    }
    metric_add(reporter->agent->metrics, &HEARTBEATS, kube_ok(reply) ? "stored" : "failed", NULL, 1);
    schedule_answered(&reporter->schedule, kube_ok(reply), reply->retry_after, monotonic_clock());
    set_timer(reporter);
    shutdown_review(reporter->agent->shutdown);
}

static void send_heartbeat(void *user)
{
    Reporter *reporter = user;
    Millis timeout = schedule_send(&reporter->schedule, monotonic_clock());
    autojson cJSON *patch = cJSON_CreateArray();
    json_patch_add(patch, "add", "/status", describe(reporter));
    /* The server gets the timeout too, so that it does not store a beat long after a newer one. */
    autofree char *path =
        xformat(REPORTS_PATH "/%s/status?timeout=%lldms", reporter->agent->node, (long long)timeout);
    KubeRequest request = {"PATCH", path, patch, JSON_PATCH, .timeout = timeout, .urgent = true};
    reporter->call = kube_send(reporter->agent->kube, &request, on_answer, reporter);
}

void reporter_note_change(Reporter *reporter)
{
    const Agent *agent = reporter->agent;
    KubeletState state = kubelet_monitor_view(agent->kubelet_monitor)->state;
    schedule_note_change(&reporter->schedule, agent->shutting_down || agent->stopping ||
                                                  (state != KUBELET_HEALTHY && state != KUBELET_UNKNOWN));
    set_timer(reporter);
}

static void set_spec(Reporter *reporter, const cJSON *spec)
{
    Agent *agent = reporter->agent;
    if (cJSON_Compare(spec, reporter->spec, true))
        return;
    cJSON_Delete(reporter->spec);
    reporter->spec = json_copy(spec);
    schedule_set_period(&reporter->schedule,
                        MIN(MAX(json_int(spec, "heartbeatMillis", SECONDS(60)), 100), MINUTES(60)));
    set_timer(reporter);
    kubelet_monitor_look(agent->kubelet_monitor);
    pod_monitor_note_spec(agent->pods, spec);
    pod_stopper_wake(agent->stopper);
    shutdown_review(agent->shutdown);
}

static void on_report(void *user, const cJSON *report)
{
    Reporter *reporter = user;
    if (!reporter->report_exists && !json_at(report, "status")) {
        reporter->schedule.not_before = LONG_AGO;
        reporter->schedule.changed = true;
    }
    reporter->report_exists = true;
    set_timer(reporter);
    set_spec(reporter, json_at(report, "spec"));
}

static void on_report_gone(void *user, const ObjectId *id)
{
    Reporter *reporter = user;
    reporter->report_exists = false;
    set_spec(reporter, NULL);
}

static void on_liveness(void *user)
{
    set_timer(user);
}

void reporter_start(Reporter *reporter)
{
    autofree char *selector = xformat("metadata.name=%s", reporter->agent->node);
    WatchSpec spec = {{REPORTS_PATH, .field_selector = selector},
                      .updated = on_report,
                      .removed = on_report_gone,
                      .changed = on_liveness,
                      .user = reporter};
    reporter->watch = watch_new(reporter->agent->kube, &spec);
    set_timer(reporter);
}

const cJSON *reporter_spec(const Reporter *reporter)
{
    return reporter->spec;
}

bool reporter_is_fast(const Reporter *reporter)
{
    return reporter->schedule.period <= SECONDS(10);
}

ReporterView reporter_view(const Reporter *reporter)
{
    const HeartbeatSchedule *schedule = &reporter->schedule;
    const char *problem = !reporter->watch          ? reporter->agent->api_problem.text
                          : *reporter->problem.text ? reporter->problem.text
                                                    : NULL;
    /* On the slow beat, the watch is the first to notice that the API has gone. */
    if (!problem && !watch_is_live(reporter->watch))
        problem = watch_problem(reporter->watch);
    return (ReporterView){problem, reporter->watch && !schedule->delivered, schedule->failures,
                          reporter->stored_at, schedule->period};
}

Reporter *reporter_new(Agent *agent)
{
    Reporter *reporter = NEW(Reporter);
    *reporter = (Reporter){.agent = agent, .problem = {"the first heartbeat is on its way"}};
    schedule_init(&reporter->schedule, random_seeded());
    timer_init(&reporter->timer, send_heartbeat, reporter);
    metric_set(agent->metrics, &HEARTBEATS, "failed", NULL, 0);
    return reporter;
}

void reporter_free(Reporter *reporter)
{
    if (!reporter)
        return;
    timer_stop(&reporter->timer);
    kube_cancel(reporter->call);
    watch_free(reporter->watch);
    cJSON_Delete(reporter->spec);
    free(reporter);
}
