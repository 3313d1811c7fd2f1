#include "agent/eventlog.h"

#include "agent/query_server.h"
#include "common/base/text.h"
#include "common/io/log.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_EVENTS = 256,
    MAX_RECENT = 8
};

struct EventLog {
    Agent *agent;
    char *lines[MAX_EVENTS];
    size_t next;
    cJSON *recent[RECENT_COUNT];
};

void eventlog_add(EventLog *log, bool warning, const char *type, const char *object, const char *format, ...)
{
    char text[700], message[800];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    ESCAPE(message, text);
    log_event(warning ? LOG_WARNING : LOG_INFO, type, object, "%s", message);

    autojson cJSON *event = cJSON_CreateObject();
    json_put_text(event, "time", timestamp_text(wall_clock()).text);
    json_put_text(event, "type", type);
    json_put_flag(event, "warning", warning);
    ESCAPE(text, object ? object : "");
    json_put_nonempty(event, "object", text);
    json_put_text(event, "message", message);
    autofree char *json = json_print(event);
    char **line = &log->lines[log->next++ % MAX_EVENTS];
    free(*line);
    *line = xformat("%s\n", json);
    query_server_broadcast(log->agent->queries, *line);
}

void eventlog_lines(const EventLog *log, Buf *out)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        const char *line = log->lines[(log->next + i) % MAX_EVENTS];
        if (line)
            buf_add(out, line, strlen(line));
    }
}

cJSON *eventlog_add_recent(EventLog *log, Recent list)
{
    if (cJSON_GetArraySize(log->recent[list]) == MAX_RECENT)
        cJSON_DeleteItemFromArray(log->recent[list], 0);
    cJSON *entry = json_append_object(log->recent[list]);
    json_put_text(entry, "time", timestamp_text(wall_clock()).text);
    return entry;
}

const cJSON *eventlog_recent(const EventLog *log, Recent list)
{
    return log->recent[list];
}

EventLog *eventlog_new(Agent *agent)
{
    EventLog *log = NEW(EventLog);
    log->agent = agent;
    for (Recent list = 0; list < RECENT_COUNT; list++)
        log->recent[list] = cJSON_CreateArray();
    return log;
}

void eventlog_free(EventLog *log)
{
    if (!log)
        return;
    for (size_t i = 0; i < MAX_EVENTS; i++)
        free(log->lines[i]);
    for (Recent list = 0; list < RECENT_COUNT; list++)
        cJSON_Delete(log->recent[list]);
    free(log);
}
