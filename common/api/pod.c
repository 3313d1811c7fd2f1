#include "common/api/pod.h"

const cJSON *controller_of(const cJSON *object)
{
    JSON_EACH (owner, object, "metadata.ownerReferences")
        if (json_flag(owner, "controller"))
            return owner;
    return NULL;
}

bool pod_is_mirror(const cJSON *pod)
{
    return json_member(json_at(pod, "metadata.annotations"), "kubernetes.io/config.mirror");
}

bool pod_is_finished(const cJSON *pod)
{
    const char *phase = json_text(pod, "status.phase");
    return streq(phase, "Succeeded") || streq(phase, "Failed");
}

bool pod_is_terminating(const cJSON *pod)
{
    return json_at(pod, "metadata.deletionTimestamp");
}

const cJSON *condition_of(const cJSON *object, const char *type)
{
    return json_find(json_at(object, "status.conditions"), "type", type);
}

bool pod_is_ready(const cJSON *pod)
{
    return streq(json_text(condition_of(pod, "Ready"), "status"), "True");
}

static void add_containers(cJSON *out, const cJSON *pod, const char *specs, const char *statuses, bool init)
{
    JSON_EACH (spec, pod, specs) {
        const cJSON *status = json_find(json_at(pod, statuses), "name", json_text(spec, "name"));
        const char *id = strstr(json_text(status, "containerID"), "://");
        cJSON *container = json_append_object(out);
        json_put_text(container, "name", json_text(spec, "name"));
        json_put_nonempty(container, "id", id ? id + 3 : "");
        json_put_nonempty(container, "stopSignal", json_text(spec, "lifecycle.stopSignal"));
        if (init && streq(json_text(spec, "restartPolicy"), "Always"))
            json_put_flag(container, "sidecar", true);
    }
}

cJSON *pod_containers(const cJSON *pod)
{
    cJSON *containers = cJSON_CreateArray();
    add_containers(containers, pod, "spec.initContainers", "status.initContainerStatuses", true);
    add_containers(containers, pod, "spec.containers", "status.containerStatuses", false);
    add_containers(containers, pod, "spec.ephemeralContainers", "status.ephemeralContainerStatuses", false);
    return containers;
}
