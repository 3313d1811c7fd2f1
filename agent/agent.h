/* The agent daemon: the parts that connect its core to the node and to the API server. */
#pragma once

#include "agent/host/tracer.h"
#include "agent/settings.h"
#include "common/io/metrics.h"
#include "common/kube/events.h"

typedef struct EventLog EventLog;
typedef struct Farewell Farewell;
typedef struct Heartbeat Heartbeat;
typedef struct Hooks Hooks;
typedef struct Queries Queries;
typedef struct Sentry Sentry;
typedef struct Stopper Stopper;
typedef struct Systemd Systemd;
typedef struct PodWatch PodWatch;

typedef struct {
    AgentSettings settings;
    char node[NAME_SIZE]; /* "" until there is a kubeconfig to take it from */
    char boot_id[UID_SIZE];
    char *run_dir;
    int lock;
    Millis started_at;
    bool stopping, shutting_down;

    Kube *kube;
    Recorder *recorder; /* NULL until the node's name is known */
    Metrics *metrics;
    Tracer *tracer; /* NULL on the fallback */
    Error sensor_problem, api_problem;
    Systemd *systemd;

    EventLog *log;
    Hooks *hooks;
    Sentry *sentry;
    Heartbeat *heartbeat;
    PodWatch *pods;
    Stopper *stopper;
    Farewell *farewell;
    Queries *queries;
    Timer connect, watchdog;
} Agent;

typedef struct {
    const char *kubeconfig, *context, *config, *node_name, *socket;
} AgentOptions;

/* Runs until SIGTERM. Fails only on a broken config or kubeconfig, or a socket that it cannot make. */
int agent_run(const AgentOptions *options, Error *error);
