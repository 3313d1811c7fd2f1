#include "common/io/log.h"

#include "common/base/text.h"
#include "common/io/loop.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Set once, at start-up. */
static bool daemon_mode;
static int journal = -1;

static bool stderr_is_journal(void)
{
    struct stat status;
    char identity[LABEL_SIZE];
    const char *stream = getenv("JOURNAL_STREAM");
    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    FORMAT(identity, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return streq(stream, identity);
}

void log_as_daemon(void)
{
    daemon_mode = true;
    if (stderr_is_journal())
        journal = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (journal >= 0)
        setsockopt(journal, SOL_SOCKET, SO_SNDBUF, &(int){1 << 20}, sizeof(int));
}

static void add_field(Buf *entry, const char *name, const char *value)
{
    if (!value)
        return;
    buf_printf(entry, "%s=", name);
    text_escape(entry, value, strlen(value));
    buf_add(entry, "\n", 1);
}

/* sd_journal_send waits for a journald that is stuck, as it often is on a node that has lost its kubelet.
 * This drops the line instead. Returns false if there is no journal to send to. */
static bool send_to_journal(int priority, const char *event, const char *object, const char *message)
{
    static const struct sockaddr_un address = {AF_UNIX, "/run/systemd/journal/socket"};
    autobuf Buf entry = {0};
    buf_printf(&entry, "PRIORITY=%d\nSYSLOG_IDENTIFIER=lifeboat\n", priority);
    add_field(&entry, "MESSAGE", message);
    add_field(&entry, "LIFEBOAT_EVENT", event);
    add_field(&entry, "LIFEBOAT_OBJECT", object);
    return sendto(journal, entry.data, entry.length, MSG_DONTWAIT | MSG_NOSIGNAL,
                  (const struct sockaddr *)&address, sizeof address) >= 0 ||
           errno == EAGAIN;
}

static void send_to_stderr(int priority, const char *message)
{
    autobuf Buf line = {0};
    if (daemon_mode)
        buf_printf(&line, "%.23sZ %s ", timestamp_text(wall_clock()).text,
                   priority <= LOG_ERR       ? "error"
                   : priority == LOG_WARNING ? "warning"
                                             : "info");
    else
        buf_printf(&line, "lifeboat: ");
    text_escape(&line, message, strlen(message));
    buf_add(&line, "\n", 1);
    /* Nor does a daemon wait for a container runtime that has stopped reading its output. */
    if (!daemon_mode || fd_writable(STDERR_FILENO))
        fputs(line.data, stderr);
}

void log_event(int priority, const char *event, const char *object, const char *format, ...)
{
    char text[900], message[1000];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    FORMAT(message, "%s%s%s%s%s", event ? event : "", event && object ? " " : "", object ? object : "",
           event || object ? ": " : "", text);
    if (journal < 0 || !send_to_journal(priority, event, object, message))
        send_to_stderr(priority, message);
}

void warn_throttled(ThrottledWarning *warning, const char *subject, const char *problem)
{
    Millis now = monotonic_clock();
    uint32_t cause = 0;
    for (const char *c = problem; *c; c++)
        if (*c < '0' || *c > '9') /* "after 3 ms" and "after 4 ms" are one cause */
            cause = cause * 31 + (unsigned char)*c;
    if (warning->failing && now - warning->logged_at < (cause == warning->cause ? MINUTES(1) : SECONDS(5)))
        return;
    *warning = (ThrottledWarning){true, now, cause};
    log_warning("%s: %s; retrying", subject, problem);
}

void warning_over(ThrottledWarning *warning, const char *subject)
{
    if (warning->failing)
        log_info("%s: working again", subject);
    warning->failing = false;
}
