/* The node's NodeReport: writes its status, and follows its spec. */
#pragma once

#include "agent/agent.h"

Reporter *reporter_new(Agent *agent);
void reporter_free(Reporter *reporter);
void reporter_start(Reporter *reporter); /* once the node's name is known */

/* Sends the status now, ahead of any other request. */
void reporter_note_change(Reporter *reporter);

const cJSON *reporter_spec(const Reporter *reporter); /* may be NULL */
bool reporter_is_fast(const Reporter *reporter);

typedef struct {
    const char *problem; /* NULL if the last beat was stored */
    bool pending;        /* a change has yet to be stored */
    unsigned failures;   /* in a row */
    int64_t stored_at;   /* by the wall clock, or 0 */
    Millis period;
} ReporterView;

ReporterView reporter_view(const Reporter *reporter);
