#include "controller/cleanup/core/fail_open.h"

#include "common/base/text.h"
#include "controller/cleanup/core/webhook.h"
#include "controller/cleanup/core/workload_identity.h"

#define MAX_SELECTED 32

static void next_target(PendingPolicyAction *pending);

static void on_patched(PendingPolicyAction *pending, KubeReply *reply)
{
    if (pending_ends_on(pending, reply))
        return;
    pending->changes++;
    next_target(pending);
}

static void on_endpoints(PendingPolicyAction *pending, KubeReply *reply);

static void send_patch(PendingPolicyAction *pending)
{
    pending_send(
        pending, "patch",
        (KubeRequest){
            .method = "PATCH", .path = pending->path, .body = pending->patch, .content_type = JSON_PATCH},
        on_patched);
}

static void check_next_service(PendingPolicyAction *pending)
{
    const cJSON *service = json_first(pending->queue, "");
    if (!service) {
        send_patch(pending);
        return;
    }
    autofree char *path = service_slices_path(service);
    pending_look(pending, (KubeRequest){.path = path}, on_endpoints);
}

static bool is_in_doubt(const void *cluster, const char *name)
{
    const Node *node = map_get(&((const Cluster *)cluster)->nodes, name);
    return node && node->exists && !node_is_sound(cluster, node);
}

/* The workload is down, so a configuration whose Services all answer is somebody else's. */
static void open_unless_served(PendingPolicyAction *pending, const cJSON *slices)
{
    if (!service_is_alive(slices, is_in_doubt, pending->cluster))
        send_patch(pending);
    else if (pending->queue->child)
        check_next_service(pending);
    else
        next_target(pending);
}

static void on_endpoints(PendingPolicyAction *pending, KubeReply *reply)
{
    autojson cJSON *service = cJSON_DetachItemFromArray(pending->queue, 0);
    if (!kube_ok(reply))
        pending_end(pending, POLICY_ACTION_FAILED, "cannot tell whether the webhook is alive: %s",
                    reply->error.text);
    else if (pending->aim == AIM_APPLY)
        open_unless_served(pending, reply->body);
    /* An operator can be back before its webhook's pods are, and closing then would block the cluster again.
     */
    else if (service_is_dead(reply->body, is_in_doubt, pending->cluster))
        pending_end(pending, POLICY_ACTION_PENDING,
                    "it stays open until Service %s/%s has a ready endpoint on a healthy node",
                    json_text(service, "namespace"), json_text(service, "name"));
    else
        check_next_service(pending);
}

static const Policy *other_holder(const PendingPolicyAction *pending, const cJSON *configuration)
{
    MAP_EACH (const Policy, other, pending->policies)
        if (other != pending->policy &&
            policy_holds_open(other, pending->action->target->kind, configuration))
            return other;
    return NULL;
}

static void on_configuration(PendingPolicyAction *pending, KubeReply *reply)
{
    Error error;
    if (reply->status == 404 && !*pending->action->target->name) {
        next_target(pending); /* it has gone since the list */
        return;
    }
    if (pending_ends_on(pending, reply))
        return;
    const Policy *holder = pending->aim == AIM_UNDO ? other_holder(pending, reply->body) : NULL;
    cJSON_Delete(TAKE(pending->patch));
    cJSON_Delete(TAKE(pending->queue));
    if (holder) {
        pending_end(pending, POLICY_ACTION_PENDING, "CleanupPolicy %s holds it open", holder->name);
        return;
    }
    if (pending->aim == AIM_APPLY) {
        pending->patch = webhook_open_patch(reply->body);
        pending->queue = *pending->action->target->name ? NULL : webhook_services_to_open(reply->body);
    } else if (webhook_restore_patch(reply->body, &pending->patch, &error) == 0) {
        pending->queue = webhook_services_to_close(reply->body);
    } else {
        pending_end(pending, POLICY_ACTION_FAILED, "%s", error.text);
        return;
    }
    if (pending->patch)
        check_next_service(pending);
    else
        next_target(pending);
}

static void next_target(PendingPolicyAction *pending)
{
    static const char *const verbs[] = {"patch", NULL};
    autojson cJSON *name = cJSON_DetachItemFromArray(pending->targets, 0);
    Buf path = {0};
    if (!name) {
        pending_end(pending, POLICY_ACTION_DONE,
                    pending->aim == AIM_APPLY ? "every webhook fails open"
                                              : "the failure policies are the original ones");
        if (pending->aim == AIM_UNDO && !pending->changes)
            pending_end_by_rights(pending, verbs);
        return;
    }
    COPY(pending->reviewed_name, json_text(name, ""));
    buf_printf(&path, WEBHOOKS_API "/%s/", pending->resource);
    url_encode(&path, json_text(name, ""));
    free(pending->path);
    pending->path = buf_take(&path);
    pending_send(pending, "get", (KubeRequest){.path = pending->path}, on_configuration);
}

static void on_selected(PendingPolicyAction *pending, KubeReply *reply)
{
    if (pending_ends_on(pending, reply))
        return;
    JSON_EACH (configuration, reply->body, "items")
        if (!is_of_another_operator(pending->policy->identity, configuration))
            cJSON_AddItemToArray(pending->targets,
                                 cJSON_CreateString(json_text(configuration, "metadata.name")));
    if (*json_text(reply->body, "metadata.continue"))
        pending_end(pending, POLICY_ACTION_FAILED, "more than %d configurations match; narrow the selector",
                    MAX_SELECTED);
    else if (!pending->targets->child)
        pending_end_absent(pending, "no configuration has these labels");
    else
        next_target(pending);
}

void fail_open_start(PendingPolicyAction *pending)
{
    const PolicyTarget *target = pending->action->target;
    COPY(pending->resource, webhook_resource(target->kind));
    pending->targets = cJSON_CreateArray();
    if (*target->name) {
        cJSON_AddItemToArray(pending->targets, cJSON_CreateString(target->name));
        next_target(pending);
        return;
    }
    autofree char *collection = xformat(WEBHOOKS_API "/%s", pending->resource);
    autobuf Buf path = {0};
    KubeQuery query = {.path = collection,
                       .label_selector = target->labels,
                       .metadata_only = true,
                       .page_size = MAX_SELECTED};
    pending_send(pending, "list", query_page(&query, "", &path), on_selected);
}
