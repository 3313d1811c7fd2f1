/* Carries out the controller's stop orders, as far as core/stop.h allows. */
#pragma once

#include "agent/agent.h"

PodStopper *pod_stopper_new(Agent *agent);
void pod_stopper_free(PodStopper *stopper);

/* The orders, the pods or the kubelet have changed. */
void pod_stopper_wake(PodStopper *stopper);

cJSON *pod_stopper_describe(const PodStopper *stopper); /* as at .stops in the report */
