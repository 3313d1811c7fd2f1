#include "common/api/handover.h"

#include "common/api/names.h"
#include "common/api/stop_order.h"
#include "common/base/text.h"

#define TEMPLATE_HASH_LABEL "pod-template-hash"

static const Field HANDOVER_FIELDS[] = {
    {"podUID", FIELD_NAME, AT(HandOver, pod_uid)},
    {"owner", FIELD_OBJECT, AT(HandOver, owner), .fields = OWNER_FIELDS},
    {"parent", FIELD_OBJECT, AT(HandOver, parent), .fields = OWNER_FIELDS, .optional = true},
    {"readyPodsNeeded", FIELD_INT, AT(HandOver, ready_needed)},
    {0},
};

/* What Lifeboat 0.2.0 stored. */
static const Field BY_HASH_FIELDS[] = {
    {"podUID", FIELD_NAME, AT(HandOver, pod_uid)},
    {"podTemplateHash", FIELD_NAME, AT(HandOver, template_hash)},
    {"replicaSet", FIELD_OBJECT, AT(HandOver, owner), .fields = OWNER_FIELDS},
    {"readyPodsNeeded", FIELD_INT, AT(HandOver, ready_needed)},
    {0},
};

HandOver *handover_read(const cJSON *pod)
{
    if (!json_member(json_at(pod, "metadata.labels"), REPLACING_LABEL))
        return NULL;
    const char *text = json_text(json_member(json_at(pod, "metadata.annotations"), RELEASE_ANNOTATION), "");
    autojson cJSON *saved = json_parse(text, strlen(text));
    autofree HandOver *handover = NEW(HandOver);
    codec_decode(json_at(saved, "podTemplateHash") ? BY_HASH_FIELDS : HANDOVER_FIELDS, saved, handover);
    bool whole = *handover->pod_uid && *handover->owner.uid && is_object_name(handover->owner.name);
    return whole && streq(handover->pod_uid, json_text(pod, "metadata.uid")) ? TAKE(handover) : NULL;
}

static cJSON *new_patch(const char *uid, const char *version)
{
    cJSON *patch = cJSON_CreateObject();
    json_put_text(patch, "metadata.uid", uid);
    json_put_text(patch, "metadata.resourceVersion", version);
    return patch;
}

/* A NULL value removes the key. */
static void set(cJSON *labels_or_annotations, const char *key, const char *value)
{
    cJSON_AddItemToObject(labels_or_annotations, key, value ? cJSON_CreateString(value) : cJSON_CreateNull());
}

/* References merge by UID, so blockOwnerDeletion and the other owners stay as they are. */
static void add_owner(cJSON *references, const OwnerRef *owner, bool controls)
{
    cJSON *reference = codec_encode(OWNER_FIELDS, owner);
    json_put_flag(reference, "controller", controls);
    cJSON_AddItemToArray(references, reference);
}

/* A ReplicaSet neither counts nor adopts a pod that something else controls. Its parent has a scale, as a
 * disruption budget demands, and takes the pod with it when it is deleted. */
cJSON *handover_patch(const HandOver *handover, const char *version)
{
    autojson cJSON *saved = codec_encode(HANDOVER_FIELDS, handover);
    autofree char *text = json_print(saved);
    cJSON *patch = new_patch(handover->pod_uid, version);
    set(json_put_object(patch, "metadata.labels"), REPLACING_LABEL, "true");
    set(json_put_object(patch, "metadata.annotations"), RELEASE_ANNOTATION, text);
    if (*handover->parent.uid) {
        cJSON *references = json_put_array(patch, "metadata.ownerReferences");
        add_owner(references, &handover->owner, false);
        add_owner(references, &handover->parent, true);
    }
    return patch;
}

cJSON *catalog_label_patch(const char *uid, const char *version, const char *catalog)
{
    cJSON *patch = new_patch(uid, version);
    set(json_put_object(patch, "metadata.labels"), CATALOG_LABEL, catalog);
    return patch;
}

cJSON *stop_mark_patch(const char *uid, const char *version)
{
    cJSON *patch = new_patch(uid, version);
    set(json_put_object(patch, "metadata.labels"), STOPPING_LABEL, uid);
    return patch;
}

/* If the owner has gone, the garbage collector deletes the pod gracefully. */
static void restore_owner(cJSON *patch, const HandOver *handover, const OwnerRef *controller)
{
    cJSON *references = json_put_array(patch, "metadata.ownerReferences");
    bool adopted = *controller->uid && !streq(controller->uid, handover->owner.uid) &&
                   !streq(controller->uid, handover->parent.uid);
    /* A pod that 0.2.0 released has lost its reference. Its ReplicaSet adopts it, and so completes this one.
     */
    add_owner(references, &handover->owner, !adopted && !*handover->template_hash);
    if (*handover->parent.uid) {
        cJSON *parent = json_append_object(references);
        json_put_text(parent, "uid", handover->parent.uid);
        json_put_text(parent, "$patch", "delete");
    }
}

cJSON *give_back_patch(const char *uid, const char *version, const HandOver *handover,
                       const OwnerRef *controller)
{
    cJSON *patch = new_patch(uid, version), *labels = json_put_object(patch, "metadata.labels");
    set(labels, STOPPING_LABEL, NULL);
    if (!handover)
        return patch;
    set(labels, REPLACING_LABEL, NULL);
    set(json_put_object(patch, "metadata.annotations"), RELEASE_ANNOTATION, NULL);
    if (streq(handover->owner.kind, CATALOG_KIND))
        set(labels, CATALOG_LABEL, handover->owner.name);
    if (*handover->template_hash)
        set(labels, TEMPLATE_HASH_LABEL, handover->template_hash);
    if (*handover->parent.uid || *handover->template_hash)
        restore_owner(patch, handover, controller);
    return patch;
}
