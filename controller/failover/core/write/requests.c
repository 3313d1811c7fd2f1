#include "controller/failover/core/write/requests.h"

#include "common/api/report.h"
#include "common/api/request.h"
#include "common/base/text.h"

/* spec.taints is one atomic list, so the version that it was read at is a precondition. */
static Write taints(const Action *action)
{
    Write write = {.method = "PATCH",
                   .content_type = MERGE_PATCH,
                   .path = xformat("/api/v1/nodes/%s", action->id.node),
                   .body = cJSON_CreateObject()};
    cJSON *list = json_put_array(write.body, "spec.taints");
    json_put_text(write.body, "metadata.resourceVersion", action->node->version);
    JSON_EACH (taint, action->node->taints, "")
        if (!is_lost_taint(json_text(taint, "key")))
            cJSON_AddItemToArray(list, json_copy(taint));
    if (action->id.kind == ACTION_TAINT) {
        cJSON *taint = json_append_object(list);
        json_put_text(taint, "key", action->taint_key);
        json_put_text(taint, "effect", "NoSchedule");
    } else if (action->node->marks.fence) {
        cJSON_AddNullToObject(json_put_object(write.body, "metadata.annotations"), FENCED_ANNOTATION);
    }
    return write;
}

/* Likewise one atomic list. Only the entries of this pod's volumes go. */
static Write volumes_in_use(const Action *action)
{
    Write write = {.method = "PATCH",
                   .content_type = MERGE_PATCH,
                   .path = xformat("/api/v1/nodes/%s/status", action->id.node),
                   .body = cJSON_CreateObject()};
    cJSON *list = json_put_array(write.body, "status.volumesInUse");
    json_put_text(write.body, "metadata.resourceVersion", action->node->version);
    JSON_EACH (entry, action->node->volumes_in_use, "")
        if (!is_one_of_volumes(entry, action->volumes, action->volume_count))
            cJSON_AddItemToArray(list, json_copy(entry));
    return write;
}

static Write condition(const Action *action, int64_t wall_time)
{
    Write write = {.method = "PATCH",
                   .content_type = STRATEGIC_PATCH,
                   .path = xformat("/api/v1/nodes/%s/status", action->id.node),
                   .body = cJSON_CreateObject()};
    cJSON *entry = json_append_object(json_put_array(write.body, "status.conditions"));
    json_put_text(write.body, "metadata.uid", action->node->uid);
    json_put_text(entry, "type", LOST_CONDITION);
    if (action->id.kind == ACTION_CLEAR_CONDITION) {
        json_put_text(entry, "$patch", "delete");
        return write;
    }
    json_put_text(entry, "status", "True");
    json_put_text(entry, "reason", LOSSES[action->loss].name);
    json_put_text(entry, "message", LOSSES[action->loss].meaning);
    json_put_text(entry, "lastHeartbeatTime", timestamp_text(wall_time).text);
    json_put_text(entry, "lastTransitionTime", timestamp_text(wall_time).text);
    return write;
}

static char *pod_path(const PodRef *pod, const char *subresource)
{
    return xformat("/api/v1/namespaces/%s/pods/%s%s", pod->namespace, pod->name, subresource);
}

/* Safety rule 2: this pod and no other of its name, and only as we have just read it. */
static Write deletion(const Action *action)
{
    const PodRef *pod = action->sharers ? &action->sharers->idle : &action->pod->ref;
    Write write = {.method = "DELETE", .path = pod_path(pod, ""), .body = cJSON_CreateObject()};
    if (action->id.kind == ACTION_DELETE_POD || action->grace)
        json_put_int(write.body, "gracePeriodSeconds", action->grace / 1000);
    json_put_text(write.body, "preconditions.uid", pod->uid);
    /* An eviction first changes the pod's status, and some releases of Kubernetes then trip over the old
     * version. */
    if (!action->evicts)
        json_put_text(write.body, "preconditions.resourceVersion",
                      action->sharers ? action->sharers->idle_version : action->pod->version);
    return write;
}

static Write eviction(const Action *action)
{
    AUTO(write_free) Write options = deletion(action);
    Write write = {
        .method = "POST", .path = pod_path(&action->pod->ref, "/eviction"), .body = cJSON_CreateObject()};
    json_put_text(write.body, "apiVersion", "policy/v1");
    json_put_text(write.body, "kind", "Eviction");
    json_put_text(write.body, "metadata.name", action->pod->ref.name);
    json_put(write.body, "deleteOptions", TAKE(options.body));
    return write;
}

static Write pod_patch(const Action *action, const char *subresource)
{
    return (Write){.method = "PATCH",
                   .content_type = STRATEGIC_PATCH,
                   .path = pod_path(&action->id.pod, subresource),
                   .body = json_copy(action->patch)};
}

/* Kubernetes takes a DisruptionTarget without a time for one that is out of date. */
static Write pod_status_patch(const Action *action, int64_t wall_time)
{
    Write write = pod_patch(action, "/status");
    JSON_EACH (entry, write.body, "status.conditions")
        json_put_text((cJSON *)entry, "lastTransitionTime", timestamp_text(wall_time).text);
    return write;
}

static Write detachment(const Action *action)
{
    return (Write){.method = "DELETE",
                   .path = xformat(ATTACHMENTS_PATH "/%s", action->attachment),
                   .body = cJSON_CreateObject()};
}

static Write new_report(const Action *action)
{
    return (Write){.method = "POST",
                   .path = xstrdup(REPORTS_PATH),
                   .body = report_create_body(action->id.node, action->node->uid, action->spec),
                   .own_object = true};
}

static Write spec(const Action *action)
{
    return (Write){.method = "PATCH",
                   .content_type = JSON_PATCH,
                   .path = xformat(REPORTS_PATH "/%s", action->id.node),
                   .body = report_spec_patch(action->spec, action->generation),
                   .own_object = true};
}

Write write_for(const Action *action, int64_t wall_time)
{
    switch (action->id.kind) {
    case ACTION_TAINT:
    case ACTION_UNTAINT:
        return taints(action);
    case ACTION_SET_CONDITION:
    case ACTION_CLEAR_CONDITION:
        return condition(action, wall_time);
    case ACTION_DELETE_POD:
    case ACTION_DELETE_GRACEFULLY:
        return action->evicts ? eviction(action) : deletion(action);
    case ACTION_PATCH_POD:
        return pod_patch(action, "");
    case ACTION_PATCH_POD_STATUS:
        return pod_status_patch(action, wall_time);
    case ACTION_FREE_VOLUMES:
        return action->attachment ? detachment(action) : volumes_in_use(action);
    case ACTION_CREATE_REPORT:
        return new_report(action);
    case ACTION_WRITE_SPEC:
        return spec(action);
    case ACTION_READ:
    case ACTION_PROBE:
    case ACTION_PREFLIGHT:
        break;
    }
    abort();
}

void write_free(Write *write)
{
    free(write->path);
    cJSON_Delete(write->body);
}
