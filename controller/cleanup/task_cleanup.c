/* removeFinalizer and delete. Neither can be undone, so each write follows a fresh read that finds the
 * workload gone, and applies only to the object that was read (safety rule 2). */
#include "common/base/text.h"
#include "common/kube/list.h"
#include "controller/cleanup/task.h"

static const char *target_text(const Task *task, const char *key)
{
    return json_text(task->chore->target, key);
}

static void add_api_root(const Task *task, Buf *path)
{
    const char *version = target_text(task, "apiVersion");
    buf_printf(path, "/%s/%s", strchr(version, '/') ? "apis" : "api", version);
}

static char *path_of(const Task *task, const char *namespace, const char *name)
{
    Buf path = {0};
    add_api_root(task, &path);
    buf_printf(&path, "%s", *namespace ? "/namespaces/" : "");
    url_encode(&path, namespace);
    buf_printf(&path, "/%s%s", task->resource, *name ? "/" : "");
    url_encode(&path, name);
    return buf_take(&path);
}

static void on_workload(void *user, KubeReply *reply)
{
    Task *task = user;
    task->call = NULL;
    task->found_workload = kube_ok(reply);
    if (reply->status == 404 && streq(json_text(reply->body, "details.name"), task->policy->workload.name))
        task->once_confirmed(task, reply);
    else if (task->found_workload)
        task_end(task, CHORE_PENDING, "a fresh read found that the workload exists");
    else
        task_end(task, CHORE_FAILED, "cannot confirm that the workload is gone: %s", reply->error.text);
}

static void confirm_gone(Task *task, KubeDone *then)
{
    autofree char *collection = workload_collection(&task->policy->workload);
    autofree char *path = xformat("%s/%s", collection, task->policy->workload.name);
    task->once_confirmed = then;
    task_look(task, path, on_workload);
}

static void on_deleted(void *user, KubeReply *reply)
{
    Task *task = user;
    if (task_ends_on(task, reply))
        return;
    task->changes++;
    task_end(task, CHORE_DONE, "deleted");
}

static void delete_target(void *user, KubeReply *confirmation)
{
    Task *task = user;
    task_send(task, "delete", (KubeRequest){"DELETE", task->path, task->patch}, on_deleted);
}

static void on_target(void *user, KubeReply *reply)
{
    Task *task = user;
    if (task_ends_on(task, reply))
        return;
    task->patch = cJSON_CreateObject();
    json_put_text(task->patch, "preconditions.uid", json_text(reply->body, "metadata.uid"));
    json_put_text(task->patch, "propagationPolicy", "Background");
    confirm_gone(task, delete_target);
}

static void next_object(Task *task);

static void on_stripped(void *user, KubeReply *reply)
{
    Task *task = user;
    autojson cJSON *object = cJSON_DetachItemFromArray(task->queue, 0);
    task->call = NULL;
    task->changes += kube_ok(reply);
    if (!kube_ok(reply) && reply->status != 404 && task->failures++ == 0)
        task_explain(task, reply);
    if (reply->status == 403 && strstr(reply->error.text, " cannot patch "))
        COPY(task->refused_namespace, json_text(object, "metadata.namespace"));
    /* One object's refusal does not spare the others, but a server in trouble gets a rest. */
    if (reply->status == 0 || reply->status == 429)
        task_end(task, CHORE_FAILED, "%s", task->message.text);
    else
        next_object(task);
}

static void strip_object(void *user, KubeReply *confirmation)
{
    Task *task = user;
    const cJSON *object = json_first(task->queue, "");
    autofree char *path =
        path_of(task, json_text(object, "metadata.namespace"), json_text(object, "metadata.name"));
    task_send(task, "patch", (KubeRequest){"PATCH", path, task->patch, MERGE_PATCH}, on_stripped);
}

static void on_page(void *user, KubeReply *reply)
{
    Task *task = user;
    if (task_ends_on(task, reply))
        return;
    cJSON_Delete(task->queue);
    free(task->next_page);
    task->queue = cJSON_DetachItemFromObjectCaseSensitive(reply->body, "items");
    task->next_page = xstrdup(json_text(reply->body, "metadata.continue"));
    next_object(task);
}

static void request_page(Task *task, const char *next)
{
    autobuf Buf path = {0};
    task_send(task, "list", query_page(&(KubeQuery){task->path, .metadata_only = true}, next, &path),
              on_page);
}

static void next_object(Task *task)
{
    for (const cJSON *object; (object = json_first(task->queue, ""));
         cJSON_DeleteItemFromArray(task->queue, 0)) {
        if (*task->refused_namespace &&
            streq(task->refused_namespace, json_text(object, "metadata.namespace")))
            continue;
        cJSON_Delete(task->patch);
        task->patch = finalizer_patch(object, target_text(task, "finalizer"));
        if (task->patch) {
            confirm_gone(task, strip_object);
            return;
        }
    }
    if (*task->next_page)
        request_page(task, task->next_page);
    else if (task->failures)
        task_end(task, CHORE_FAILED, "%s", task->message.text);
    else
        task_end(task, CHORE_DONE, "no %s has the finalizer; the last pass removed %zu",
                 target_text(task, "kind"), task->changes);
}

static const cJSON *resource_of_kind(const cJSON *discovery, const char *kind)
{
    JSON_EACH (resource, discovery, "resources")
        if (streq(json_text(resource, "kind"), kind) && is_object_name(json_text(resource, "name")))
            return resource; /* and not one of its subresources */
    return NULL;
}

static void on_discovery(void *user, KubeReply *reply)
{
    Task *task = user;
    const char *kind = target_text(task, "kind"), *namespace = target_text(task, "namespace");
    const cJSON *resource = resource_of_kind(reply->body, kind);
    bool deleting = task->chore->kind == CHORE_DELETE;
    if (reply->status != 404 && task_ends_on(task, reply))
        return;
    if (!resource) {
        task_end(task, CHORE_DONE, "the cluster has no kind %s in %s", kind, target_text(task, "apiVersion"));
        return;
    }
    if (deleting && json_flag(resource, "namespaced") != (*namespace != '\0')) {
        task_end(task, CHORE_FAILED,
                 *namespace ? "a %s has no namespace; remove it from the action"
                            : "a %s lives in a namespace; add it to the action",
                 kind);
        return;
    }
    COPY(task->resource, json_text(resource, "name"));
    task->path = deleting ? path_of(task, namespace, target_text(task, "name")) : path_of(task, "", "");
    if (deleting)
        task_send(task, "get", (KubeRequest){.path = task->path}, on_target);
    else
        request_page(task, "");
}

void task_start_cleanup(Task *task)
{
    autobuf Buf path = {0};
    add_api_root(task, &path);
    task_look(task, path.data, on_discovery);
}
