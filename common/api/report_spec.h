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
} ProtectedPod;

typedef struct {
    PodRef ref;
    OwnerRef owner; /* the uid is "" if no replacement is expected */
    Millis grace;
    cJSON *containers;
} StopOrder;

typedef struct {
    Millis period; /* 0 if the report has no spec */
    NodeState state;
    Loss loss;
    Hold hold;
    bool agent_absent;
    bool shutdown_handled;
    ProtectedPod *pods;
    size_t pod_count;
    StopOrder *orders;
    size_t order_count;
} ReportSpec;

void report_spec_read(const cJSON *report, ReportSpec *out);
cJSON *report_spec_to_json(const ReportSpec *spec);
ReportSpec report_spec_copy(const ReportSpec *spec);
void report_spec_free(ReportSpec *spec);
bool report_spec_equal(const ReportSpec *a, const ReportSpec *b);

void report_spec_add_order(ReportSpec *spec, const StopOrder *order); /* copies it */
bool report_spec_has_order(const ReportSpec *spec, const char *uid);
