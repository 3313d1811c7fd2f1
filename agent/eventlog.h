/* What has happened on this node lately, for `lifeboat events` and the journal. */
#pragma once

#include "common/base/buf.h"

typedef struct EventLog EventLog;

EventLog *eventlog_new(void);
void eventlog_free(EventLog *log);

/* `object` may be NULL. */
void eventlog_add(EventLog *log, bool warning, const char *type, const char *object, const char *format, ...)
    PRINTF(5);

/* One JSON object on each line, oldest first. */
void eventlog_lines(const EventLog *log, Buf *out);

/* From now on each new line goes to `follower` too. NULL ends that. */
void eventlog_follow(EventLog *log, void (*follower)(void *user, const char *line), void *user);
