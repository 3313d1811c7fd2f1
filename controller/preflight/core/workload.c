#include "controller/preflight/core/workload.h"

#include "common/api/labels.h"
#include "common/base/text.h"
#include "controller/model/core/replacements.h"
#include "controller/preflight/core/admission.h"
#include "controller/preflight/core/budgets.h"
#include "controller/preflight/core/room.h"

/* Each takes in the reply to the last request, and asks for the next. It returns false at the end. */
typedef bool Stage(WorkloadCheck *check, const KubeReply *last, KubeStep *out);

struct WorkloadCheck {
    const Cluster *cluster;
    PodRef pod;
    char node[NAME_SIZE], on_node[LABEL_SIZE + NAME_SIZE];
    OwnerRef owner_ref;
    uint64_t serial;
    Preflight result;
    Stage *stage;
    cJSON *owner, *body;   /* `owner` is NULL if it is gone */
    VolumeSearch *volumes; /* NULL unless the pod is stateful */
    int64_t ready_pods;    /* all of the owner's, wherever they are */
    int64_t placed;        /* of those, the ones on healthy nodes */
    int64_t ready_before;  /* of its StatefulSet's pods with a lower ordinal */
    PodFacts facts;        /* of the pod, as its owner's list has it */
    int budget_count;      /* of those that cover it */
    void (*take_item)(WorkloadCheck *check, const cJSON *object); /* of the list under way */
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

static void take_other_pod(WorkloadCheck *check, const cJSON *pod)
{
    room_search_listed(check->search, pod);
}

static bool search_room(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last) && last->status != 404) /* a node, or its CSINode, may be missing */
        return fail(check, "look for room", last->error.text);
    return room_search_next(check->search, last, out, &check->result);
}

/* Whoever set a pod's node in creating it owns that field. The scheduler's binding leaves no such trace. */
static bool was_born_on_its_node(const cJSON *pod)
{
    JSON_EACH (entry, pod, "metadata.managedFields")
        if (json_at(entry, "fieldsV1.f:spec.f:nodeName"))
            return true;
    return false;
}

/* The old pod shows what admission makes of the template: its priority, its default requests, its sidecars.
 */
static bool take_pod(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last))
        return fail(check, "read the pod", last->error.text);
    if (!check->owner && was_born_on_its_node(last->body)) {
        FORMAT(check->result.problem, "its %s chose its node itself, and might choose it again",
               check->owner_ref.kind);
        return false;
    }
    cJSON *pod = json_copy(last->body);
    if (check->owner)
        follow_template(pod, check->owner);
    check->take_item = take_other_pod;
    check->search = room_search_new(
        check->cluster, pod, check->volumes ? volume_search_needs(check->volumes) : NULL, check->serial);
    check->stage = search_room;
    return room_search_next(check->search, NULL, out, &check->result);
}

static bool read_pod(WorkloadCheck *check, KubeStep *out)
{
    out->request = (KubeRequest){.path = set_path(check, "/api/v1", "pods", check->pod.name),
                                 .trim = check->owner ? TRIM_BOTH : TRIM_SIZE};
    check->stage = take_pod;
    return true;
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
    if (check->result.depth == PREFLIGHT_ADMISSION) {
        check->result.has_room = true;
        return false;
    }
    return read_pod(check, out);
}

static int64_t ordinal_of(const char *pod_name)
{
    const char *dash = strrchr(pod_name, '-');
    int64_t ordinal;
    return dash && parse_integer(dash + 1, &ordinal) == 0 ? ordinal : 0;
}

static bool is_ordered(const WorkloadCheck *check)
{
    return streq(json_text(check->owner, "spec.podManagementPolicy"), "OrderedReady");
}

/* In its StatefulSet, from 0. */
static int64_t place_of(const WorkloadCheck *check)
{
    return ordinal_of(check->pod.name) - json_int(check->owner, "spec.ordinals.start", 0);
}

/* The owner's status tells how many of its Ready pods have yet to outlast minReadySeconds. It is older than
 * our list, so a pod that has turned Ready since is one of those too. */
static int64_t available_pods(const WorkloadCheck *check)
{
    if (json_int(check->owner, "spec.minReadySeconds", 0) <= 0)
        return check->result.ready;
    int64_t ready = MAX(check->ready_pods, json_int(check->owner, "status.readyReplicas", 0));
    int64_t too_young = MAX(ready - json_int(check->owner, "status.availableReplicas", 0), 0);
    return MAX(check->result.ready - too_young, 0);
}

static bool try_admission(WorkloadCheck *check, KubeStep *out)
{
    if (!check->owner) /* so there is no template to try */
        return read_pod(check, out);
    if (is_ordered(check) && check->ready_before < place_of(check)) {
        COPY(check->result.problem,
             "its StatefulSet replaces it only once each pod with a lower ordinal is Ready");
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

static void take_budget(WorkloadCheck *check, const cJSON *budget)
{
    budgets_note(&check->result, &check->budget_count, check->cluster, &check->facts, budget);
}

static bool take_budgets(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    return kube_ok(last) ? try_admission(check, out)
                         : fail(check, "list its disruption budgets", last->error.text);
}

static bool is_interrupted(const WorkloadCheck *check)
{
    return check->volumes || owner_order(owner_kind(&check->owner_ref), check->result.recreate,
                                         check->result.desired) != ORDER_REPLACE_FIRST;
}

static bool is_wanted(const WorkloadCheck *check)
{
    const OwnerKind *kind = owner_kind(&check->owner_ref);
    if (kind->counts_failures)
        return job_is_active(check->owner);
    if (kind->keeps_names)
        return place_of(check) < check->result.desired;
    return !kind->api || check->placed < check->result.desired;
}

static void explain_turn(WorkloadCheck *check)
{
    Obstacle *sibling = &check->result.sibling, bare = *sibling;
    if (bare.hold)
        FORMAT(sibling->text, "the pods of a workload go one at a time, and %s", bare.text);
    else if (check->result.available < check->result.ready)
        *sibling = (Obstacle){
            HOLD_AWAITING_REPLACEMENT,
            .text =
                "the pods of a workload go one at a time, and another has yet to outlast minReadySeconds"};
}

static bool take_pods(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    Preflight *result = &check->result;
    const char *pinned_to = json_text(check->owner, "spec.template.spec.nodeName");
    if (!kube_ok(last))
        return fail(check, "list its workload's pods", last->error.text);
    result->available = available_pods(check);
    result->is_wanted = is_wanted(check);
    explain_turn(check);
    if (*pinned_to) {
        result->has_room = node_is_sound(check->cluster, map_get(&check->cluster->nodes, pinned_to));
        result->pinned = !result->has_room;
        FORMAT(result->problem, "its template names the node %s", pinned_to);
        return false;
    }
    if (result->depth == PREFLIGHT_WORKLOAD)
        return false;
    if (result->depth < PREFLIGHT_ROOM || !is_interrupted(check) || !check->facts.ready)
        return try_admission(check, out);
    out->list = (KubeQuery){.path = set_path(check, "/apis/policy/v1", "poddisruptionbudgets", "")};
    check->take_item = take_budget;
    check->stage = take_budgets;
    return true;
}

/* With OrderedReady, its replacement is made only once that one has moved. */
static bool must_go_before(const WorkloadCheck *check, const PodFacts *other)
{
    const Pod *known = map_get(&check->cluster->pods, other->ref.uid);
    return is_ordered(check) && ordinal_of(other->ref.name) < ordinal_of(check->pod.name) && known &&
           known->cause;
}

static void take_sibling(WorkloadCheck *check, const PodFacts *other)
{
    Obstacle *sibling = &check->result.sibling;
    if (!owner_kind(&check->owner_ref)
             ->counts_failures) /* a Job's pods come and go, and need nothing of each other */
        sibling_note_pod(sibling, check->cluster, check->node, other);
    if (!sibling->hold && must_go_before(check, other)) {
        sibling->hold = HOLD_AWAITING_REPLACEMENT;
        FORMAT(sibling->text, "%s goes first", other->ref.name);
    }
    check->placed += !other->terminating && !other->finished &&
                     node_is_sound(check->cluster, map_get(&check->cluster->nodes, other->node));
    check->ready_before +=
        ordinal_of(other->ref.name) < ordinal_of(check->pod.name) && pod_serves(check->cluster, other);
}

static void take_workload_pod(WorkloadCheck *check, const cJSON *pod)
{
    AUTO(pod_facts_free) PodFacts facts;
    pod_facts_read(pod, &facts);
    if (!streq(owner_of(&facts)->uid, check->owner_ref.uid)) /* other pods can match the same selector */
        return;
    check->ready_pods +=
        facts.ready && !facts.terminating && streq(pod_controller(&facts)->uid, check->owner_ref.uid);
    preflight_note_pod(&check->result, check->cluster, check->node, &facts);
    if (!streq(facts.ref.uid, check->pod.uid)) {
        take_sibling(check, &facts);
        return;
    }
    if (owner_kind(&check->owner_ref)->counts_failures)
        check->result.job_risk = job_risk(check->owner, pod);
    pod_facts_free(&check->facts);
    pod_facts_read(pod, &check->facts);
}

/* An owner that is not read has no selector, so that takes all pods of the namespace. */
static bool list_pods(WorkloadCheck *check, KubeStep *out)
{
    const cJSON *selector = json_at(check->owner, "spec.selector");
    autojson cJSON *plain = cJSON_CreateObject();
    json_put(plain, "matchLabels", json_copy(selector));
    selector_text(owner_kind(&check->owner_ref)->plain_selector ? plain : selector, &check->selector);
    out->list = (KubeQuery){.path = set_path(check, "/api/v1", "pods", ""),
                            .label_selector = check->selector.data,
                            .page_size = 500};
    check->take_item = take_workload_pod;
    check->stage = take_pods;
    return true;
}

static void note_failure(WorkloadCheck *check)
{
    const cJSON *failure = condition_of(check->owner, "ReplicaFailure");
    Obstacle *obstacle = &check->result.obstacle;
    if (!streq(json_text(failure, "status"), "True"))
        return;
    obstacle->hold = HOLD_REPLACEMENT_BLOCKED;
    obstacle->old_pod_may_block = strstr(json_text(failure, "message"), "exceeded quota: ");
    FORMAT(obstacle->text, "the %s cannot create a pod: %s", check->owner_ref.kind,
           json_text(failure, "message"));
}

/* Returns false, and ends the check, unless the object was read whole or is gone. */
static bool was_read(WorkloadCheck *check, const KubeReply *reply, const char *kind)
{
    autofree char *what = xformat("read its %s", kind);
    if (!kube_ok(reply) && reply->status != 404)
        return fail(check, what, reply->error.text);
    return !json_flag(reply->body, TOO_LARGE) || fail(check, what, "it is too large");
}

static bool take_parent(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    const cJSON *parent = live_object(last, check->result.parent.uid);
    if (!was_read(check, last, check->result.parent.kind))
        return false;
    check->result.recreate = streq(json_text(parent, "spec.strategy.type"), "Recreate");
    /* A Recreate rollout waits only for pods that its owners control. */
    if (!parent || check->result.recreate)
        check->result.parent = (OwnerRef){.uid = ""};
    return list_pods(check, out);
}

static bool take_owner(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    OwnerRef parent;
    if (!was_read(check, last, "owner"))
        return false;
    check->owner = json_copy(live_object(last, check->owner_ref.uid));
    if (!check->owner) {
        FORMAT(check->result.problem, "its %s is gone", check->owner_ref.kind);
        return false;
    }
    check->result.desired = json_int(check->owner, "spec.replicas", 1);
    note_failure(check);
    owner_read(controller_of(check->owner), &parent);
    const OwnerKind *kind = owner_kind(&parent);
    if (kind->hand_over != HAND_OVER_BY_PARENT || !is_object_name(parent.name))
        return list_pods(check, out);
    check->result.parent = parent;
    if (!kind->api)
        return list_pods(check, out);
    out->request =
        (KubeRequest){.path = set_path(check, kind->api, kind->collection, parent.name), .trim = TRIM_BOTH};
    check->stage = take_parent;
    return true;
}

static bool read_owner(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    const OwnerKind *kind = owner_kind(&check->owner_ref);
    if (!kind->api) {
        check->result.desired = 1;
        check->result.is_wanted = true;
        return check->result.depth == PREFLIGHT_ROOM && list_pods(check, out);
    }
    if (!is_object_name(check->owner_ref.name))
        return fail(check, "read its owner", "the reference to it has no valid name");
    out->request.path = set_path(check, kind->api, kind->collection, check->owner_ref.name);
    out->request.trim = TRIM_SIZE; /* the dry run needs its whole template */
    check->stage = take_owner;
    return true;
}

static void take_neighbour(WorkloadCheck *check, const cJSON *pod)
{
    volume_search_note_neighbour(check->volumes, pod, &check->result.sharers);
}

static bool take_neighbours(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    return kube_ok(last) ? read_owner(check, NULL, out)
                         : fail(check, "list the pods of its node", last->error.text);
}

static bool search_volumes(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    if (volume_search_next(check->volumes, last, out, &check->result) || check->result.failed)
        return !check->result.failed;
    if (!json_first(volume_search_needs(check->volumes)->claims, ""))
        return read_owner(check, NULL, out);
    FORMAT(check->on_node, "spec.nodeName=%s", check->node);
    out->list = (KubeQuery){.path = set_path(check, "/api/v1", "pods", ""), .field_selector = check->on_node};
    check->take_item = take_neighbour;
    check->stage = take_neighbours;
    return true;
}

static bool take_stateful_pod(WorkloadCheck *check, const KubeReply *last, KubeStep *out)
{
    if (!kube_ok(last) || !streq(json_text(last->body, "metadata.uid"), check->pod.uid))
        return fail(check, "read the pod", kube_ok(last) ? "it has been replaced" : last->error.text);
    check->volumes = volume_search_new(check->cluster, last->body);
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

void workload_check_listed(void *check, const cJSON *object)
{
    ((WorkloadCheck *)check)->take_item(check, object);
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
    return check;
}

void workload_check_free(WorkloadCheck *check)
{
    if (!check)
        return;
    room_search_free(check->search);
    volume_search_free(check->volumes);
    free(check->result.volumes);
    pod_facts_free(&check->facts);
    cJSON_Delete(check->owner);
    cJSON_Delete(check->body);
    buf_free(&check->path);
    buf_free(&check->selector);
    free(check);
}

Preflight *workload_check_finish(WorkloadCheck *check)
{
    Preflight *result = preflight_copy(&check->result);
    workload_check_free(check);
    return result;
}
