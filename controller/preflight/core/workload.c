#include "controller/preflight/core/workload.h"

#include "common/api/labels.h"
#include "common/base/text.h"
#include "controller/model/core/replacements.h"
#include "controller/preflight/core/admission.h"
#include "controller/preflight/core/room.h"

/* Each takes in the reply to the last request, and asks for the next. It returns false at the end. */
typedef bool Stage(WorkloadCheck *check, const KubeReply *last, KubeStep *out);

struct WorkloadCheck {
    const Cluster *cluster;
    PodRef pod;
    char node[NAME_SIZE];
    OwnerRef owner_ref;
    uint64_t serial;
    Preflight result;
    Stage *stage;
    cJSON *owner, *body;   /* `owner` is NULL if it is gone */
    VolumeSearch *volumes; /* NULL unless the pod is stateful */
    int64_t ready_before;  /* of its StatefulSet's pods with a lower ordinal */
    RoomSearch *search;
    Buf path, selector;
};

static bool fail(WorkloadCheck *check, const char *what, const char *why)
{
    check->result.failed = true;
    FORMAT(check->result.problem, "cannot %s: %s", what, why);
    return false;
}

static const char *set_path(WorkloadCheck *check, const char *group, const char *collection, const char *name)
{
    buf_free(&check->path);
    buf_printf(&check->path, "%s/namespaces/%s/%s%s%s", group, check->pod.namespace, collection,
               *name ? "/" : "", name);
    return check->path.data;
}

/* The object that was read, unless it is gone, on its way out, or another of that name. */
static const cJSON *live_object(const KubeReply *reply, const char *uid)
{
    bool live = kube_ok(reply) && streq(json_text(reply->body, "metadata.uid"), uid) &&
                !json_at(reply->body, "metadata.deletionTimestamp");
    return live ? reply->body : NULL;
}

static bool search_room(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last) && last->status != 404) /* a node, or its CSINode, may be missing */
        return fail(check, "look for room", last->error.text);
    return room_search_next(check->search, last, out, &check->result);
}

/* The old pod shows what admission makes of the template: its priority, its default requests, its sidecars.
 */
static bool take_pod(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last))
        return fail(check, "read the pod", last->error.text);
    cJSON *pod = json_copy(last->body);
    json_put(pod, "metadata.labels", json_copy(json_at(check->owner, "spec.template.metadata.labels")));
    check->search = room_search_new(
        check->cluster, pod, check->volumes ? volume_search_needs(check->volumes) : NULL, check->serial);
    check->stage = search_room;
    return room_search_next(check->search, NULL, out, &check->result);
}

static bool take_dry_run(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    AdmissionAnswer answer = dry_run_answer(last);
    if (answer == ADMISSION_UNKNOWN)
        return fail(check, "try a replacement as a dry run", last->error.text);
    if (answer == ADMISSION_REFUSES) {
        FORMAT(check->result.problem, "the API server would refuse its replacement: %s", last->error.text);
        return false;
    }
    out->request =
        (KubeRequest){.path = set_path(check, "/api/v1", "pods", check->pod.name), .trim = TRIM_BOTH};
    check->stage = take_pod;
    return true;
}

static int64_t ordinal_of(const char *pod_name)
{
    const char *dash = strrchr(pod_name, '-');
    int64_t ordinal;
    return dash && parse_integer(dash + 1, &ordinal) == 0 ? ordinal : 0;
}

static bool waits_for_lower_ordinals(const WorkloadCheck *check)
{
    return streq(json_text(check->owner, "spec.podManagementPolicy"), "OrderedReady") &&
           check->ready_before <
               ordinal_of(check->pod.name) - json_int(check->owner, "spec.ordinals.start", 0);
}

static bool take_pods(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    Preflight *result = &check->result;
    const char *pinned_to = json_text(check->owner, "spec.template.spec.nodeName");
    if (!kube_ok(last))
        return fail(check, "list its workload's pods", last->error.text);
    if (result->depth < PREFLIGHT_ROOM)
        return false;
    if (*pinned_to) {
        result->has_room = node_is_sound(check->cluster, map_get(&check->cluster->nodes, pinned_to));
        FORMAT(result->problem, "its template names the node %s", pinned_to);
        return false;
    }
    if (!check->owner) {
        FORMAT(result->problem, "its %s is gone", check->owner_ref.kind);
        return false;
    }
    if (waits_for_lower_ordinals(check)) {
        COPY(result->problem, "its StatefulSet replaces it only once each pod with a lower ordinal is Ready");
        return false;
    }
    check->body = dry_run_pod(check->owner, &check->owner_ref, &check->pod);
    /* A webhook has 10 s by default, and its name is in the answer only if we wait for that. */
    out->request = (KubeRequest){.method = "POST",
                                 .path = set_path(check, "/api/v1", "pods", ""),
                                 .body = check->body,
                                 .timeout = SECONDS(15),
                                 .trim = TRIM_BOTH,
                                 .dry_run = true};
    check->stage = take_dry_run;
    return true;
}

/* `workload` is the Deployment, or the owner where there is none. */
static bool list_pods(WorkloadCheck *check, const cJSON *workload, KubeStep *out)
{
    autojson cJSON *selector = cJSON_CreateObject();
    if (!workload) {
        FORMAT(check->result.problem, "its %s is gone", check->owner_ref.kind);
        return false;
    }
    check->result.desired = json_int(workload, "spec.replicas", 1);
    json_put(selector, "matchLabels", json_copy(json_at(workload, "spec.selector")));
    bool is_plain = streq(check->owner_ref.kind, "ReplicationController");
    selector_text(is_plain ? selector : json_at(workload, "spec.selector"), &check->selector);
    out->list =
        (KubeQuery){.path = set_path(check, "/api/v1", "pods", ""), .label_selector = check->selector.data};
    check->stage = take_pods;
    return true;
}

/* A Deployment repeats the failure of any of its ReplicaSets. */
static void note_failure(WorkloadCheck *check, const cJSON *workload)
{
    const cJSON *failure = condition_of(workload, "ReplicaFailure");
    Obstacle *obstacle = &check->result.obstacle;
    if (!streq(json_text(failure, "status"), "True"))
        return;
    obstacle->hold = HOLD_REPLACEMENT_BLOCKED;
    obstacle->old_pod_may_block = strstr(json_text(failure, "message"), "exceeded quota: ");
    FORMAT(obstacle->text, "the %s cannot create a pod: %s", check->owner_ref.kind,
           json_text(failure, "message"));
}

static bool selects_on_hash(const cJSON *workload)
{
    return json_member(json_at(workload, "spec.selector.matchLabels"), TEMPLATE_HASH_LABEL);
}

static bool take_deployment(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    const cJSON *deployment = live_object(last, check->result.deployment.uid);
    if (!kube_ok(last) && last->status != 404)
        return fail(check, "read its Deployment", last->error.text);
    if (json_flag(last->body, TOO_LARGE))
        return fail(check, "read its Deployment", "it is too large");
    note_failure(check, deployment);
    check->result.recreate = streq(json_text(deployment, "spec.strategy.type"), "Recreate");
    check->result.releasable = deployment && selects_on_hash(check->owner) && !selects_on_hash(deployment);
    return list_pods(check, deployment ? deployment : check->owner, out);
}

static bool take_owner(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    OwnerRef *deployment = &check->result.deployment;
    if (!kube_ok(last) && last->status != 404)
        return fail(check, "read its owner", last->error.text);
    if (json_flag(last->body, TOO_LARGE))
        return fail(check, "read its owner", "it is too large");
    check->owner = json_copy(live_object(last, check->owner_ref.uid));
    check->result.rolled_on = json_int(check->owner, "spec.replicas", check->owner != NULL) == 0;
    note_failure(check, check->owner);
    if (check->owner)
        owner_read(controller_of(check->owner), deployment);
    if (!streq(deployment->kind, "Deployment") || !after_prefix(deployment->api_version, "apps/") ||
        !is_object_name(deployment->name)) {
        *deployment = (OwnerRef){.uid = ""};
        return list_pods(check, check->owner, out);
    }
    out->request = (KubeRequest){.path = set_path(check, "/apis/apps/v1", "deployments", deployment->name),
                                 .trim = TRIM_BOTH};
    check->stage = take_deployment;
    return true;
}

static bool read_owner(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    const OwnerRef *owner = &check->owner_ref;
    if (!is_object_name(owner->name))
        return fail(check, "read its owner", "the reference to it has no valid name");
    out->request.path =
        streq(owner->kind, "ReplicationController")
            ? set_path(check, "/api/v1", "replicationcontrollers", owner->name)
            : set_path(check, "/apis/apps/v1",
                       streq(owner->kind, "ReplicaSet") ? "replicasets" : "statefulsets", owner->name);
    out->request.trim = TRIM_SIZE; /* the dry run needs its whole template */
    check->stage = take_owner;
    return true;
}

static bool search_volumes(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    return volume_search_next(check->volumes, last, out, &check->result) ||
           (!check->result.failed && read_owner(check, NULL, out));
}

static bool take_stateful_pod(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last) || !streq(json_text(last->body, "metadata.uid"), check->pod.uid))
        return fail(check, "read the pod", kube_ok(last) ? "it has been replaced" : last->error.text);
    check->volumes = volume_search_new(last->body);
    check->stage = search_volumes;
    return search_volumes(check, NULL, out);
}

static bool read_stateful_pod(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    out->request =
        (KubeRequest){.path = set_path(check, "/api/v1", "pods", check->pod.name), .trim = TRIM_BOTH};
    check->stage = take_stateful_pod;
    return true;
}

bool workload_check_next(void *check, const KubeReply *last, KubeStep *out)
{
    return ((WorkloadCheck *)check)->stage(check, last, out);
}

/* Another workload's pods can match the same selector. A Deployment names its ReplicaSets NAME-HASH, with a
 * long name cut short. */
static bool is_of_workload(const WorkloadCheck *check, const PodFacts *pod)
{
    const OwnerRef *owner = owner_of(pod), *deployment = &check->result.deployment;
    const char *dash = strrchr(owner->name, '-');
    if (streq(owner->uid, check->owner_ref.uid))
        return true;
    size_t length = dash ? (size_t)(dash - owner->name) : 0;
    return *deployment->uid && streq(owner->kind, "ReplicaSet") &&
           strncmp(owner->name, deployment->name, length) == 0 &&
           (!deployment->name[length] || strlen(owner->name) == NAME_SIZE - 1);
}

void workload_check_listed(void *core, const cJSON *pod)
{
    WorkloadCheck *check = core;
    if (check->search) {
        room_search_listed(check->search, pod);
        return;
    }
    AUTO(pod_facts_free) PodFacts facts;
    pod_facts_read(pod, &facts);
    if (!is_of_workload(check, &facts))
        return;
    preflight_note_pod(&check->result, check->cluster, check->node, &facts);
    check->ready_before +=
        ordinal_of(facts.ref.name) < ordinal_of(check->pod.name) && pod_serves(check->cluster, &facts);
}

const Preflight *workload_check_result(const WorkloadCheck *check)
{
    return &check->result;
}

WorkloadCheck *workload_check_new(const Cluster *cluster, const Action *action)
{
    const PodFacts *pod = action->pod;
    WorkloadCheck *check = NEW(WorkloadCheck);
    *check = (WorkloadCheck){.cluster = cluster,
                             .pod = pod->ref,
                             .owner_ref = *owner_of(pod),
                             .serial = action->id.serial,
                             .result.depth = action->depth,
                             .stage = action->stateful ? read_stateful_pod : read_owner};
    COPY(check->node, pod->node);
    if (pod->release) /* a rollout may have removed its ReplicaSet */
        check->result.deployment = pod->release->deployment;
    return check;
}

void workload_check_free(WorkloadCheck *check)
{
    if (!check)
        return;
    room_search_free(check->search);
    volume_search_free(check->volumes);
    free(check->result.volumes);
    cJSON_Delete(check->owner);
    cJSON_Delete(check->body);
    buf_free(&check->path);
    buf_free(&check->selector);
    free(check);
}
