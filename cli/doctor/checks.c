#include "cli/doctor/checks.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const CHECK_NAMES[] = {"ok", "skipped", "unknown", "warning", "failed"};

void doctor_note(cJSON *checks, const char *name, CheckResult result, const char *fix, const char *format,
                 ...)
{
    char detail[900];
    va_list args;
    va_start(args, format);
    vsnprintf(detail, sizeof detail, format, args);
    va_end(args);
    cJSON *check = json_append_object(checks);
    json_put_text(check, "name", name);
    json_put_text(check, "result", CHECK_NAMES[result]);
    json_put_text(check, "detail", detail);
    json_put_nonempty(check, "fix", fix ? fix : "");
}

void doctor_note_unread(cJSON *checks, const char *name, const KubeReply *reply)
{
    doctor_note(checks, name, CHECK_UNKNOWN, FIX_UNREAD, "%s", reply->error.text);
}

ShortText doctor_among(size_t nodes)
{
    ShortText out = {""};
    if (nodes > 1)
        FORMAT(out.text, "%zu nodes, among them ", nodes);
    return out;
}
