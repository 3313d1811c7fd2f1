/* failOpen: read the configuration, and patch it if it is not as it should be. */
#include "common/base/text.h"
#include "common/kube/list.h"
#include "controller/cleanup/core/webhook.h"
#include "controller/cleanup/task.h"

static void end_as_wanted(Task *task)
{
    task_end(task, CHORE_DONE,
             task->chore->aim == AIM_APPLY ? "every webhook fails open"
                                           : "the failure policies are the original ones");
}

static void on_patched(void *user, KubeReply *reply)
{
    Task *task = user;
    if (task_ends_on(task, reply))
        return;
    task->changes++;
    end_as_wanted(task);
}

static void on_endpoints(void *user, KubeReply *reply);

/* An operator can be back before its webhook's pods are, and closing then would block the cluster again. */
static void check_next_service(Task *task)
{
    const cJSON *service = json_first(task->queue, "");
    if (!service) {
        task_send(task, "patch", (KubeRequest){"PATCH", task->path, task->patch, JSON_PATCH}, on_patched);
        return;
    }
    autofree char *path = service_slices_path(service);
    task_look(task, path, on_endpoints);
}

static void on_endpoints(void *user, KubeReply *reply)
{
    Task *task = user;
    autojson cJSON *service = cJSON_DetachItemFromArray(task->queue, 0);
    if (!kube_ok(reply))
        task_end(task, CHORE_FAILED, "cannot tell whether the webhook is alive: %s", reply->error.text);
    else if (service_is_dead(reply->body))
        task_end(task, CHORE_PENDING, "it stays open until Service %s/%s has a ready endpoint",
                 json_text(service, "namespace"), json_text(service, "name"));
    else
        check_next_service(task);
}

static void on_configuration(void *user, KubeReply *reply)
{
    Task *task = user;
    Error error;
    if (task_ends_on(task, reply))
        return;
    if (task->chore->aim == AIM_APPLY) {
        task->patch = webhook_open_patch(reply->body);
    } else if (webhook_restore_patch(reply->body, &task->patch, &error) == 0) {
        task->queue = webhook_services_to_close(reply->body);
    } else {
        task_end(task, CHORE_FAILED, "%s", error.text);
        return;
    }
    if (task->patch)
        check_next_service(task);
    else
        end_as_wanted(task);
}

void task_start_webhook(Task *task)
{
    Buf path = {0};
    COPY(task->resource, webhook_resource(json_text(task->chore->target, "kind")));
    buf_printf(&path, WEBHOOKS_API "/%s/", task->resource);
    url_encode(&path, json_text(task->chore->target, "name"));
    task->path = buf_take(&path);
    task_send(task, "get", (KubeRequest){.path = task->path}, on_configuration);
}
