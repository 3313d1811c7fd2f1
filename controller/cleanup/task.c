#include "controller/cleanup/task.h"

#include <stdarg.h>
#include <stdio.h>

void task_send(Task *task, const char *verb, KubeRequest request, KubeDone *next)
{
    request.impersonate = task->policy->user;
    request.dry_run = task->dry_run && request.method;
    task->verb = verb;
    task->call = kube_send(task->kube, &request, next, task);
}

void task_look(Task *task, const char *path, KubeDone *next)
{
    task->verb = NULL;
    task->call = kube_send(task->kube, &(KubeRequest){.path = path}, next, task);
}

void task_end(Task *task, ChoreState state, const char *format, ...)
{
    Error message;
    va_list args;
    va_start(args, format);
    vsnprintf(message.text, sizeof message.text, format, args);
    va_end(args);
    task->message = message;
    task->call = NULL;
    task->ended(task->user, state == CHORE_DONE && task->dry_run ? CHORE_PRETENDED : state);
}

void task_explain(Task *task, const KubeReply *reply)
{
    task->retry_after = MAX(task->retry_after, reply->retry_after);
    task->message = reply->error;
    /* An admission webhook can answer 403 too, and so can a refusal to impersonate. */
    if (reply->status == 403 && task->verb && strstr(reply->error.text, task->policy->user) &&
        strstr(reply->error.text, " cannot "))
        error_wrap(&task->message, 0, "ServiceAccount " POLICY_NAMESPACE "/%s needs the right to %s %s",
                   json_text(task->policy->spec, "serviceAccountName"), task->verb, task->resource);
}

bool task_ends_on(Task *task, const KubeReply *reply)
{
    task->call = NULL;
    if (kube_ok(reply))
        return false;
    task_explain(task, reply);
    if (reply->status == 404)
        task_end(task, CHORE_DONE, "it does not exist");
    else
        task_end(task, CHORE_FAILED, "%s", task->message.text);
    return true;
}

void task_clear(Task *task)
{
    kube_cancel(task->call);
    free(task->path);
    free(task->next_page);
    cJSON_Delete(task->patch);
    cJSON_Delete(task->queue);
    *task = (Task){0};
}
