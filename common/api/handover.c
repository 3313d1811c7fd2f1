#include "common/api/handover.h"

#include "common/api/names.h"
#include "common/api/stop_order.h"
#include "common/base/text.h"

static const Field RELEASE_FIELDS[] = {
    {"podUID", FIELD_NAME, AT(Release, pod_uid)},
    {"podTemplateHash", FIELD_NAME, AT(Release, template_hash)},
    {"replicaSet", FIELD_OBJECT, AT(Release, replica_set), .fields = OWNER_FIELDS},
    {"deployment", FIELD_OBJECT, AT(Release, deployment), .fields = OWNER_FIELDS},
    {"readyPodsNeeded", FIELD_INT, AT(Release, ready_needed)},
    {0},
};

Release *release_read(const cJSON *pod)
{
    if (!json_member(json_at(pod, "metadata.labels"), REPLACING_LABEL))
        return NULL;
    const char *text = json_text(json_member(json_at(pod, "metadata.annotations"), RELEASE_ANNOTATION), "");
    autojson cJSON *saved = json_parse(text, strlen(text));
    autofree Release *release = NEW(Release);
    codec_decode(RELEASE_FIELDS, saved, release);
    bool whole = *release->pod_uid && *release->template_hash && *release->replica_set.uid &&
                 is_object_name(release->replica_set.name) && is_object_name(release->deployment.name);
    return whole && streq(release->pod_uid, json_text(pod, "metadata.uid")) ? TAKE(release) : NULL;
}

static cJSON *text_or_null(const char *text)
{
    return text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

/* It sets either the hash, or our label and annotation, and removes the rest. */
static cJSON *swap_marks(const char *uid, const char *version, const char *hash, const char *saved)
{
    cJSON *patch = cJSON_CreateObject(), *labels = json_put_object(patch, "metadata.labels");
    json_put_text(patch, "metadata.uid", uid);
    json_put_text(patch, "metadata.resourceVersion", version);
    cJSON_AddItemToObject(labels, TEMPLATE_HASH_LABEL, text_or_null(hash));
    cJSON_AddItemToObject(labels, REPLACING_LABEL, text_or_null(saved ? "true" : NULL));
    cJSON_AddItemToObject(json_put_object(patch, "metadata.annotations"), RELEASE_ANNOTATION,
                          text_or_null(saved));
    return patch;
}

cJSON *release_patch(const Release *release, const char *pod_version)
{
    autojson cJSON *saved = codec_encode(RELEASE_FIELDS, release);
    autofree char *text = json_print(saved);
    return swap_marks(release->pod_uid, pod_version, NULL, text);
}

/* The reference leaves the pod an owner whatever happens next. If the ReplicaSet exists, it adopts the pod
 * and completes the reference. If it has gone, the garbage collector deletes the pod gracefully. */
cJSON *release_undo_patch(const Release *release, const char *pod_version)
{
    cJSON *patch = swap_marks(release->pod_uid, pod_version, release->template_hash, NULL);
    cJSON *owner = json_append_object(json_put_array(patch, "metadata.ownerReferences"));
    json_put_text(owner, "apiVersion", "apps/v1");
    json_put_text(owner, "kind", "ReplicaSet");
    json_put_text(owner, "name", release->replica_set.name);
    json_put_text(owner, "uid", release->replica_set.uid);
    return patch;
}
