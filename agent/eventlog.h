/* What has happened on this node lately, for `lifeboat events`, the journal and the NodeReport. */
#pragma once

#include "agent/agent.h"

typedef enum {
    RECENT_ENDINGS,
    RECENT_HOOKS,
    RECENT_COUNT
} Recent;

EventLog *eventlog_new(Agent *agent);
void eventlog_free(EventLog *log);

/* `object` may be NULL. */
void eventlog_add(EventLog *log, bool warning, const char *type, const char *object, const char *format, ...)
    PRINTF(5);

/* One JSON object on each line, oldest first. */
void eventlog_lines(const EventLog *log, Buf *out);

/* Adds an entry with the time to one of the report's short lists, for the caller to fill. */
cJSON *eventlog_add_recent(EventLog *log, Recent list);
const cJSON *eventlog_recent(const EventLog *log, Recent list);
