/* What every part of the controller shares. The parts know this, and only controller.c knows them all. */
#pragma once

#include "common/io/metrics.h"
#include "common/kube/events.h"
#include "controller/model/core/effects.h"
#include "controller/settings.h"

typedef struct {
    ControllerSettings settings;
    Kube *kube;
    Recorder *recorder;
    Metrics *metrics;
    Cluster cluster;
    Map countdowns; /* see pause/core/countdown.h */
    Timer step;
    Millis stepped_at;
} Controller;

/* Something has changed: take the next step soon. */
void controller_wake(Controller *controller);
