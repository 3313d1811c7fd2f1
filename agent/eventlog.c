#include "agent/eventlog.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/io/log.h"
#include "common/io/loop.h"

#include <stdarg.h>
#include <stdio.h>

#define MAX_EVENTS 256

struct EventLog {
    char *lines[MAX_EVENTS];
    size_t next;
    void (*follower)(void *user, const char *line);
    void *user;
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
    if (log->follower)
        log->follower(log->user, *line);
}

void eventlog_lines(const EventLog *log, Buf *out)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        const char *line = log->lines[(log->next + i) % MAX_EVENTS];
        if (line)
            buf_add(out, line, strlen(line));
    }
}

void eventlog_follow(EventLog *log, void (*follower)(void *user, const char *line), void *user)
{
    log->follower = follower;
    log->user = user;
}

EventLog *eventlog_new(void)
{
    return NEW(EventLog);
}

void eventlog_free(EventLog *log)
{
    if (!log)
        return;
    for (size_t i = 0; i < MAX_EVENTS; i++)
        free(log->lines[i]);
    free(log);
}
