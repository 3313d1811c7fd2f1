/* The agent daemon: the parts that connect its core to the node and to the API server. */
#pragma once

#include "agent/host/tracer.h"
#include "agent/settings.h"
#include "common/io/metrics.h"
#include "common/kube/events.h"

typedef struct EventLog EventLog;
typedef struct Shutdown Shutdown;
typedef struct Reporter Reporter;
typedef struct Hooks Hooks;
typedef struct QueryServer QueryServer;
typedef struct KubeletMonitor KubeletMonitor;
typedef struct PodStopper PodStopper;
typedef struct Systemd Systemd;
typedef struct PodMonitor PodMonitor;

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
    KubeletMonitor *kubelet_monitor;
    Reporter *reporter;
    PodMonitor *pods;
    PodStopper *stopper;
    Shutdown *shutdown;
    QueryServer *queries;
    Timer connect, watchdog;
} Agent;

typedef struct {
    const char *kubeconfig, *context, *config, *node_name, *socket;
} AgentOptions;

/* Runs until SIGTERM. Fails only on a broken config or kubeconfig, or a socket that it cannot make. */
int agent_run(const AgentOptions *options, Error *error);
