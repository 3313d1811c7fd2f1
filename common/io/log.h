/* One escaped line for each message: to the journal where standard error leads there, or else to standard
 * error. */
#pragma once

#include "common/base/base.h"

#include <syslog.h>

/* Until a daemon calls this, a line is just "lifeboat: message". */
void log_as_daemon(void);

/* `event` and `object` become the journal fields LIFEBOAT_EVENT and LIFEBOAT_OBJECT. Either may be NULL. */
void log_event(int priority, const char *event, const char *object, const char *format, ...) PRINTF(4);

#define log_info(...) log_event(LOG_INFO, NULL, NULL, __VA_ARGS__)
#define log_warning(...) log_event(LOG_WARNING, NULL, NULL, __VA_ARGS__)
#define log_error(...) log_event(LOG_ERR, NULL, NULL, __VA_ARGS__)

/* Logs a failure that is being retried: when it begins, when its cause changes, and otherwise once a minute.
 * A zeroed one is ready. */
typedef struct {
    bool failing;
    Millis logged_at;
    uint32_t cause;
} ThrottledWarning;

void warn_throttled(ThrottledWarning *warning, const char *subject, const char *problem);
void warning_over(ThrottledWarning *warning, const char *subject);
