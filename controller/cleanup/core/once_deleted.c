#include "controller/cleanup/core/once_deleted.h"

#include "common/base/text.h"
#include "controller/cleanup/core/workload_identity.h"

/* So many of the largest fit into one reply. */
#define WORKLOADS_PER_PAGE 15

static void add_api_root(const PendingPolicyAction *pending, Buf *path)
{
    const char *version = pending->action->target->api_version;
    buf_printf(path, "/%s/%s", strchr(version, '/') ? "apis" : "api", version);
}

static char *path_of(const PendingPolicyAction *pending, const char *namespace, const char *name)
{
    Buf path = {0};
    add_api_root(pending, &path);
    buf_printf(&path, "%s", *namespace ? "/namespaces/" : "");
    url_encode(&path, namespace);
    buf_printf(&path, "/%s%s", pending->resource, *name ? "/" : "");
    url_encode(&path, name);
    return buf_take(&path);
}

static void list_workloads(PendingPolicyAction *pending, const char *next);

static void on_workloads(PendingPolicyAction *pending, KubeReply *reply)
{
    const Policy *policy = pending->policy;
    const char *next = json_text(reply->body, "metadata.continue");
    JSON_EACH (workload, kube_ok(reply) ? reply->body : NULL, "items")
        pending->found_workload |= kinship_of(&policy->spec.workload, policy->identity, workload) != KIN_NONE;
    if (pending->found_workload)
        pending_end(pending, POLICY_ACTION_PENDING, "a fresh read found that the workload exists");
    else if (!kube_ok(reply) || !ends_with(json_text(reply->body, "kind"), "List"))
        pending_end(pending, POLICY_ACTION_FAILED, "cannot confirm that the workload is gone: %s",
                    kube_ok(reply) ? "the answer is no list" : reply->error.text);
    else if (*next)
        list_workloads(pending, next);
    else
        pending->once_confirmed(pending, reply);
}

static void list_workloads(PendingPolicyAction *pending, const char *next)
{
    autofree char *collection = workload_collection(&pending->policy->workload);
    autobuf Buf path = {0};
    pending_look(pending,
                 query_page(&(KubeQuery){.path = collection, .page_size = WORKLOADS_PER_PAGE}, next, &path),
                 on_workloads);
}

static void confirm_gone(PendingPolicyAction *pending, ReplyHandler *then)
{
    pending->once_confirmed = then;
    list_workloads(pending, "");
}

static void on_deleted(PendingPolicyAction *pending, KubeReply *reply)
{
    if (pending_ends_on(pending, reply))
        return;
    pending->changes++;
    pending_end(pending, POLICY_ACTION_DONE, "deleted");
}

static void delete_target(PendingPolicyAction *pending, KubeReply *confirmation)
{
    pending_send(pending, "delete",
                 (KubeRequest){.method = "DELETE", .path = pending->path, .body = pending->patch},
                 on_deleted);
}

static const char *const DELETE_VERBS[] = {"delete", NULL}, *const FINALIZER_VERBS[] = {"list", "patch",
                                                                                        NULL};

static void end_check(PendingPolicyAction *pending, const char *const *verbs)
{
    COPY(pending->reviewed_name, pending->action->target->name);
    pending_end(pending, POLICY_ACTION_IDLE, "%s", "");
    pending_end_by_rights(pending, verbs);
}

static void on_target(PendingPolicyAction *pending, KubeReply *reply)
{
    if (pending_ends_on(pending, reply))
        return;
    if (pending->aim == AIM_CHECK) {
        end_check(pending, DELETE_VERBS);
        return;
    }
    pending->patch = cJSON_CreateObject();
    json_put_text(pending->patch, "preconditions.uid", json_text(reply->body, "metadata.uid"));
    json_put_text(pending->patch, "propagationPolicy", "Background");
    confirm_gone(pending, delete_target);
}

static void next_object(PendingPolicyAction *pending);

static void on_stripped(PendingPolicyAction *pending, KubeReply *reply)
{
    autojson cJSON *object = cJSON_DetachItemFromArray(pending->queue, 0);
    pending->changes += kube_ok(reply);
    if (!kube_ok(reply) && reply->status != 404 && pending->failures++ == 0)
        pending_explain(pending, reply);
    if (reply->status == 403 && strstr(reply->error.text, " cannot patch "))
        COPY(pending->refused_namespace, json_text(object, "metadata.namespace"));
    /* One object's refusal does not spare the others, but a server in trouble gets a rest. */
    if (reply->status == 0 || reply->status == 429)
        pending_end(pending, POLICY_ACTION_FAILED, "%s", pending->message.text);
    else
        next_object(pending);
}

static void strip_object(PendingPolicyAction *pending, KubeReply *confirmation)
{
    const cJSON *object = json_first(pending->queue, "");
    autofree char *path =
        path_of(pending, json_text(object, "metadata.namespace"), json_text(object, "metadata.name"));
    pending_send(
        pending, "patch",
        (KubeRequest){.method = "PATCH", .path = path, .body = pending->patch, .content_type = MERGE_PATCH},
        on_stripped);
}

static void on_page(PendingPolicyAction *pending, KubeReply *reply)
{
    if (pending_ends_on(pending, reply))
        return;
    cJSON_Delete(pending->queue);
    free(pending->next_page);
    pending->queue = cJSON_DetachItemFromObjectCaseSensitive(reply->body, "items");
    pending->next_page = xstrdup(json_text(reply->body, "metadata.continue"));
    next_object(pending);
}

static void request_page(PendingPolicyAction *pending, const char *next)
{
    autobuf Buf path = {0};
    pending_send(
        pending, "list",
        query_page(&(KubeQuery){.path = pending->path, .metadata_only = true, .whole = true}, next, &path),
        on_page);
}

static void next_object(PendingPolicyAction *pending)
{
    for (const cJSON *object; (object = json_first(pending->queue, ""));
         cJSON_DeleteItemFromArray(pending->queue, 0)) {
        if (*pending->refused_namespace &&
            streq(pending->refused_namespace, json_text(object, "metadata.namespace")))
            continue;
        cJSON_Delete(pending->patch);
        pending->patch = finalizer_patch(object, pending->action->target->finalizer);
        if (pending->patch) {
            confirm_gone(pending, strip_object);
            return;
        }
    }
    if (*pending->next_page)
        request_page(pending, pending->next_page);
    else if (pending->failures)
        pending_end(pending, POLICY_ACTION_FAILED, "%s", pending->message.text);
    else
        pending_end(pending, POLICY_ACTION_DONE, "no %s has the finalizer; the last pass removed %zu",
                    pending->action->target->kind, pending->changes);
}

static const cJSON *resource_of_kind(const cJSON *discovery, const char *kind)
{
    JSON_EACH (resource, discovery, "resources")
        if (streq(json_text(resource, "kind"), kind) && is_object_name(json_text(resource, "name")))
            return resource; /* and not one of its subresources */
    return NULL;
}

static void on_discovery(PendingPolicyAction *pending, KubeReply *reply)
{
    const char *kind = pending->action->target->kind, *namespace = pending->action->target->namespace;
    const cJSON *resource = resource_of_kind(reply->body, kind);
    bool deleting = pending->action->kind == POLICY_ACTION_DELETE;
    if (reply->status != 404 && pending_ends_on(pending, reply))
        return;
    if (!resource) {
        autofree char *what =
            xformat("the cluster has no kind %s in %s", kind, pending->action->target->api_version);
        pending_end_absent(pending, what);
        return;
    }
    if (deleting && json_flag(resource, "namespaced") != (*namespace != '\0')) {
        pending_end(pending, pending->aim == AIM_CHECK ? POLICY_ACTION_INVALID : POLICY_ACTION_FAILED,
                    *namespace ? "a %s has no namespace; remove it from the action"
                               : "a %s lives in a namespace; add it to the action",
                    kind);
        return;
    }
    COPY(pending->resource, json_text(resource, "name"));
    pending->path =
        deleting ? path_of(pending, namespace, pending->action->target->name) : path_of(pending, "", "");
    if (deleting)
        pending_send(pending, "get", (KubeRequest){.path = pending->path}, on_target);
    else if (pending->aim == AIM_CHECK)
        end_check(pending, FINALIZER_VERBS);
    else
        request_page(pending, "");
}

void once_deleted_start(PendingPolicyAction *pending)
{
    autobuf Buf path = {0};
    add_api_root(pending, &path);
    pending_look(pending, (KubeRequest){.path = path.data}, on_discovery);
}
