/* The reads and the signals of a stop order. core/stop_orders.h asks for each. */
#pragma once

#include "agent/context.h"

typedef struct PodStopper PodStopper;

PodStopper *pod_stopper_new(Agent *agent);
void pod_stopper_free(PodStopper *stopper);

void pod_stopper_read(PodStopper *stopper, const PodRef *pod);
void pod_stopper_list(PodStopper *stopper, const char *uid);

/* Both go by the last listing. */
int pod_stopper_signal(PodStopper *stopper, const char *uid, const char *container, int signal);
void pod_stopper_kill(PodStopper *stopper, const char *uid);

/* Frees what it keeps for pods that no longer have an order. */
void pod_stopper_forget_withdrawn(PodStopper *stopper);
