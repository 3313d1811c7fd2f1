/* When the agent restarts a hung kubelet or runtime (safety rule 7), and what became of that. */
#pragma once

#include "agent/kubelet/core/runtime_watch.h"

typedef struct {
    RepairStatus status; /* these two survive a restart of the agent */
    Millis began_at;
    bool is_news;
} Repair;

typedef struct {
    const RepairOrder *order; /* NULL if there is no report */
    KubeletView kubelet;
    RuntimeView runtime;
    bool unit_is_active; /* the one that the kubelet is known to run in */
    bool releasing, shutting_down;
} RepairContext;

void repair_note_failure(Repair *repair, const char *why);

/* Returns when the next step is due. Sets `report_changed` if it has. */
Millis repair_step(Repair *repair, const RepairContext *context, Millis now, AgentCommands *out,
                   bool *report_changed);
