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
    request.by_any_replica = pending->policy->only_opens;
    pending->verb = verb;
    set_request(pending, request, next);
}

void pending_look(PendingPolicyAction *pending, KubeRequest request, ReplyHandler *next)
{
    pending->verb = NULL;
    set_request(pending, request, next);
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

void pending_end_absent(PendingPolicyAction *pending, const char *what)
{
    pending->absent = true;
    if (pending->aim != AIM_APPLY)
        pending_end(pending, POLICY_ACTION_INVALID, "%s although the workload is up; check its spelling",
                    what);
    else if (pending->action->never_found)
        pending_end(pending, POLICY_ACTION_INVALID, "%.400s" STILL_ABSENT, what);
    else
        pending_end(pending, POLICY_ACTION_DONE, "%s", what);
}

/* No answer is no refusal. */
static void on_review(PendingPolicyAction *pending, KubeReply *reply)
{
    if (kube_ok(reply) && !json_flag(reply->body, "status.allowed"))
        pending_end(pending, POLICY_ACTION_INVALID,
                    "ServiceAccount " POLICY_NAMESPACE "/%s needs the right to %s %s",
                    pending->policy->spec.account, *pending->verbs, pending->resource);
    else
        pending_end_by_rights(pending, pending->verbs + 1);
}

void pending_end_by_rights(PendingPolicyAction *pending, const char *const *verbs)
{
    const PolicyTarget *target = pending->action->target;
    const char *version = pending->action->kind == POLICY_ACTION_FAIL_OPEN ? "admissionregistration.k8s.io/v1"
                                                                           : target->api_version;
    autofree char *group = xformat("%.*s", strchr(version, '/') ? (int)strcspn(version, "/") : 0, version);
    pending->next = NULL;
    if (!*verbs)
        return;
    cJSON_Delete(pending->review);
    cJSON *what = json_put_object(pending->review = cJSON_CreateObject(), "spec.resourceAttributes");
    json_put_text(what, "verb", *verbs);
    json_put_text(what, "group", group);
    json_put_text(what, "resource", pending->resource);
    json_put_text(what, "namespace", target->namespace);
    json_put_text(what, "name", pending->reviewed_name);
    pending->verbs = verbs;
    set_request(pending,
                (KubeRequest){.method = "POST",
                              .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                              .body = pending->review,
                              .impersonate = pending->policy->user},
                on_review);
}

bool pending_ends_on(PendingPolicyAction *pending, const KubeReply *reply)
{
    if (kube_ok(reply))
        return false;
    pending_explain(pending, reply);
    if (reply->status == 404) {
        autofree char *which = target_choice(pending->action->target),
                      *what = xformat("%s %s does not exist", pending->action->target->kind, which);
        pending_end_absent(pending, what);
    } else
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
    cJSON_Delete(pending->targets);
    cJSON_Delete(pending->review);
    *pending = (PendingPolicyAction){0};
}
