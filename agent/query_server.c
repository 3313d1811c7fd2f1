#include "agent/query_server.h"

#include "agent/eventlog.h"
#include "agent/host/systemd.h"
#include "agent/kubelet_monitor.h"
#include "agent/pod_inspect.h"
#include "agent/pod_stopper.h"
#include "agent/reporter.h"
#include "common/base/text.h"
#include "common/io/address.h"
#include "common/io/server.h"

#include <sys/stat.h>
#include <unistd.h>

struct QueryServer {
    Agent *agent;
    Server *server;
};

int query_parse(const char *request, Query *out, Error *error)
{
    static const char *const commands[] = {"status", "pods", "why", "events"};
    if (!request)
        return error_set(error, -EMSGSIZE, "the request is over the limit of %zu bytes", SERVER_MAX_REQUEST);
    autojson cJSON *json = json_parse(request, strlen(request));
    int kind = LOOKUP(commands, json_text(json, "command"), -1);
    if (kind < 0)
        return error_set(error, -EINVAL,
                         "expected one line of JSON whose \"command\" is status, pods, why or events");
    *out = (Query){.kind = kind, .follow = json_flag(json, "follow")};
    ESCAPE(out->namespace, json_text(json, "namespace"));
    ESCAPE(out->name, json_text(json, "name"));
    return 0;
}

static cJSON *describe_status(const Agent *agent)
{
    ReporterView heartbeat_view = reporter_view(agent->reporter);
    const cJSON *spec = reporter_spec(agent->reporter);
    cJSON *status = cJSON_CreateObject();
    char problem[sizeof(Error)];
    json_put_text(status, "node", agent->node);
    json_put_text(status, "version", LIFEBOAT_VERSION);
    json_put(status, "kubelet", kubelet_monitor_describe(agent->kubelet_monitor));
    json_put_text(status, "sensor", agent->tracer ? "ebpf" : "fallback");
    json_put_nonempty(status, "sensorProblem", agent->sensor_problem.text);
    json_put_int(status, "lostEvents", (int64_t)tracer_lost_events(agent->tracer));
    json_put_flag(status, "api.connected", !heartbeat_view.problem);
    ESCAPE(problem, heartbeat_view.problem ? heartbeat_view.problem : "");
    json_put_nonempty(status, "api.problem", problem);
    json_put_nonempty(status, "api.server", kube_config(agent->kube) ? kube_config(agent->kube)->server : "");
    json_put_nonempty(status, "api.lastHeartbeat",
                      heartbeat_view.stored_at ? timestamp_text(heartbeat_view.stored_at).text : "");
    json_put_int(status, "api.heartbeatMillis", heartbeat_view.period);
    json_put_flag(status, "shuttingDown", agent->shutting_down);
    json_put_flag(status, "shutdownLock", systemd_view(agent->systemd)->holds_lock);
    json_put(status, "protectedPods",
             json_at(spec, "protectedPods") ? json_copy(json_at(spec, "protectedPods"))
                                            : cJSON_CreateArray());
    json_put(status, "stops", pod_stopper_describe(agent->stopper));
    return status;
}

static cJSON *refusal(const char *reason, const Error *error)
{
    cJSON *reply = cJSON_CreateObject();
    json_put_text(reply, "error", error->text);
    json_put_text(reply, "reason", reason);
    return reply;
}

static cJSON *answer(const Agent *agent, const Query *query)
{
    if (query->kind == QUERY_STATUS)
        return describe_status(agent);
    if (query->kind == QUERY_PODS)
        return describe_pods(agent, query->namespace);
    cJSON *reply = explain_why(agent, query->namespace, query->name);
    Error error;
    error_set(&error, 0,
              "the agent knows no pod %s%s%s; ask on the node that ran it, where `lifeboat pods` lists them",
              query->namespace, *query->namespace ? "/" : "", query->name);
    return reply ? reply : refusal("NotFound", &error);
}

static bool on_request(void *user, ServerClient *client, const char *request)
{
    const Agent *agent = ((QueryServer *)user)->agent;
    Query query = {0};
    Error error;
    int r = query_parse(request, &query, &error);
    if (r == 0 && query.kind == QUERY_EVENTS) {
        autobuf Buf lines = {0};
        eventlog_lines(agent->log, &lines);
        server_send(client, buf_text(&lines));
        return query.follow;
    }
    autojson cJSON *reply = r < 0 ? refusal("BadRequest", &error) : answer(agent, &query);
    autofree char *text = json_print(reply);
    server_send(client, text);
    server_send(client, "\n");
    return false;
}

int query_server_new(Agent *agent, QueryServer **out, Error *error)
{
    const AgentSettings *settings = &agent->settings;
    Address address;
    struct stat old;
    int r = address_of_path(settings->socket, &address);
    if (r == 0 && lstat(settings->socket, &old) == 0 && S_ISSOCK(old.st_mode))
        unlink(settings->socket); /* we hold the lock, so it is a dead agent's */
    mode_t mask = umask(0177);
    autoclose int fd = r < 0 ? r : address_listen(&address);
    umask(mask);
    if (fd < 0)
        return error_set(error, fd, "%s: %s", settings->socket, strerror(-fd));
    if (settings->socket_group >= 0 &&
        (chown(settings->socket, (uid_t)-1, (gid_t)settings->socket_group) < 0 ||
         chmod(settings->socket, 0660) < 0))
        return error_set(error, -errno, "%s: cannot give it to group %d: %s", settings->socket,
                         settings->socket_group, strerror(errno));

    QueryServer *queries = *out = NEW(QueryServer);
    *queries = (QueryServer){agent, server_new(take_fd(&fd), "\n", on_request, queries)};
    return 0;
}

void query_server_broadcast(QueryServer *queries, const char *line)
{
    if (queries)
        server_broadcast(queries->server, line);
}

void query_server_free(QueryServer *queries)
{
    if (!queries)
        return;
    unlink(queries->agent->settings.socket);
    server_free(queries->server);
    free(queries);
}
