#include "common/io/metrics.h"

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/io/address.h"
#include "common/io/log.h"
#include "common/io/loop.h"
#include "common/io/server.h"

typedef struct {
    const Metric *metric;
    Map series; /* of double, by the text of their labels */
} Family;

struct Metrics {
    MetricsSource source;
    Map families;
    char address[NAME_SIZE];
    Server *server;
    Timer retry;
    ThrottledWarning warning;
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

static const char *route(Metrics *metrics, const char *request, Buf *body)
{
    if (!request)
        return "431 Request Header Fields Too Large";
    const char *target = after_prefix(request, "GET ");
    if (!target)
        return "405 Method Not Allowed";
    if (asks_for(target, "/metrics")) {
        render(metrics, body);
        return "200 OK";
    }
    if (!asks_for(target, "/healthz") && !asks_for(target, "/readyz"))
        return "404 Not Found";
    const char *problem = asks_for(target, "/readyz") ? metrics->source.unready(metrics->source.user) : NULL;
    buf_printf(body, "%s\n", problem ? problem : "ok");
    return problem ? "503 Service Unavailable" : "200 OK";
}

void metrics_respond(Metrics *metrics, const char *request, Buf *out)
{
    autobuf Buf body = {0};
    const char *status = route(metrics, request, &body);
    buf_printf(out,
               "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
               "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
               status, body.length, buf_text(&body));
}

static bool on_request(void *user, ServerClient *client, const char *request)
{
    autobuf Buf response = {0};
    metrics_respond(user, request, &response);
    server_send(client, buf_text(&response));
    return false;
}

static void try_to_listen(void *user)
{
    Metrics *metrics = user;
    autofree char *subject = xformat("serving metrics on %s", metrics->address);
    Address address;
    int fd = address_parse(metrics->address, &address);
    if (fd < 0 || (fd = address_listen(&address)) < 0) {
        warn_throttled(&metrics->warning, subject, strerror(-fd));
        timer_after(&metrics->retry, SECONDS(5));
        return;
    }
    warning_over(&metrics->warning, subject);
    metrics->server = server_new(fd, "\r\n\r\n", on_request, metrics);
}

void metrics_serve(Metrics *metrics, const char *address)
{
    COPY(metrics->address, address);
    if (*address)
        try_to_listen(metrics);
}

Metrics *metrics_new(MetricsSource source)
{
    Metrics *metrics = NEW(Metrics);
    metrics->source = source;
    timer_init(&metrics->retry, try_to_listen, metrics);
    metric_set(metrics, &BUILD_INFO, LIFEBOAT_VERSION, NULL, 1);
    return metrics;
}

void metrics_free(Metrics *metrics)
{
    if (!metrics)
        return;
    timer_stop(&metrics->retry);
    server_free(metrics->server);
    map_clear(&metrics->families, family_free);
    free(metrics);
}
