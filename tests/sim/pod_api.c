/* Pods as the API server stores, patches and deletes them. */
#include "common/api/labels.h"
#include "tests/sim/world.h"

/* These two add a value without copying it, so it must be one that is kept and never changed. */
static void share(cJSON *object, const char *key, const cJSON *value)
{
    cJSON_AddItemReferenceToObject(object, key, (cJSON *)value);
}

static void share_members(cJSON *object, const cJSON *from)
{
    JSON_EACH (member, from, "")
        share(object, member->string, member);
}

static const char *finalizer_of(const SimPod *pod)
{
    return pod->tracked                            ? "batch.kubernetes.io/job-tracking"
           : pod->workload->kind == KIND_FINALIZED ? "example.com/keep"
                                                   : NULL;
}

cJSON *pod_metadata(const SimPod *pod)
{
    char name[48], version[VERSION_SIZE];
    cJSON *object = cJSON_CreateObject(), *metadata = cJSON_AddObjectToObject(object, "metadata");
    FORMAT(name, "%s-%d", pod->workload->name, pod->slot);
    FORMAT(version, "%lld", (long long)pod->version);
    share_members(metadata, pod->metadata);
    cJSON_AddStringToObject(metadata, "namespace", namespace_of(pod->workload));
    cJSON_AddStringToObject(metadata, "name", name);
    cJSON_AddStringToObject(metadata, "uid", pod->uid);
    cJSON_AddStringToObject(metadata, "resourceVersion", version);
    if (finalizer_of(pod))
        json_put(metadata, "finalizers", cJSON_CreateStringArray((const char *[]){finalizer_of(pod)}, 1));
    if (pod->terminating) {
        json_put_text(metadata, "deletionTimestamp", SOME_TIME);
        json_put_int(metadata, "deletionGracePeriodSeconds", pod->deletion_grace / 1000);
    }
    return object;
}

static const cJSON *status_of(const SimPod *pod)
{
#define RUNNING                                                                                              \
    "{\"phase\": \"Running\", \"containerStatuses\": [{\"name\": \"" CONTAINER                               \
    "\", \"state\": {\"running\": {}}}]"
    static const char *const texts[] = {
        "{\"phase\": \"Pending\", \"conditions\": [{\"type\": \"PodScheduled\"}]}", RUNNING "}",
        RUNNING ", \"conditions\": [{\"type\": \"Ready\", \"status\": \"True\"}]}", "{\"phase\": \"Failed\"}",
        "{\"phase\": \"Succeeded\"}"};
    static const cJSON *parsed[COUNT(texts)];
    int i = pod->finished ? 3 + pod->succeeded : pod->started + pod->ready;
    if (!parsed[i])
        parsed[i] = json_parse(texts[i], strlen(texts[i]));
    return parsed[i];
}

const cJSON *pod_object(const SimPod *pod)
{
    cJSON *object = keep_json(pod_metadata(pod)), *spec = cJSON_AddObjectToObject(object, "spec");
    share_members(spec, json_member(pod->workload->template, "spec"));
    json_put_int(spec, "terminationGracePeriodSeconds", own_grace(pod) / 1000);
    if (pod->machine)
        json_put_text(spec, "nodeName", pod->machine->name);
    if (pod->disrupted && is_job(pod->workload)) {
        json_put(object, "status", json_copy(status_of(pod)));
        cJSON *conditions = (cJSON *)json_at(object, "status.conditions");
        cJSON *target =
            json_append_object(conditions ? conditions : json_put_array(object, "status.conditions"));
        json_put_text(target, "type", "DisruptionTarget");
        json_put_text(target, "status", "True");
    } else {
        share(object, "status", status_of(pod));
    }
    return object;
}

void pod_set_metadata(SimPod *pod, const cJSON *metadata)
{
    const cJSON *labels = json_member(metadata, "labels");
    autofree char *packed = labels_pack(labels);
    pod->metadata = metadata;
    pod->selected = labels_include(packed, pod->workload->selector);
    pod->replacing = json_member(labels, REPLACING_LABEL);
    pod->stopping = streq(json_text(json_member(labels, STOPPING_LABEL), ""), pod->uid);
    pod->opted_out = streq(json_text(json_member(labels, FAILOVER_LABEL), ""), "false");
    pod->controller = CONTROLLER_NONE;
    JSON_EACH (owner, metadata, "ownerReferences")
        if (json_flag(owner, "controller"))
            pod->controller =
                streq(json_text(owner, "uid"), pod->workload->uid) ? CONTROLLER_OWNER : CONTROLLER_OTHER;
}

/* A null removes its key. */
static void merge_members(cJSON *object, const cJSON *patch)
{
    JSON_EACH (member, patch, "") {
        cJSON_DeleteItemFromObjectCaseSensitive(object, member->string);
        if (!cJSON_IsNull(member))
            cJSON_AddItemToObject(object, member->string, json_copy(member));
    }
}

static void merge_owners(cJSON *owners, const cJSON *patch)
{
    JSON_EACH (entry, patch, "") {
        cJSON *owner = (cJSON *)json_find(owners, "uid", json_text(entry, "uid"));
        if (!streq(json_text(entry, "$patch"), "delete"))
            merge_members(owner ? owner : json_append_object(owners), entry);
        else if (owner)
            cJSON_Delete(cJSON_DetachItemViaPointer(owners, owner));
    }
}

static void validate(const SimPod *pod, const cJSON *metadata)
{
    int controllers = 0;
    JSON_EACH (label, metadata, "labels")
        if (!is_label(label))
            violation("the API: a patch gives %s the invalid label %s", pod->uid, label->string);
    JSON_EACH (owner, metadata, "ownerReferences") {
        controllers += json_flag(owner, "controller");
        if (!*json_text(owner, "apiVersion") || !*json_text(owner, "kind") || !*json_text(owner, "name") ||
            !*json_text(owner, "uid") || controllers > 1)
            violation("the API: a patch gives %s an incomplete owner, or a second controller", pod->uid);
    }
}

void pod_apply_patch(SimPod *pod, const cJSON *patch)
{
    cJSON *metadata = keep_json(json_copy(pod->metadata));
    JSON_EACH (part, patch, "")
        if (!streq(part->string, "metadata"))
            violation("the model: it cannot patch a pod's %s", part->string);
    JSON_EACH (field, patch, "metadata") {
        const char *key = field->string;
        cJSON *old = (cJSON *)json_member(metadata, key);
        if (streq(key, "labels") || streq(key, "annotations"))
            merge_members(old ? old : json_put_object(metadata, key), field);
        else if (streq(key, "ownerReferences"))
            merge_owners(old, field);
        else if (!streq(key, "uid") && !streq(key, "resourceVersion"))
            violation("the model: it cannot patch a pod's metadata.%s", key);
    }
    validate(pod, metadata);
    pod_set_metadata(pod, metadata);
}

void pod_patch(SimPod *pod, const cJSON *patch)
{
    bool was_stopping = pod->stopping;
    pod_apply_patch(pod, patch);
    pod_changed(pod);
    if (was_stopping && !pod->stopping)
        pod->unmarked_version = pod->version;
    schedule(now + between(10, 100), NULL, workload_sync, pod->workload);
}

void pod_patch_status(SimPod *pod, const cJSON *patch)
{
    const char *phase = json_text(patch, "status.phase");
    if (!streq(phase, "Succeeded") && !streq(phase, "Failed"))
        violation("the model: it cannot give a pod the phase \"%s\"", phase);
    pod->succeeded = streq(phase, "Succeeded");
    const cJSON *target = json_find(json_at(patch, "status.conditions"), "type", "DisruptionTarget");
    pod->disrupted = target ? streq(json_text(target, "status"), "True") : pod->disrupted;
    pod_finish(pod);
}

void pod_delete(SimPod *pod, Millis grace)
{
    grace = pod->machine && !pod->finished ? grace : 0; /* otherwise no kubelet has anything to wait for */
    if (pod->terminating && grace >= pod->deletion_grace)
        return;
    pod->terminating_since = pod->terminating ? pod->terminating_since : now;
    pod->terminating = true;
    pod->deletion_grace = grace;
    pod->forced = !grace;
    pod->gone = pod->forced && !finalizer_of(pod);
    pod->ready_until = MIN(pod->ready_until, now);
    pod_changed(pod);
    schedule(now + between(10, 100), NULL, workload_sync, pod->workload);
}
