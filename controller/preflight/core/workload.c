#include "controller/preflight/core/workload.h"

#include "common/api/labels.h"
#include "common/base/text.h"
#include "controller/model/core/replacements.h"
#include "controller/preflight/core/admission.h"
#include "controller/preflight/core/room.h"

/* Each takes in the reply to the last request, and asks for the next. It returns false at the end. */
typedef bool Stage(Surveyor *surveyor, const KubeReply *last, KubeStep *out);

struct Surveyor {
    const Cluster *cluster;
    PodRef pod;
    char node[NAME_SIZE];
    OwnerRef owner_ref;
    uint64_t serial;
    Survey result;
    Stage *stage;
    cJSON *owner, *body;   /* `owner` is NULL if it is gone */
    VolumeSearch *volumes; /* NULL unless the pod is stateful */
    int64_t ready_before;  /* of its StatefulSet's pods with a lower ordinal */
    RoomSearch *search;
    Buf path, selector;
};

static bool fail(Surveyor *surveyor, const char *what, const char *why)
{
    surveyor->result.failed = true;
    FORMAT(surveyor->result.problem, "cannot %s: %s", what, why);
    return false;
}

static const char *set_path(Surveyor *surveyor, const char *group, const char *collection, const char *name)
{
    buf_free(&surveyor->path);
    buf_printf(&surveyor->path, "%s/namespaces/%s/%s%s%s", group, surveyor->pod.namespace, collection,
               *name ? "/" : "", name);
    return surveyor->path.data;
}

/* The object that was read, unless it is gone, on its way out, or another of that name. */
static const cJSON *live_object(const KubeReply *reply, const char *uid)
{
    bool live = kube_ok(reply) && streq(json_text(reply->body, "metadata.uid"), uid) &&
                !json_at(reply->body, "metadata.deletionTimestamp");
    return live ? reply->body : NULL;
}

static bool search_room(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last) && last->status != 404) /* a node, or its CSINode, may be missing */
        return fail(surveyor, "look for room", last->error.text);
    return room_search_next(surveyor->search, last, out, &surveyor->result);
}

/* The old pod shows what admission makes of the template: its priority, its default requests, its sidecars.
 */
static bool take_pod(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last))
        return fail(surveyor, "read the pod", last->error.text);
    cJSON *pod = json_copy(last->body);
    json_put(pod, "metadata.labels", json_copy(json_at(surveyor->owner, "spec.template.metadata.labels")));
    surveyor->search =
        room_search_new(surveyor->cluster, pod,
                        surveyor->volumes ? volume_search_needs(surveyor->volumes) : NULL, surveyor->serial);
    surveyor->stage = search_room;
    return room_search_next(surveyor->search, NULL, out, &surveyor->result);
}

static bool take_dry_run(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    AdmissionAnswer answer = dry_run_answer(last);
    if (answer == ADMISSION_UNKNOWN)
        return fail(surveyor, "try a replacement as a dry run", last->error.text);
    if (answer == ADMISSION_REFUSES) {
        FORMAT(surveyor->result.problem, "the API server would refuse its replacement: %s", last->error.text);
        return false;
    }
    out->request =
        (KubeRequest){.path = set_path(surveyor, "/api/v1", "pods", surveyor->pod.name), .trim = TRIM_BOTH};
    surveyor->stage = take_pod;
    return true;
}

static int64_t ordinal_of(const char *pod_name)
{
    const char *dash = strrchr(pod_name, '-');
    int64_t ordinal;
    return dash && parse_integer(dash + 1, &ordinal) == 0 ? ordinal : 0;
}

static bool waits_for_lower_ordinals(const Surveyor *surveyor)
{
    return streq(json_text(surveyor->owner, "spec.podManagementPolicy"), "OrderedReady") &&
           surveyor->ready_before <
               ordinal_of(surveyor->pod.name) - json_int(surveyor->owner, "spec.ordinals.start", 0);
}

static bool take_pods(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    Survey *result = &surveyor->result;
    const char *pinned_to = json_text(surveyor->owner, "spec.template.spec.nodeName");
    if (!kube_ok(last))
        return fail(surveyor, "list its workload's pods", last->error.text);
    if (result->depth < SURVEY_ROOM)
        return false;
    if (*pinned_to) {
        result->has_room = node_is_sound(surveyor->cluster, map_get(&surveyor->cluster->nodes, pinned_to));
        FORMAT(result->problem, "its template names the node %s", pinned_to);
        return false;
    }
    if (!surveyor->owner) {
        FORMAT(result->problem, "its %s is gone", surveyor->owner_ref.kind);
        return false;
    }
    if (waits_for_lower_ordinals(surveyor)) {
        COPY(result->problem, "its StatefulSet replaces it only once each pod with a lower ordinal is Ready");
        return false;
    }
    surveyor->body = dry_run_pod(surveyor->owner, &surveyor->owner_ref, &surveyor->pod);
    /* A webhook has 10 s by default, and its name is in the answer only if we wait for that. */
    out->request = (KubeRequest){.method = "POST",
                                 .path = set_path(surveyor, "/api/v1", "pods", ""),
                                 .body = surveyor->body,
                                 .timeout = SECONDS(15),
                                 .trim = TRIM_BOTH,
                                 .dry_run = true};
    surveyor->stage = take_dry_run;
    return true;
}

/* `workload` is the Deployment, or the owner where there is none. */
static bool list_pods(Surveyor *surveyor, const cJSON *workload, KubeStep *out)
{
    autojson cJSON *selector = cJSON_CreateObject();
    if (!workload) {
        FORMAT(surveyor->result.problem, "its %s is gone", surveyor->owner_ref.kind);
        return false;
    }
    surveyor->result.desired = json_int(workload, "spec.replicas", 1);
    json_put(selector, "matchLabels", json_copy(json_at(workload, "spec.selector")));
    bool is_plain = streq(surveyor->owner_ref.kind, "ReplicationController");
    selector_text(is_plain ? selector : json_at(workload, "spec.selector"), &surveyor->selector);
    out->list = (KubeQuery){.path = set_path(surveyor, "/api/v1", "pods", ""),
                            .label_selector = surveyor->selector.data};
    surveyor->stage = take_pods;
    return true;
}

/* A Deployment repeats the failure of any of its ReplicaSets. */
static void note_failure(Surveyor *surveyor, const cJSON *workload)
{
    const cJSON *failure = condition_of(workload, "ReplicaFailure");
    Obstacle *obstacle = &surveyor->result.obstacle;
    if (!streq(json_text(failure, "status"), "True"))
        return;
    obstacle->hold = HOLD_REPLACEMENT_BLOCKED;
    obstacle->old_pod_may_block = strstr(json_text(failure, "message"), "exceeded quota: ");
    FORMAT(obstacle->text, "the %s cannot create a pod: %s", surveyor->owner_ref.kind,
           json_text(failure, "message"));
}

static bool selects_on_hash(const cJSON *workload)
{
    return json_member(json_at(workload, "spec.selector.matchLabels"), TEMPLATE_HASH_LABEL);
}

static bool take_deployment(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    const cJSON *deployment = live_object(last, surveyor->result.deployment.uid);
    if (!kube_ok(last) && last->status != 404)
        return fail(surveyor, "read its Deployment", last->error.text);
    if (json_flag(last->body, TOO_LARGE))
        return fail(surveyor, "read its Deployment", "it is too large");
    note_failure(surveyor, deployment);
    surveyor->result.recreate = streq(json_text(deployment, "spec.strategy.type"), "Recreate");
    surveyor->result.releasable =
        deployment && selects_on_hash(surveyor->owner) && !selects_on_hash(deployment);
    return list_pods(surveyor, deployment ? deployment : surveyor->owner, out);
}

static bool take_owner(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    OwnerRef *deployment = &surveyor->result.deployment;
    if (!kube_ok(last) && last->status != 404)
        return fail(surveyor, "read its owner", last->error.text);
    if (json_flag(last->body, TOO_LARGE))
        return fail(surveyor, "read its owner", "it is too large");
    surveyor->owner = json_copy(live_object(last, surveyor->owner_ref.uid));
    surveyor->result.rolled_on = json_int(surveyor->owner, "spec.replicas", surveyor->owner != NULL) == 0;
    note_failure(surveyor, surveyor->owner);
    if (surveyor->owner)
        owner_read(controller_of(surveyor->owner), deployment);
    if (!streq(deployment->kind, "Deployment") || !after_prefix(deployment->api_version, "apps/") ||
        !is_object_name(deployment->name)) {
        *deployment = (OwnerRef){.uid = ""};
        return list_pods(surveyor, surveyor->owner, out);
    }
    out->request = (KubeRequest){.path = set_path(surveyor, "/apis/apps/v1", "deployments", deployment->name),
                                 .trim = TRIM_BOTH};
    surveyor->stage = take_deployment;
    return true;
}

static bool read_owner(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    const OwnerRef *owner = &surveyor->owner_ref;
    if (!is_object_name(owner->name))
        return fail(surveyor, "read its owner", "the reference to it has no valid name");
    out->request.path =
        streq(owner->kind, "ReplicationController")
            ? set_path(surveyor, "/api/v1", "replicationcontrollers", owner->name)
            : set_path(surveyor, "/apis/apps/v1",
                       streq(owner->kind, "ReplicaSet") ? "replicasets" : "statefulsets", owner->name);
    out->request.trim = TRIM_SIZE; /* the dry run needs its whole template */
    surveyor->stage = take_owner;
    return true;
}

static bool search_volumes(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    return volume_search_next(surveyor->volumes, last, out, &surveyor->result) ||
           (!surveyor->result.failed && read_owner(surveyor, NULL, out));
}

static bool take_stateful_pod(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last) || !streq(json_text(last->body, "metadata.uid"), surveyor->pod.uid))
        return fail(surveyor, "read the pod", kube_ok(last) ? "it has been replaced" : last->error.text);
    surveyor->volumes = volume_search_new(last->body);
    surveyor->stage = search_volumes;
    return search_volumes(surveyor, NULL, out);
}

static bool read_stateful_pod(Surveyor *surveyor, const KubeReply *last, KubeStep *out)
{
    out->request =
        (KubeRequest){.path = set_path(surveyor, "/api/v1", "pods", surveyor->pod.name), .trim = TRIM_BOTH};
    surveyor->stage = take_stateful_pod;
    return true;
}

bool surveyor_next(void *surveyor, const KubeReply *last, KubeStep *out)
{
    return ((Surveyor *)surveyor)->stage(surveyor, last, out);
}

/* Another workload's pods can match the same selector. A Deployment names its ReplicaSets NAME-HASH, with a
 * long name cut short. */
static bool is_of_workload(const Surveyor *surveyor, const PodFacts *pod)
{
    const OwnerRef *owner = owner_of(pod), *deployment = &surveyor->result.deployment;
    const char *dash = strrchr(owner->name, '-');
    if (streq(owner->uid, surveyor->owner_ref.uid))
        return true;
    size_t length = dash ? (size_t)(dash - owner->name) : 0;
    return *deployment->uid && streq(owner->kind, "ReplicaSet") &&
           strncmp(owner->name, deployment->name, length) == 0 &&
           (!deployment->name[length] || strlen(owner->name) == NAME_SIZE - 1);
}

void surveyor_listed(void *core, const cJSON *pod)
{
    Surveyor *surveyor = core;
    if (surveyor->search) {
        room_search_listed(surveyor->search, pod);
        return;
    }
    AUTO(pod_facts_free) PodFacts facts;
    pod_facts_read(pod, &facts);
    if (!is_of_workload(surveyor, &facts))
        return;
    survey_note_pod(&surveyor->result, surveyor->cluster, surveyor->node, &facts);
    surveyor->ready_before +=
        ordinal_of(facts.ref.name) < ordinal_of(surveyor->pod.name) && pod_serves(surveyor->cluster, &facts);
}

const Survey *surveyor_result(const Surveyor *surveyor)
{
    return &surveyor->result;
}

Surveyor *surveyor_new(const Cluster *cluster, const Action *action)
{
    const PodFacts *pod = action->pod;
    Surveyor *surveyor = NEW(Surveyor);
    *surveyor = (Surveyor){.cluster = cluster,
                           .pod = pod->ref,
                           .owner_ref = *owner_of(pod),
                           .serial = action->id.serial,
                           .result.depth = action->depth,
                           .stage = action->stateful ? read_stateful_pod : read_owner};
    COPY(surveyor->node, pod->node);
    if (pod->release) /* a rollout may have removed its ReplicaSet */
        surveyor->result.deployment = pod->release->deployment;
    return surveyor;
}

void surveyor_free(Surveyor *surveyor)
{
    if (!surveyor)
        return;
    room_search_free(surveyor->search);
    volume_search_free(surveyor->volumes);
    free(surveyor->result.volumes);
    cJSON_Delete(surveyor->owner);
    cJSON_Delete(surveyor->body);
    buf_free(&surveyor->path);
    buf_free(&surveyor->selector);
    free(surveyor);
}
