/* NodeReport.spec: what the controller tells a node's agent, and whoever runs `lifeboat nodes`. */
#pragma once

#include "common/api/codec.h"
#include "common/api/pod.h"
#include "common/api/reasons.h"

#define MAX_SPEC_PODS 256 /* of each list */

/* The words of a verdict are kept as text, so that an older agent or command shows a newer controller's. */
typedef struct {
    char state[16]; /* one of NODE_STATE_NAMES */
    Reason loss;
    HoldText hold;
    bool agent_absent, probe_filtered;
} ReportVerdict;

typedef struct {
    PodRef ref;
    char protection[REASON_NAME_SIZE]; /* the name of one of PROTECTIONS */
    HoldText hold;
} ProtectedPod;

typedef struct {
    PodRef ref;
    OwnerRef owner; /* the uid is "" if no replacement is expected */
    Millis grace;
    char ip[ADDRESS_SIZE]; /* for an httpGet hook */
    PodContainer *containers;
    size_t container_count;
} StopOrder;
extern const Field STOP_ORDER_FIELDS[];

/* A stop order that waits for the pod's replacement. Agents ignore it. */
typedef struct {
    StopOrder order;
    int64_t ready_needed; /* of the owner's pods */
    HoldText hold;        /* once the pod is deleted */
} PendingStop;

/* The catalog operator may still hold a connection to this catalog pod, which will never answer or close it.
 */
typedef struct {
    PodRef ref;
    char catalog_uid[UID_SIZE];
    char operator_uid[UID_SIZE], operator_container[CONTAINER_ID_SIZE];
} DeadConnection;

typedef struct {
    Millis period; /* between heartbeats; 0 if the report has no spec */
    bool shutdown_handled;
    ReportVerdict verdict;
    ProtectedPod *pods;
    size_t pod_count;
    StopOrder *orders;
    size_t order_count;
    PendingStop *pending_stops;
    size_t pending_stop_count;
    DeadConnection *dead_connections;
    size_t dead_connection_count;
    bool traffic_diverted; /* some pods may carry a Ready=False of ours */
} ReportSpec;

extern const Field REPORT_SPEC_FIELDS[], PROTECTED_POD_FIELDS[], POD_REF_FIELDS[], OWNER_FIELDS[];

ReportSpec report_spec_copy(const ReportSpec *spec);
void report_spec_free(ReportSpec *spec);
bool report_spec_equal(const ReportSpec *a, const ReportSpec *b);

StopOrder stop_order_copy(const StopOrder *order);
void stop_order_free(StopOrder *order);

void report_spec_add_order(ReportSpec *spec, const StopOrder *order);                 /* copies it */
const StopOrder *report_spec_order(const ReportSpec *spec, const char *uid);          /* or NULL */
const PendingStop *report_spec_pending_stop(const ReportSpec *spec, const char *uid); /* or NULL */
bool report_spec_protects(const ReportSpec *spec, const char *uid);
