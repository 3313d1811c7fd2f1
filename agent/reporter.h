/* The node's NodeReport: writes its status, and follows its spec. */
#pragma once

#include "agent/agent.h"

Heartbeat *heartbeat_new(Agent *agent);
void heartbeat_free(Heartbeat *heartbeat);
void heartbeat_start(Heartbeat *heartbeat); /* once the node's name is known */

/* Sends the status now, ahead of any other request. */
void heartbeat_note_change(Heartbeat *heartbeat);

const cJSON *heartbeat_spec(const Heartbeat *heartbeat); /* may be NULL */
bool heartbeat_is_fast(const Heartbeat *heartbeat);

typedef struct {
    const char *problem; /* NULL if the last beat was stored */
    bool pending;        /* a change has yet to be stored */
    unsigned failures;   /* in a row */
    int64_t stored_at;   /* by the wall clock, or 0 */
    Millis period;
} HeartbeatView;

HeartbeatView heartbeat_view(const Heartbeat *heartbeat);
