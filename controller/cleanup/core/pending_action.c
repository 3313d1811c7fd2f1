#include "controller/cleanup/core/pending_action.h"

#include <stdarg.h>
#include <stdio.h>

static void set_request(PendingPolicyAction *pending, KubeRequest request, ReplyHandler *next)
{
    free(pending->request_path);
    request.path = pending->request_path = xstrdup(request.path);
    pending->request = request;
    pending->next = next;
}

void pending_send(PendingPolicyAction *pending, const char *verb, KubeRequest request, ReplyHandler *next)
{
    request.impersonate = pending->policy->user;
    request.dry_run = pending->dry_run && request.method;
    pending->verb = verb;
    set_request(pending, request, next);
}

void pending_look(PendingPolicyAction *pending, const char *path, ReplyHandler *next)
{
    pending->verb = NULL;
    set_request(pending, (KubeRequest){.path = path}, next);
}

void pending_end(PendingPolicyAction *pending, PolicyActionState state, const char *format, ...)
{
    Error message;
    va_list args;
    va_start(args, format);
    vsnprintf(message.text, sizeof message.text, format, args);
    va_end(args);
    pending->message = message;
    pending->next = NULL;
    pending->outcome = state == POLICY_ACTION_DONE && pending->dry_run ? POLICY_ACTION_PRETENDED : state;
}

void pending_explain(PendingPolicyAction *pending, const KubeReply *reply)
{
    pending->retry_after = MAX(pending->retry_after, reply->retry_after);
    pending->message = reply->error;
    /* An admission webhook can answer 403 too, and so can a refusal to impersonate. */
    if (reply->status == 403 && pending->verb && strstr(reply->error.text, pending->policy->user) &&
        strstr(reply->error.text, " cannot "))
        error_wrap(&pending->message, 0, "ServiceAccount " POLICY_NAMESPACE "/%s needs the right to %s %s",
                   pending->policy->spec.account, pending->verb, pending->resource);
}

bool pending_ends_on(PendingPolicyAction *pending, const KubeReply *reply)
{
    if (kube_ok(reply))
        return false;
    pending_explain(pending, reply);
    if (reply->status == 404)
        pending_end(pending, POLICY_ACTION_DONE, "it does not exist");
    else
        pending_end(pending, POLICY_ACTION_FAILED, "%s", pending->message.text);
    return true;
}

void pending_clear(PendingPolicyAction *pending)
{
    free(pending->request_path);
    free(pending->path);
    free(pending->next_page);
    cJSON_Delete(pending->patch);
    cJSON_Delete(pending->queue);
    *pending = (PendingPolicyAction){0};
}
