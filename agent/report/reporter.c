#include "agent/report/reporter.h"

#include "agent/report/core/status.h"
#include "common/io/log.h"
#include "common/kube/watch.h"

#define NOT_SENT_YET ((Error){"the first heartbeat is on its way"})

struct Reporter {
    Agent *agent;
    KubeCall *call;
    Watch *watch;
    Error problem;
    ThrottledWarning warning;
};

static void on_reply(void *user, KubeReply *reply)
{
    Reporter *reporter = user;
    Agent *agent = reporter->agent;
    reporter->call = NULL;
    reporter->problem = reply->error;
    if (reply->status == 404)
        error_set(&reporter->problem, 0, "there is no NodeReport named %s yet; the controller creates it",
                  agent->core.node);
    if (kube_ok(reply))
        warning_over(&reporter->warning, "heartbeat");
    else
        warn_throttled(&reporter->warning, "heartbeat", reporter->problem.text);
    agent_note_heartbeat_reply(&agent->core, kube_ok(reply), reply->retry_after, agent_clocks());
    agent_wake(agent);
}

void reporter_send(Reporter *reporter, Millis timeout)
{
    Agent *agent = reporter->agent;
    AUTO(report_status_free) ReportStatus status;
    agent_report_status(&agent->core, agent_clocks(), &status);
    autojson cJSON *patch = report_status_patch(&status);
    autofree char *path = xformat(REPORTS_PATH "/%s/status", agent->core.node);
    KubeRequest request = {.method = "PATCH",
                           .path = path,
                           .body = patch,
                           .content_type = JSON_PATCH,
                           .timeout = timeout,
                           .tell_timeout = true,
                           .urgent = true};
    reporter->call = kube_send(agent->kube, &request, on_reply, reporter);
}

static void on_report(void *user, const cJSON *object)
{
    const Reporter *reporter = user;
    AUTO(report_free) NodeReport report;
    report_read(object, &report);
    agent_note_report(&reporter->agent->core, &report);
    agent_wake(reporter->agent);
}

static void on_report_gone(void *user, const ObjectId *id)
{
    const Reporter *reporter = user;
    agent_note_report(&reporter->agent->core, NULL);
    agent_wake(reporter->agent);
}

static void on_liveness(void *user)
{
    const Reporter *reporter = user;
    reporter->agent->core.report_watch_is_live = watch_is_live(reporter->watch);
    agent_wake(reporter->agent);
}

void reporter_start(Reporter *reporter)
{
    autofree char *selector = xformat("metadata.name=%s", reporter->agent->core.node);
    WatchSpec spec = {.query = {REPORTS_PATH, .field_selector = selector, .whole = true},
                      .updated = on_report,
                      .removed = on_report_gone,
                      .changed = on_liveness,
                      .user = reporter};
    reporter->problem = NOT_SENT_YET;
    reporter->watch = watch_new(reporter->agent->kube, &spec);
}

const char *reporter_problem(const Reporter *reporter)
{
    if (*reporter->problem.text)
        return reporter->problem.text;
    /* On the slow heartbeat, the watch is the first to notice that the API has gone. */
    return watch_is_live(reporter->watch) ? NULL : watch_problem(reporter->watch);
}

void reporter_set_problem(Reporter *reporter, const Error *problem)
{
    reporter->problem = *problem;
}

Reporter *reporter_new(Agent *agent)
{
    Reporter *reporter = NEW(Reporter);
    *reporter = (Reporter){.agent = agent, .problem = NOT_SENT_YET};
    return reporter;
}

void reporter_free(Reporter *reporter)
{
    if (!reporter)
        return;
    kube_cancel(reporter->call);
    watch_free(reporter->watch);
    free(reporter);
}
