#include "common/io/metrics.h"

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/io/address.h"
#include "common/io/log.h"
#include "common/io/loop.h"
#include "common/io/server.h"

typedef struct {
    const Metric *metric;
    Map series; /* of double, by the text of their labels */
} Family;

typedef struct {
    Metrics *metrics;
    char address[NAME_SIZE];
    Server *server;
    Timer retry;
    ThrottledWarning warning;
} Listener;

struct Metrics {
    MetricsSource source;
    Map families;
    Listener all, probes;
};

static const Metric BUILD_INFO = {"lifeboat_build_info", "Always 1; the label has the version.", {"version"}};

static void add_label(Buf *out, const char *name, const char *value)
{
    char plain[2 * NAME_SIZE];
    if (!name)
        return;
    ESCAPE(plain, value);
    buf_printf(out, "%c%s=\"", out->length ? ',' : '{', name);
    for (const char *c = plain; *c; c++)
        buf_printf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    buf_add(out, "\"", 1);
}

static double *series(Metrics *metrics, const Metric *metric, const char *first, const char *second)
{
    Family *family = map_get(&metrics->families, metric->name);
    if (!family) {
        family = NEW(Family);
        family->metric = metric;
        map_put(&metrics->families, metric->name, family);
    }
    autobuf Buf labels = {0};
    add_label(&labels, metric->labels[0], first);
    add_label(&labels, metric->labels[1], second);
    if (labels.length)
        buf_add(&labels, "}", 1);
    double *value = map_get(&family->series, buf_text(&labels));
    if (!value)
        map_put(&family->series, buf_text(&labels), value = NEW(double));
    return value;
}

void metric_add(Metrics *metrics, const Metric *metric, const char *first, const char *second, double amount)
{
    *series(metrics, metric, first, second) += amount;
}

void metric_set(Metrics *metrics, const Metric *metric, const char *first, const char *second, double value)
{
    *series(metrics, metric, first, second) = value;
}

static void family_free(void *value)
{
    Family *family = value;
    if (family)
        map_clear(&family->series, free);
    free(family);
}

void metric_clear(Metrics *metrics, const Metric *metric)
{
    family_free(map_remove(&metrics->families, metric->name));
}

static void render(Metrics *metrics, Buf *out)
{
    metrics->source.collect(metrics->source.user);
    MAP_EACH (const Family, family, &metrics->families) {
        const char *name = family->metric->name;
        buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, family->metric->help, name,
                   ends_with(name, "_total") ? "counter" : "gauge");
        MAP_EACH (const double, value, &family->series)
            buf_printf(out, "%s%s %.15g\n", name, value_cursor.key, *value);
    }
}

static bool asks_for(const char *target, const char *path)
{
    const char *rest = after_prefix(target, path);
    return rest && (*rest == ' ' || *rest == '?');
}

static const char *route(Metrics *metrics, bool for_probes, const char *request, Buf *body)
{
    if (!request)
        return "431 Request Header Fields Too Large";
    const char *target = after_prefix(request, "GET ");
    if (!target)
        return "405 Method Not Allowed";
    if (!for_probes && asks_for(target, "/metrics")) {
        render(metrics, body);
        return "200 OK";
    }
    if (!asks_for(target, "/healthz") && !asks_for(target, "/readyz"))
        return "404 Not Found";
    const MetricsSource *source = &metrics->source;
    const char *problem = asks_for(target, "/readyz") ? source->unready(source->user) : NULL;
    if (!problem && for_probes && source->unfit && asks_for(target, "/readyz"))
        problem = source->unfit(source->user);
    buf_printf(body, "%s\n", problem ? problem : "ok");
    return problem ? "503 Service Unavailable" : "200 OK";
}

void metrics_respond(Metrics *metrics, bool for_probes, const char *request, Buf *out)
{
    autobuf Buf body = {0};
    const char *status = route(metrics, for_probes, request, &body);
    buf_printf(out,
               "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
               "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
               status, body.length, buf_text(&body));
}

static bool on_request(void *user, ServerClient *client, const char *request)
{
    Listener *listener = user;
    autobuf Buf response = {0};
    metrics_respond(listener->metrics, listener == &listener->metrics->probes, request, &response);
    server_send(client, buf_text(&response));
    return false;
}

static void try_to_listen(void *user)
{
    Listener *listener = user;
    autofree char *subject =
        xformat("serving %s on %s", listener == &listener->metrics->all ? "metrics" : "health checks",
                listener->address);
    Address address;
    int fd = address_parse(listener->address, &address);
    if (fd < 0 || (fd = address_listen(&address)) < 0) {
        warn_throttled(&listener->warning, subject, strerror(-fd));
        timer_after(&listener->retry, SECONDS(5));
        return;
    }
    warning_over(&listener->warning, subject);
    listener->server = server_new(fd, "\r\n\r\n", on_request, listener);
}

static void listen_on(Metrics *metrics, Listener *listener, const char *address)
{
    listener->metrics = metrics;
    timer_init(&listener->retry, try_to_listen, listener);
    COPY(listener->address, address ? address : "");
    if (*listener->address)
        try_to_listen(listener);
}

void metrics_serve(Metrics *metrics, const char *address, const char *health_address)
{
    listen_on(metrics, &metrics->probes, health_address);
    listen_on(metrics, &metrics->all, address);
}

Metrics *metrics_new(MetricsSource source)
{
    Metrics *metrics = NEW(Metrics);
    metrics->source = source;
    metric_set(metrics, &BUILD_INFO, LIFEBOAT_VERSION, NULL, 1);
    return metrics;
}

static void listener_free(Listener *listener)
{
    timer_stop(&listener->retry);
    server_free(listener->server);
}

void metrics_free(Metrics *metrics)
{
    if (!metrics)
        return;
    listener_free(&metrics->all);
    listener_free(&metrics->probes);
    map_clear(&metrics->families, family_free);
    free(metrics);
}
