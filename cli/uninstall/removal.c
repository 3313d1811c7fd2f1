#include "cli/uninstall/removal.h"

#include "cli/output.h"

#include <stdarg.h>
#include <stdio.h>

static void add_entry(cJSON *list, const char *object, const char *message)
{
    cJSON *entry = json_append_object(list);
    json_put_text(entry, "object", object);
    json_put_text(entry, "message", message);
}

void removal_done(Removal *removal, const char *object, const char *what)
{
    add_entry(removal->done, object, what);
    if (!removal->quiet)
        print_line("%s %s: %s", removal->dry_run ? "would do" : "done", object, what);
    fflush(stdout);
}

void removal_left(Removal *removal, const char *object, const char *format, ...)
{
    char message[900];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    add_entry(removal->left, object, message);
    if (strstr(message, "is forbidden: User ") || strstr(message, "cannot set an ownerRef"))
        error_set(&removal->refusal, 0, "%s", message);
    if (!removal->quiet)
        print_line("LEFT %s: %s", object, message);
}

bool removal_write(Removal *removal, KubeRequest request, KubeReply *reply)
{
    request.dry_run = removal->dry_run;
    bool ok = kube_call(removal->kube, &request, reply);
    cJSON_Delete(TAKE(reply->body));
    return ok;
}

bool removal_patch(Removal *removal, const char *path, const char *type, const cJSON *patch, KubeReply *reply)
{
    return removal_write(
        removal, (KubeRequest){.method = "PATCH", .path = path, .body = patch, .content_type = type}, reply);
}
