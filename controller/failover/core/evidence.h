/* What has been heard from one node, and when, on the controller's own clock (safety rule 8). */
#pragma once

#include "controller/failover/core/facts.h"
#include "controller/failover/core/rules.h"

/* Since when the controller has had a working view of the cluster. It is blind while a watch is down or the
 * API does not answer. */
typedef struct {
    Millis listening_since; /* NEVER while blind */
    Millis trusting_since;  /* NEVER unless the admission policy ties each report to its node */
} Visibility;

/* Plain data: a fresh read is judged on a copy. */
typedef struct {
    Millis first_seen_at;

    Readiness ready;
    Millis not_ready_since;
    bool has_worked; /* it was Ready once, or holds a protected pod */
    bool unschedulable;
    char boot_id[UID_SIZE];

    char lease_stamp[UID_SIZE]; /* only ever compared for equality */
    Millis renewed_at;          /* LONG_AGO until we have seen the stamp change */

    Heartbeat heartbeat;
    Millis heartbeat_at; /* LONG_AGO until we have seen the report change */
    Millis heartbeat_due_at;
    Millis period;      /* that the agent was told */
    Millis state_since; /* when heartbeat.state last changed */
    bool agent_absent;  /* it stayed silent while the kubelet went on renewing */
} Evidence;

void evidence_init(Evidence *evidence, const Rules *rules, Millis now);
void evidence_note_node(Evidence *evidence, const NodeFacts *node, Millis now);
void evidence_note_lease(Evidence *evidence, const char *stamp, const Visibility *visibility, Millis now);
void evidence_note_period(Evidence *evidence, Millis period, Millis now);

/* `first` is true for the first sight of a report, whose heartbeat may be of any age. */
void evidence_note_heartbeat(Evidence *evidence, const Heartbeat *heartbeat, bool first, Millis now);

/* Silence counts only from when we could have heard something (safety rule 4). */
Millis lease_silent_since(const Evidence *evidence, const Visibility *visibility);
Millis heartbeat_expected_at(const Evidence *evidence, const Visibility *visibility);
