/* Which answers of `lifeboat why` go into the NodeReport, so that they can be had from anywhere and outlive
 * the node; and when they are worth a heartbeat of their own. */
#pragma once

#include "agent/core/commands.h"
#include "agent/pods/core/explanation.h"
#include "common/base/backoff.h"

typedef struct {
    PodFinding *items;
    size_t count;
    Millis due_at;   /* of the next examination, or NEVER */
    uint32_t digest; /* of the verdicts that are worth a heartbeat */
    bool has_news;
    Pace pace;
} Findings;

typedef struct {
    const PodRecord *pod;
    Finding finding;
    bool settled; /* only news of the pod can change that */
    int rank;     /* for findings_note's own use */
} Examined;

/* Returns when the next step is due. Sets `report_changed` if a heartbeat should go out. */
Millis findings_step(Findings *findings, bool changed, Millis now, AgentCommands *out, bool *report_changed);

/* The answer to DO_EXAMINE_PODS. It reorders `pods`. */
void findings_note(Findings *findings, Examined *pods, size_t count, const char *sensor, int64_t lost_events,
                   Clocks clocks);

void findings_free(Findings *findings);
