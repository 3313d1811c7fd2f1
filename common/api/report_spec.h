/* NodeReport.spec: what the controller tells a node's agent, and whoever runs `lifeboat nodes`. */
#pragma once

#include "controller/failover/core/facts.h"

#define MAX_SPEC_PODS 256 /* of each list */

typedef enum {
    STATE_HEALTHY,
    STATE_SUSPECT,
    STATE_LOST,
    STATE_RECOVERING
} NodeState;

typedef struct {
    PodRef ref;
    Protection protection;
    Hold hold;
} SpecPod;

typedef struct {
    PodRef ref;
    OwnerRef owner; /* the uid is "" if no replacement is expected */
    Millis grace;
    cJSON *containers;
} Order;

typedef struct {
    Millis period; /* 0 if the report has no spec */
    NodeState state;
    Loss loss;
    Hold hold;
    bool agent_absent;
    bool shutdown_handled;
    SpecPod *pods;
    size_t pod_count;
    Order *orders;
    size_t order_count;
} Spec;

void spec_read(const cJSON *report, Spec *out);
cJSON *spec_to_json(const Spec *spec);
Spec spec_copy(const Spec *spec);
void spec_free(Spec *spec);
bool spec_equal(const Spec *a, const Spec *b);

void spec_add_order(Spec *spec, const Order *order); /* copies it */
bool spec_has_order(const Spec *spec, const char *uid);
