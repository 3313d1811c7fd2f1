#include "controller/preflight/core/volumes.h"

#include "common/base/text.h"
#include "controller/model/core/owner_kinds.h"

typedef enum {
    READING_CLAIM,
    READING_VOLUME,
    READING_DRIVER,
} Stage;

struct VolumeSearch {
    cJSON *pod;
    const cJSON *entry; /* of spec.volumes */
    Stage stage;
    bool multi_node; /* by the access modes of the last volume */
    /* What would keep a second pod from using the volumes while this one is Terminating. */
    bool one_pod_only, any_attached_once, any_unguarded;
    VolumeNeeds needs;
    Buf path;
};

VolumeSearch *volume_search_new(const cJSON *pod)
{
    VolumeSearch *search = NEW(VolumeSearch);
    *search = (VolumeSearch){.pod = json_copy(pod), .needs = {cJSON_CreateArray(), cJSON_CreateArray()}};
    return search;
}

void volume_search_free(VolumeSearch *search)
{
    if (!search)
        return;
    cJSON_Delete(search->pod);
    cJSON_Delete(search->needs.placements);
    cJSON_Delete(search->needs.drivers);
    buf_free(&search->path);
    free(search);
}

const VolumeNeeds *volume_search_needs(const VolumeSearch *search)
{
    return &search->needs;
}

static void refuse(const VolumeSearch *search, Preflight *result, bool local, const char *why)
{
    if (!result->has_local_data && (local || !*result->unreleasable))
        FORMAT(result->unreleasable, "its volume %.63s %s", json_text(search->entry, "name"), why);
    result->has_local_data |= local;
}

static bool is_written(const cJSON *pod, const char *volume)
{
    static const char *const lists[] = {"spec.containers", "spec.initContainers"};
    for (size_t i = 0; i < COUNT(lists); i++)
        JSON_EACH (container, pod, lists[i])
            JSON_EACH (mount, container, "volumeMounts")
                if (streq(json_text(mount, "name"), volume) && !json_flag(mount, "readOnly"))
                    return true;
    return false;
}

/* The replacement gets a new one, and this one is deleted with the pod. */
static bool is_ephemeral(const VolumeSearch *search)
{
    return json_at(search->entry, "ephemeral");
}

static bool ask(VolumeSearch *search, Stage stage, const char *collection, const char *name, KubeStep *out)
{
    buf_free(&search->path);
    buf_printf(&search->path, "%s/", collection);
    url_encode(&search->path, name);
    search->stage = stage;
    out->request = (KubeRequest){.path = search->path.data, .trim = TRIM_BOTH};
    return true;
}

static bool ask_for_claim(VolumeSearch *search, KubeStep *out)
{
    autofree char *claims = xformat("/api/v1/namespaces/%s/persistentvolumeclaims",
                                    json_text(search->pod, "metadata.namespace")),
                  *generated = xformat("%s-%s", json_text(search->pod, "metadata.name"),
                                       json_text(search->entry, "name"));
    return ask(search, READING_CLAIM, claims,
               is_ephemeral(search) ? generated : json_text(search->entry, "persistentVolumeClaim.claimName"),
               out);
}

/* A ReplicaSet replaces a pod as soon as it is Terminating. Only the scheduler, for ReadWriteOncePod, or the
 * attachment of a volume to the old node then keeps the new pod waiting. */
static void check_guard(const VolumeSearch *search, Preflight *result)
{
    OwnerRef owner;
    owner_read(controller_of(search->pod), &owner);
    bool guarded = !owner_kind(&owner)->replaces_terminating || search->one_pod_only ||
                   (search->any_attached_once && !search->any_unguarded);
    if (!guarded && !*result->unreleasable)
        COPY(result->unreleasable,
             "its owner would start a second pod at once, and nothing would keep that one off "
             "the volumes; use a StatefulSet, or the access mode ReadWriteOncePod");
}

static bool next_entry(VolumeSearch *search, KubeStep *out, Preflight *result)
{
    search->entry = search->entry ? search->entry->next : json_first(search->pod, "spec.volumes");
    for (; search->entry; search->entry = search->entry->next) {
        const cJSON *entry = search->entry;
        bool claimed = json_at(entry, "persistentVolumeClaim") || is_ephemeral(search);
        if (claimed && result->volume_count < MAX_POD_VOLUMES)
            return ask_for_claim(search, out);
        if (claimed)
            refuse(search, result, true, "is one too many: see \"Limits\" in the manual");
        else if (json_at(entry, "hostPath") && is_written(search->pod, json_text(entry, "name")))
            refuse(search, result, true, "is a folder of its node, which it may write to");
        else if (persistent_kind_of(entry) && !json_flag(entry, "csi.readOnly"))
            refuse(search, result, false,
                   "is declared in the pod, and only a claim on a CSI volume can be released");
    }
    check_guard(search, result);
    return false;
}

static bool has_mode(const cJSON *object, const char *mode)
{
    return json_find(json_at(object, "spec.accessModes"), "", mode);
}

static bool take_claim(VolumeSearch *search, const cJSON *claim, KubeStep *out, Preflight *result)
{
    const char *name = json_text(claim, "spec.volumeName");
    search->one_pod_only |= has_mode(claim, "ReadWriteOncePod") && !is_ephemeral(search);
    if (json_at(claim, "metadata.deletionTimestamp") && !is_ephemeral(search))
        refuse(search, result, true, "has a claim that is being deleted, so its data would go with the pod");
    if (!*name)
        refuse(search, result, false, "has a claim that is not bound");
    for (size_t i = 0; i < result->volume_count; i++)
        if (streq(result->volumes[i].name, name))
            name = "";
    return *name ? ask(search, READING_VOLUME, "/api/v1/persistentvolumes", name, out)
                 : next_entry(search, out, result);
}

static bool take_volume(VolumeSearch *search, const cJSON *object, KubeStep *out, Preflight *result)
{
    const cJSON *affinity = json_at(object, "spec.nodeAffinity.required");
    const char *driver = json_text(object, "spec.csi.driver"),
               *handle = json_text(object, "spec.csi.volumeHandle");
    bool local = json_at(object, "spec.local") || json_at(object, "spec.hostPath");
    if (affinity && !is_ephemeral(search))
        json_put(json_append_object(search->needs.placements), "affinity", json_copy(affinity));
    if (!*driver || strlen(handle) >= sizeof result->volumes->handle) {
        refuse(search, result, local,
               local     ? "is local to its node"
               : *driver ? "has a handle that is too long"
                         : "is not a CSI volume");
        return next_entry(search, out, result);
    }
    Volume *volume = APPEND(result->volumes, result->volume_count);
    COPY(volume->name, json_text(object, "metadata.name"));
    COPY(volume->driver, driver);
    COPY(volume->handle, handle);
    volume->block = streq(json_text(object, "spec.volumeMode"), "Block");
    search->multi_node = has_mode(object, "ReadWriteMany") || has_mode(object, "ReadOnlyMany");
    cJSON_AddItemToArray(search->needs.drivers, cJSON_CreateString(driver));
    return ask(search, READING_DRIVER, "/apis/storage.k8s.io/v1/csidrivers", driver, out);
}

/* `driver` is NULL if there is no such object, and then its volumes are attached. */
static bool take_driver(VolumeSearch *search, const cJSON *driver, KubeStep *out, Preflight *result)
{
    bool attached = !cJSON_IsFalse(json_at(driver, "spec.attachRequired"));
    if (!search->multi_node && !is_ephemeral(search))
        *(attached ? &search->any_attached_once : &search->any_unguarded) = true;
    return next_entry(search, out, result);
}

bool volume_search_next(VolumeSearch *search, const KubeReply *last, KubeStep *out, Preflight *result)
{
    if (!last)
        return next_entry(search, out, result);
    if (search->stage == READING_DRIVER && (kube_ok(last) || last->status == 404))
        return take_driver(search, kube_ok(last) ? last->body : NULL, out, result);
    if (kube_ok(last) && !json_flag(last->body, TOO_LARGE))
        return (search->stage == READING_CLAIM ? take_claim : take_volume)(search, last->body, out, result);
    result->failed = true;
    FORMAT(result->problem, "cannot read its volume %.63s%s: %s", json_text(search->entry, "name"),
           last->status == 403 ? " without the component stateful" : "",
           kube_ok(last) ? "it is too large" : last->error.text);
    return false;
}
