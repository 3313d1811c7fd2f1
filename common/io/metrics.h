/* Prometheus metrics and health checks, served as /metrics, /healthz and /readyz. */
#pragma once

#include "common/base/buf.h"

/* Define one as a constant beside the code that counts it. A name that ends in _total is a counter. */
typedef struct {
    const char *name, *help;
    const char *labels[2]; /* names; fewer is fine */
} Metric;

typedef struct Metrics Metrics;

typedef struct {
    void (*collect)(void *user);        /* sets the gauges, before each scrape */
    const char *(*unready)(void *user); /* why not ready, or NULL */
    void *user;
    const char *(*unfit)(void *user); /* optional: a further reason, which only the health address gives */
} MetricsSource;

Metrics *metrics_new(MetricsSource source);
void metrics_free(Metrics *metrics);

/* Failing to listen is logged and retried, because a watchdog should not die of a busy port. "" serves
 * nothing. `health_address` is for a pod's probes, which must not depend on the config. It may be NULL. */
void metrics_serve(Metrics *metrics, const char *address, const char *health_address);

/* `first` and `second` are the values of the metric's labels, or NULL. */
void metric_add(Metrics *metrics, const Metric *metric, const char *first, const char *second, double amount);
void metric_set(Metrics *metrics, const Metric *metric, const char *first, const char *second, double value);
void metric_clear(Metrics *metrics, const Metric *metric); /* drops every series */

/* The whole HTTP response to the head of a request, which is NULL if it was too long. */
void metrics_respond(Metrics *metrics, bool for_probes, const char *request, Buf *out);
