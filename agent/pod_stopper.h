/* Carries out the controller's stop orders, as far as core/stop.h allows. */
#pragma once

#include "agent/agent.h"

Stopper *stopper_new(Agent *agent);
void stopper_free(Stopper *stopper);

/* The orders, the pods or the kubelet have changed. */
void stopper_wake(Stopper *stopper);

cJSON *stopper_describe(const Stopper *stopper); /* as at .stops in the report */
