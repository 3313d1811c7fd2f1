#include "controller/failover/core/pod/final_status.h"

#define OUR_REASON "LifeboatNodeLost"

/* What a kubelet says of a container whose end it has missed. */
enum {
    UNKNOWN_EXIT_CODE = 137
};

/* The code is NO_EXIT_CODE if nobody has seen it end. */
static ContainerExit exit_of(const Fresh *fresh, const cJSON *status)
{
    const cJSON *told = json_at(status, "state.terminated");
    for (size_t i = 0; i < fresh->exit_count; i++)
        if (streq(fresh->exits[i].container, json_text(status, "name")))
            return fresh->exits[i];
    return (ContainerExit){.code = json_int(told, "exitCode", NO_EXIT_CODE), .by_itself = told};
}

/* Exit code 0 after our SIGTERM does not say that the work is done. */
PodEnd pod_end(const Fresh *fresh)
{
    const cJSON *statuses = json_at(fresh->pod_object, "status.containerStatuses");
    bool all_succeeded = json_first(fresh->pod_object, "spec.containers"), any_failed = false;
    JSON_EACH (container, fresh->pod_object, "spec.containers") {
        ContainerExit end = exit_of(fresh, json_find(statuses, "name", json_text(container, "name")));
        all_succeeded &= end.by_itself && end.code == 0;
        any_failed |= end.by_itself && end.code > 0;
    }
    bool restarts = !streq(json_text(fresh->pod_object, "spec.restartPolicy"), "Never");
    return all_succeeded ? END_SUCCEEDED : any_failed && !restarts ? END_FAILED : END_DISRUPTED;
}

static cJSON *ended_status(const Fresh *fresh, const cJSON *stored)
{
    cJSON *status = json_copy(stored);
    ContainerExit end = exit_of(fresh, stored);
    if (json_at(stored, "state.terminated") ||
        (!json_at(stored, "state.running") && end.code == NO_EXIT_CODE))
        return status;
    cJSON *ended = json_put_object(json_put(status, "state", cJSON_CreateObject()), "terminated");
    json_put_int(ended, "exitCode", end.code == NO_EXIT_CODE ? UNKNOWN_EXIT_CODE : end.code);
    json_put_text(ended, "reason",
                  end.code == NO_EXIT_CODE ? "ContainerStatusUnknown"
                  : end.code               ? "Error"
                                           : "Completed");
    json_put_nonempty(ended, "startedAt", json_text(stored, "state.running.startedAt"));
    json_put_nonempty(ended, "containerID", json_text(stored, "containerID"));
    json_put_flag(status, "ready", false);
    json_put_flag(status, "started", false);
    return status;
}

static cJSON *add_condition(cJSON *conditions, const char *type, const char *status, const char *reason)
{
    cJSON *condition = json_append_object(conditions);
    json_put_text(condition, "type", type);
    json_put_text(condition, "status", status);
    json_put_text(condition, "reason", reason);
    return condition;
}

static void add_disruption(cJSON *conditions, bool disrupted)
{
    json_put_text(add_condition(conditions, "DisruptionTarget", disrupted ? "True" : "False", OUR_REASON),
                  "message", disrupted ? "Its node was lost" : "It had ended by itself");
}

static cJSON *patch_of(const Fresh *fresh)
{
    cJSON *patch = cJSON_CreateObject();
    json_put_text(patch, "metadata.uid", fresh->pod.ref.uid);
    json_put_text(patch, "metadata.resourceVersion", fresh->pod.version);
    return patch;
}

cJSON *disruption_patch(const Fresh *fresh)
{
    cJSON *patch = patch_of(fresh);
    add_disruption(json_put_array(patch, "status.conditions"), true);
    return patch;
}

cJSON *final_status_patch(const Fresh *fresh)
{
    static const char *const lists[] = {"status.containerStatuses", "status.initContainerStatuses"};
    PodEnd end = pod_end(fresh);
    const char *reason = end == END_SUCCEEDED ? "PodCompleted" : "PodFailed";
    cJSON *patch = patch_of(fresh), *conditions = json_put_array(patch, "status.conditions");
    json_put_text(patch, "status.phase", end == END_SUCCEEDED ? "Succeeded" : "Failed");
    add_condition(conditions, "Ready", "False", reason);
    add_condition(conditions, "ContainersReady", "False", reason);
    if (end == END_DISRUPTED ||
        streq(json_text(condition_of(fresh->pod_object, "DisruptionTarget"), "reason"), OUR_REASON))
        add_disruption(conditions, end == END_DISRUPTED);
    for (size_t i = 0; i < COUNT(lists); i++) {
        cJSON *list = json_first(fresh->pod_object, lists[i]) ? json_put_array(patch, lists[i]) : NULL;
        JSON_EACH (stored, fresh->pod_object, lists[i])
            cJSON_AddItemToArray(list, ended_status(fresh, stored));
    }
    return patch;
}
