/* The controller daemon: the parts that connect the core to the API server. */
#pragma once

#include "common/io/metrics.h"
#include "common/kube/events.h"
#include "controller/failover/core/effects.h"
#include "controller/settings.h"

typedef struct Observer Observer;
typedef struct Executor Executor;
typedef struct Leader Leader;
typedef struct Policies Policies;
typedef struct Marker Marker;
typedef struct Loops Loops;

typedef struct {
    ControllerSettings settings;
    Kube *kube;
    Recorder *recorder;
    Metrics *metrics;
    Cluster cluster;
    Effects effects;
    Observer *observer;
    Executor *executor;
    Leader *leader;
    Policies *policies;
    Marker *marker;
    Loops *loops;
    Timer step, stop;
    Millis stepped_at, stopping_since;
    bool could_see;
} Controller;

typedef struct {
    const char *kubeconfig, *context, *config;
    bool dry_run;
} ControllerOptions;

/* Runs until SIGTERM. Fails only on a broken config or kubeconfig. */
int controller_run(const ControllerOptions *options, Error *error);

/* Something has changed: take the next step soon. */
void controller_wake(Controller *controller);
