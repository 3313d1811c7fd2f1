#include "controller/cleanup/core/fail_open.h"

#include "common/base/text.h"
#include "controller/cleanup/core/webhook.h"

static void end_as_wanted(PendingPolicyAction *pending)
{
    pending_end(pending, POLICY_ACTION_DONE,
                pending->action->aim == AIM_APPLY ? "every webhook fails open"
                                                  : "the failure policies are the original ones");
}

static void on_patched(PendingPolicyAction *pending, KubeReply *reply)
{
    if (pending_ends_on(pending, reply))
        return;
    pending->changes++;
    end_as_wanted(pending);
}

static void on_endpoints(PendingPolicyAction *pending, KubeReply *reply);

/* An operator can be back before its webhook's pods are, and closing then would block the cluster again. */
static void check_next_service(PendingPolicyAction *pending)
{
    const cJSON *service = json_first(pending->queue, "");
    if (!service) {
        pending_send(
            pending, "patch",
            (KubeRequest){
                .method = "PATCH", .path = pending->path, .body = pending->patch, .content_type = JSON_PATCH},
            on_patched);
        return;
    }
    autofree char *path = service_slices_path(service);
    pending_look(pending, path, on_endpoints);
}

static void on_endpoints(PendingPolicyAction *pending, KubeReply *reply)
{
    autojson cJSON *service = cJSON_DetachItemFromArray(pending->queue, 0);
    if (!kube_ok(reply))
        pending_end(pending, POLICY_ACTION_FAILED, "cannot tell whether the webhook is alive: %s",
                    reply->error.text);
    else if (service_is_dead(reply->body))
        pending_end(pending, POLICY_ACTION_PENDING, "it stays open until Service %s/%s has a ready endpoint",
                    json_text(service, "namespace"), json_text(service, "name"));
    else
        check_next_service(pending);
}

static void on_configuration(PendingPolicyAction *pending, KubeReply *reply)
{
    Error error;
    if (pending_ends_on(pending, reply))
        return;
    if (pending->action->aim == AIM_APPLY) {
        pending->patch = webhook_open_patch(reply->body);
    } else if (webhook_restore_patch(reply->body, &pending->patch, &error) == 0) {
        pending->queue = webhook_services_to_close(reply->body);
    } else {
        pending_end(pending, POLICY_ACTION_FAILED, "%s", error.text);
        return;
    }
    if (pending->patch)
        check_next_service(pending);
    else
        end_as_wanted(pending);
}

void fail_open_start(PendingPolicyAction *pending)
{
    Buf path = {0};
    COPY(pending->resource, webhook_resource(pending->action->target->kind));
    buf_printf(&path, WEBHOOKS_API "/%s/", pending->resource);
    url_encode(&path, pending->action->target->name);
    pending->path = buf_take(&path);
    pending_send(pending, "get", (KubeRequest){.path = pending->path}, on_configuration);
}
