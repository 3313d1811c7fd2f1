/* Which stop signals and endings are worth telling of, and how often. */
#pragma once

#include "agent/core/commands.h"
#include "agent/pods/core/pod_ending.h"
#include "common/base/backoff.h"

#define MAX_RECENT 8 /* endings, and hook results, in the report */

/* Drops the oldest of a full array, and yields the slot for a new entry. */
#define ADD_RECENT(array, count)                                                                             \
    ((count) == COUNT(array) ? memmove((array), (array) + 1, --(count) * sizeof *(array)) : NULL,            \
     &(array)[(count)++])

typedef struct {
    Pace event_pace;
    EndingStatus recent[MAX_RECENT];
    size_t recent_count;
    uint64_t endings[ENDING_COUNT];
} EndingEvents;

/* Tells whatever the history has gained. Returns true if `recent` has changed. */
bool ending_events_tell(EndingEvents *news, const PodHistory *history, Clocks clocks, AgentCommands *out);

/* Marks the pod as protected if the spec lists it. A NULL spec changes nothing. */
void ending_events_note_spec(PodRecord *pod, const ReportSpec *spec);
