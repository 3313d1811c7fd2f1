/* NodeReport.spec: what the controller tells a node's agent, and whoever runs `lifeboat nodes`. */
#pragma once

#include "common/api/codec.h"
#include "common/api/pod.h"
#include "common/api/reasons.h"

#define MAX_SPEC_PODS 256 /* of each list */

/* The words of a verdict are kept as text, so that an older agent or command shows a newer controller's. */
typedef struct {
    char state[16]; /* one of NODE_STATE_NAMES */
    Reason loss, hold;
    bool agent_absent;
} ReportVerdict;

typedef struct {
    PodRef ref;
    char protection[REASON_NAME_SIZE]; /* the name of one of PROTECTIONS */
    Reason hold;
} ProtectedPod;

typedef struct {
    PodRef ref;
    OwnerRef owner; /* the uid is "" if no replacement is expected */
    Millis grace;
    PodContainer *containers;
    size_t container_count;
} StopOrder;

typedef struct {
    Millis period; /* between heartbeats; 0 if the report has no spec */
    bool shutdown_handled;
    ReportVerdict verdict;
    ProtectedPod *pods;
    size_t pod_count;
    StopOrder *orders;
    size_t order_count;
} ReportSpec;

extern const Field REPORT_SPEC_FIELDS[], PROTECTED_POD_FIELDS[], POD_REF_FIELDS[];

ReportSpec report_spec_copy(const ReportSpec *spec);
void report_spec_free(ReportSpec *spec);
bool report_spec_equal(const ReportSpec *a, const ReportSpec *b);

StopOrder stop_order_copy(const StopOrder *order);
void stop_order_free(StopOrder *order);

void report_spec_add_order(ReportSpec *spec, const StopOrder *order);        /* copies it */
const StopOrder *report_spec_order(const ReportSpec *spec, const char *uid); /* or NULL */
bool report_spec_protects(const ReportSpec *spec, const char *uid);
