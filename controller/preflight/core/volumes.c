#include "controller/preflight/core/volumes.h"

#include "common/base/text.h"
#include "controller/model/core/placement.h"
#include "controller/preflight/core/csi_volume.h"

typedef enum {
    READING_CLAIM,
    READING_VOLUME,
    READING_DRIVER,
    READING_ATTACHMENT,
} Stage;

struct VolumeSearch {
    const Cluster *cluster;
    cJSON *pod;
    const cJSON *entry; /* of spec.volumes */
    Stage stage;
    bool multi_node;                 /* by the access modes of the last volume */
    bool any_cut_off, any_reachable; /* of the volumes that it writes to, by a detach */
    VolumeNeeds needs;
    Buf path;
};

VolumeSearch *volume_search_new(const Cluster *cluster, const cJSON *pod)
{
    VolumeSearch *search = NEW(VolumeSearch);
    *search = (VolumeSearch){.cluster = cluster,
                             .pod = json_copy(pod),
                             .needs = {cJSON_CreateArray(), cJSON_CreateArray(), cJSON_CreateArray()}};
    return search;
}

void volume_search_free(VolumeSearch *search)
{
    if (!search)
        return;
    cJSON_Delete(search->pod);
    cJSON_Delete(search->needs.placements);
    cJSON_Delete(search->needs.drivers);
    cJSON_Delete(search->needs.claims);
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
    const char *name =
        is_ephemeral(search) ? generated : json_text(search->entry, "persistentVolumeClaim.claimName");
    cJSON_AddItemToArray(search->needs.claims, cJSON_CreateString(name));
    return ask(search, READING_CLAIM, claims, name, out);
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
        else if (is_written_host_folder(search->pod, entry))
            refuse(search, result, true, "is a folder of its node, which it may write to");
        else if (persistent_kind_of(entry))
            refuse(search, result, false,
                   "is declared in the pod, and only a claim on a CSI volume can be released");
    }
    result->detachable = search->any_cut_off && !search->any_reachable && !*result->unreleasable;
    return false;
}

static bool has_mode(const cJSON *object, const char *mode)
{
    return json_find(json_at(object, "spec.accessModes"), "", mode);
}

static bool take_claim(VolumeSearch *search, const cJSON *claim, KubeStep *out, Preflight *result)
{
    const char *name = json_text(claim, "spec.volumeName");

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
    autobuf Buf handle = {0};
    const char *driver = csi_volume_of(object, &handle);
    bool local = json_at(object, "spec.local") || json_at(object, "spec.hostPath");
    if (affinity && !is_ephemeral(search))
        json_put(json_append_object(search->needs.placements), "affinity", json_copy(affinity));
    if (!*driver || handle.length >= sizeof result->volumes->handle) {
        refuse(search, result, local,
               local     ? "is local to its node"
               : *driver ? "has a handle that is too long"
                         : "is not a CSI volume");
        return next_entry(search, out, result);
    }
    Volume *volume = APPEND(result->volumes, result->volume_count);
    COPY(volume->name, json_text(object, "metadata.name"));
    COPY(volume->driver, driver);
    COPY(volume->handle, buf_text(&handle));
    volume->block = streq(json_text(object, "spec.volumeMode"), "Block");
    search->multi_node = has_mode(object, "ReadWriteMany") || has_mode(object, "ReadOnlyMany");
    cJSON_AddItemToArray(search->needs.drivers, cJSON_CreateString(driver));
    return ask(search, READING_DRIVER, "/apis/storage.k8s.io/v1/csidrivers", driver, out);
}

/* `driver` is NULL if there is no such object, and then its volumes are attached. */
static bool take_driver(VolumeSearch *search, const cJSON *driver, KubeStep *out, Preflight *result)
{
    bool attached = !cJSON_IsFalse(json_at(driver, "spec.attachRequired"));
    const Volume *volume = &result->volumes[result->volume_count - 1];
    const char *node_name = json_text(search->pod, "spec.nodeName");
    const Node *node = map_get(&search->cluster->nodes, node_name);
    bool cuts_off = attached && !search->multi_node &&
                    json_find(search->cluster->rules->fencing_drivers, "", volume->driver);
    if (!is_ephemeral(search) && !json_flag(search->entry, "persistentVolumeClaim.readOnly"))
        *(cuts_off ? &search->any_cut_off : &search->any_reachable) = true;
    result->unguarded |= !attached && !search->multi_node && !is_ephemeral(search);
    if (!attached || !node || !node->deleted || *result->attachment)
        return next_entry(search, out, result);
    autofree char *name = attachment_name(volume->driver, volume->handle, node_name);
    return ask(search, READING_ATTACHMENT, ATTACHMENTS_PATH, name, out);
}

static bool take_attachment(VolumeSearch *search, const cJSON *attachment, KubeStep *out, Preflight *result)
{
    if (!json_at(attachment, "metadata.deletionTimestamp"))
        COPY(result->attachment, json_text(attachment, "metadata.name"));
    return next_entry(search, out, result);
}

bool volume_search_next(VolumeSearch *search, const KubeReply *last, KubeStep *out, Preflight *result)
{
    if (!last)
        return next_entry(search, out, result);
    if (search->stage >= READING_DRIVER && (kube_ok(last) || last->status == 404))
        return (search->stage == READING_DRIVER ? take_driver : take_attachment)(
            search, kube_ok(last) ? last->body : NULL, out, result);
    if (kube_ok(last) && !json_flag(last->body, TOO_LARGE))
        return (search->stage == READING_CLAIM ? take_claim : take_volume)(search, last->body, out, result);
    result->failed = true;
    FORMAT(result->problem, "cannot read its volume %.63s%s: %s", json_text(search->entry, "name"),
           last->status == 403 ? " without the component stateful" : "",
           kube_ok(last) ? "it is too large" : last->error.text);
    return false;
}

/* A pod that is too large to read whole may name any. */
static bool names_a_claim(const VolumeSearch *search, const cJSON *pod)
{
    JSON_EACH (volume, pod, "spec.volumes")
        if (json_find(search->needs.claims, "", json_text(volume, "persistentVolumeClaim.claimName")))
            return true;
    return json_flag(pod, TOO_LARGE);
}

/* One that no scheduler has placed was created with the node's name. */
static bool would_come_back(const VolumeSearch *search, const cJSON *pod, const PodFacts *facts)
{
    autojson cJSON *placement = pod_placement(facts);
    return facts->controlled && !facts->terminating &&
           (!condition_of(pod, "PodScheduled") ||
            pod_tolerates_no_schedule(placement, lost_taint_key(search->cluster->rules)));
}

void volume_search_note_neighbour(const VolumeSearch *search, const cJSON *pod, Sharers *sharers)
{
    if (!names_a_claim(search, pod) || pod_is_finished(pod) ||
        streq(json_text(pod, "metadata.uid"), json_text(search->pod, "metadata.uid")))
        return;
    AUTO(pod_facts_free) PodFacts facts;
    pod_facts_read(pod, &facts);
    const Pod *known = map_get(&search->cluster->pods, facts.ref.uid);
    if (!facts.started && !facts.running && !facts.too_large) {
        if (facts.terminating &&
            !facts.deletion_grace) /* only a finalizer keeps it, and no kubelet would start it */
            return;
        if (would_come_back(search, pod, &facts))
            FORMAT(sharers->obstacle,
                   "another pod waits on its node for one of its volumes, and its owner would put the next "
                   "there "
                   "too: %s",
                   facts.ref.name);
        sharers->idle = facts.ref;
        COPY(sharers->idle_version, facts.version);
    } else if (known && known->eligibility.protection == PROTECTION_STATEFUL &&
               sharers->companion_count < MAX_COMPANIONS) {
        COPY(sharers->companions[sharers->companion_count], facts.ref.uid);
        sharers->companion_count++;
    } else {
        FORMAT(sharers->obstacle,
               "another pod on its node shares a volume with it, and does not move with it: %s",
               facts.ref.name);
    }
}
