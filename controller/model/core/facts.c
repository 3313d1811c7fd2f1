#include "controller/model/core/facts.h"

#include "common/api/labels.h"
#include "common/api/pod.h"
#include "common/api/quantity.h"
#include "common/base/sieve.h"
#include "common/base/text.h"

#define LONGEST_GRACE_S INT32_MAX
#define MAX_OTHER_REQUESTS 8

static void read_kubelet_address(const cJSON *node, NodeFacts *out)
{
    const char *host =
        json_text(json_find(json_at(node, "status.addresses"), "type", "InternalIP"), "address");
    int64_t port = json_int(node, "status.daemonEndpoints.kubeletEndpoint.Port", 0);
    if (*host && port > 0)
        FORMAT(out->kubelet_address, strchr(host, ':') ? "[%s]:%lld" : "%s:%lld", host, (long long)port);
}

static bool is_retiring(const cJSON *node)
{
    static const char *const keys[] = {"karpenter.sh/disrupted", "karpenter.sh/disruption",
                                       "ToBeDeletedByClusterAutoscaler"};
    JSON_EACH (taint, node, "spec.taints")
        if (LOOKUP(keys, json_text(taint, "key"), -1) >= 0)
            return true;
    return json_at(node, "metadata.deletionTimestamp");
}

static bool has_lost_taint(const cJSON *taints)
{
    JSON_EACH (taint, taints, "")
        if (is_lost_taint(json_text(taint, "key")))
            return true;
    return false;
}

static char *pack_conditions(const cJSON *node)
{
    autojson cJSON *conditions = cJSON_CreateObject();
    JSON_EACH (condition, node, "status.conditions") {
        char text[DETAIL_SIZE];
        FORMAT(text, "%s: %s", json_text(condition, "status"), json_text(condition, "message"));
        cJSON_AddStringToObject(conditions, json_text(condition, "type"), text);
    }
    return labels_pack(conditions);
}

const char *node_condition(const NodeFacts *node, const char *type, const char *status)
{
    const char *text = labels_get(node->conditions, type), *rest = text ? after_prefix(text, status) : NULL;
    return rest ? after_prefix(rest, ": ") : NULL;
}

void node_facts_read(const cJSON *node, NodeFacts *out)
{
    const char *ready = json_text(condition_of(node, "Ready"), "status");
    const cJSON *lost = condition_of(node, LOST_CONDITION), *taints = json_at(node, "spec.taints");
    const cJSON *fence = json_member(json_at(node, "metadata.annotations"), FENCED_ANNOTATION);
    *out = (NodeFacts){
        .ready = streq(ready, "True")      ? READY_TRUE
                 : streq(ready, "Unknown") ? READY_UNKNOWN
                                           : READY_FALSE,
        .unschedulable = json_flag(node, "spec.unschedulable"),
        .paused = is_paused(node),
        .retiring = is_retiring(node),
        .conditions = pack_conditions(node),
        .marks = {.taint = has_lost_taint(taints), .condition = lost, .fence = fence},
        .fence = fence ? xstrdup(json_text(fence, "")) : NULL,
        .marked_for = TERM(LOSSES, json_text(lost, "reason")),
        .labels = labels_pack(json_at(node, "metadata.labels")),
        .taints = cJSON_IsArray(taints) ? json_copy(taints) : NULL,
    };
    COPY(out->uid, json_text(node, "metadata.uid"));
    COPY(out->version, json_text(node, "metadata.resourceVersion"));
    COPY(out->boot_id, json_text(node, "status.nodeInfo.bootID"));
    read_kubelet_address(node, out);
    if (out->marks.taint)
        out->volumes_in_use = json_copy(json_at(node, "status.volumesInUse"));
    JSON_EACH (volume, out->marks.taint ? node : NULL, "status.volumesAttached")
        out->detaching |= !json_find(out->volumes_in_use, "", json_text(volume, "name"));
}

void node_facts_free(NodeFacts *facts)
{
    free(TAKE(facts->labels));
    free(TAKE(facts->conditions));
    cJSON_Delete(TAKE(facts->taints));
    cJSON_Delete(TAKE(facts->volumes_in_use));
    free(TAKE(facts->fence));
}

bool is_one_of_volumes(const cJSON *entry, const Volume *volumes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        autofree char *name = xformat("kubernetes.io/csi/%s^%s", volumes[i].driver, volumes[i].handle);
        if (streq(json_text(entry, ""), name))
            return true;
    }
    return false;
}

Heartbeat heartbeat_of(const ReportStatus *status)
{
    Heartbeat heartbeat = {
        .sequence = status->sequence,
        .state = status->kubelet.state,
        .lost = status->kubelet.lost,
        .runtime = status->runtime.state,
        .runtime_lost = status->runtime.lost,
        .shutting_down = status->shutting_down,
        .stopping = status->stopping,
        .stops_pods = status->stops_pods,
        .can_release = status->can_release,
        .repair_id = status->repair.id,
        .repair = status->repair.state,
    };
    for (size_t i = 0; i < status->stop_count; i++)
        heartbeat.stop_failing |=
            status->stops[i].state == STOP_NOT_FOUND || status->stops[i].state == STOP_NOT_EMPTY;
    COPY(heartbeat.boot_id, status->boot_id);
    return heartbeat;
}

static const cJSON *catalog_reference(const cJSON *pod)
{
    JSON_EACH (owner, pod, "metadata.ownerReferences")
        if (streq(json_text(owner, "kind"), CATALOG_KIND) &&
            after_prefix(json_text(owner, "apiVersion"), "operators.coreos.com/"))
            return owner;
    return NULL;
}

static void read_volumes(const cJSON *pod, PodFacts *out)
{
    JSON_EACH (volume, pod, "spec.volumes") {
        out->persistent |= persistent_kind_of(volume) != NULL;
        if (!out->host_folder && is_written_host_folder(pod, volume))
            out->host_folder = xformat("%.200s", json_text(volume, "hostPath.path"));
    }
}

static void read_owner(const cJSON *pod, PodFacts *out)
{
    const cJSON *controller = controller_of(pod), *catalog = catalog_reference(pod);
    owner_read(controller ? controller : catalog, &out->owner);
    out->controlled = controller;
    out->of_catalog = catalog && streq(json_text(catalog, "uid"), out->owner.uid);
}

/* A Job's controller takes its own finalizer off as soon as the pod has a final phase. */
static bool has_lasting_finalizers(const cJSON *pod)
{
    JSON_EACH (finalizer, pod, "metadata.finalizers")
        if (!streq(json_text(finalizer, ""), "batch.kubernetes.io/job-tracking"))
            return true;
    return false;
}

static Millis seconds_at(const cJSON *pod, const char *path, int64_t fallback)
{
    int64_t seconds = json_int(pod, path, json_at(pod, path) ? LONGEST_GRACE_S : fallback);
    return SECONDS(MIN(MAX(seconds, 0), LONGEST_GRACE_S));
}

static char *why_unschedulable(const cJSON *pod)
{
    const cJSON *scheduled = condition_of(pod, "PodScheduled");
    char reason[DETAIL_SIZE];
    COPY(reason, json_text(scheduled, "message"));
    return streq(json_text(scheduled, "status"), "False") && *reason ? xstrdup(reason) : NULL;
}

/* Admission gives every pod two for the NoExecute taints of an unhealthy node. Alone they let it onto none,
 * because such a node has NoSchedule taints too. */
static bool has_own_tolerations(const cJSON *pod)
{
    JSON_EACH (toleration, pod, "spec.tolerations")
        if (!after_prefix(json_text(toleration, "key"), "node.kubernetes.io/") ||
            !streq(json_text(toleration, "effect"), "NoExecute"))
            return true;
    return false;
}

static char *placement_text(const cJSON *pod)
{
    autojson cJSON *placement = cJSON_CreateObject();
    json_put(placement, "nodeSelector", json_copy(json_at(pod, "spec.nodeSelector")));
    if (has_own_tolerations(pod))
        json_put(placement, "tolerations", json_copy(json_at(pod, "spec.tolerations")));
    json_put(
        placement, "affinity",
        json_copy(json_at(pod, "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution")));
    return json_print(placement);
}

static int container_count(const cJSON *pod)
{
    return cJSON_GetArraySize(json_at(pod, "spec.containers")) +
           cJSON_GetArraySize(json_at(pod, "spec.initContainers")) +
           cJSON_GetArraySize(json_at(pod, "spec.ephemeralContainers"));
}

static bool has_running_container(const cJSON *pod)
{
    static const char *const lists[] = {"status.containerStatuses", "status.initContainerStatuses"};
    for (size_t i = 0; i < COUNT(lists); i++)
        JSON_EACH (status, pod, lists[i])
            if (json_at(status, "state.running"))
                return true;
    return false;
}

static cJSON *other_requests(const cJSON *pod)
{
    cJSON *found = NULL;
    JSON_EACH (container, pod, "spec.containers")
        JSON_EACH (request, container, "resources.requests") {
            const char *name = request->string ? request->string : "cpu";
            if (streq(name, "cpu") || streq(name, "memory") || json_member(found, name) ||
                cJSON_GetArraySize(found) == MAX_OTHER_REQUESTS)
                continue;
            found = found ? found : cJSON_CreateObject();
            cJSON_AddNumberToObject(found, name, pod_request(pod, name));
        }
    return found;
}

static void keep_the_least(const cJSON *pod, PodFacts *out)
{
    autojson cJSON *labels = cJSON_CreateObject();
    cJSON_AddStringToObject(labels, FAILOVER_LABEL,
                            json_text(json_member(json_at(pod, "metadata.labels"), FAILOVER_LABEL), ""));
    free(out->labels);
    out->labels = labels_pack(labels);
    free(TAKE(out->placement));
}

void pod_facts_read(const cJSON *pod, PodFacts *out)
{
    *out = (PodFacts){
        .node = xstrdup(json_text(pod, "spec.nodeName")),
        .labels = labels_pack(json_at(pod, "metadata.labels")),
        .mirror = pod_is_mirror(pod),
        .handover = handover_read(pod),
        .marked = pod_is_marked(pod),
        .disrupted = streq(json_text(condition_of(pod, "DisruptionTarget"), "status"), "True"),
        .unschedulable = why_unschedulable(pod),
        .started = pod_is_ready(pod) || streq(json_text(pod, "status.phase"), "Running"),
        .finished = pod_is_finished(pod),
        .succeeded = streq(json_text(pod, "status.phase"), "Succeeded"),
        .running = has_running_container(pod),
        .ready = pod_is_ready(pod),
        .terminating = pod_is_terminating(pod),
        .eviction_declared = json_member(json_at(pod, "metadata.annotations"), SAFE_TO_EVICT),
        .has_finalizers = has_lasting_finalizers(pod),
        .grace = seconds_at(pod, "spec.terminationGracePeriodSeconds", 30),
        .deletion_grace = seconds_at(pod, "metadata.deletionGracePeriodSeconds", 0),
        .cpu = pod_request(pod, "cpu"),
        .memory = pod_request(pod, "memory"),
        .other_requests = other_requests(pod),
        .runs_to_end =
            *json_text(pod, "spec.restartPolicy") && !streq(json_text(pod, "spec.restartPolicy"), "Always"),
        .placement = placement_text(pod),
    };

    COPY(out->ref.namespace, json_text(pod, "metadata.namespace"));
    COPY(out->ref.name, json_text(pod, "metadata.name"));
    COPY(out->ref.uid, json_text(pod, "metadata.uid"));
    COPY(out->version, json_text(pod, "metadata.resourceVersion"));

    COPY(out->ip, json_text(pod, "status.podIP"));
    read_volumes(pod, out);
    (void)timestamp_parse(json_text(pod, "metadata.creationTimestamp"), &out->created);
    read_owner(pod, out);
    out->too_large = json_flag(pod, TOO_LARGE) || container_count(pod) > MAX_POD_CONTAINERS ||
                     strlen(out->placement) > MAX_PLACEMENT_SIZE ||
                     labels_size(out->labels) > MAX_LABELS_SIZE;
    if (out->too_large)
        keep_the_least(pod, out);
    else
        out->containers = pod_containers(pod, &out->container_count);
}

static const OwnerRef NO_OWNER;

const OwnerRef *pod_controller(const PodFacts *pod)
{
    return pod->controlled ? &pod->owner : &NO_OWNER;
}

const OwnerRef *pod_catalog(const PodFacts *pod)
{
    return pod->of_catalog ? &pod->owner : &NO_OWNER;
}

/* Anyone can write the annotation, so it does not hide a controller that is no parent. */
const OwnerRef *owner_of(const PodFacts *pod)
{
    bool by_parent = !pod->controlled || owner_kind(&pod->owner)->hand_over == HAND_OVER_BY_PARENT;
    return pod->handover && by_parent ? &pod->handover->owner : &pod->owner;
}

/* Of the kinds that Lifeboat refuses, all but the DaemonSet are parents. */
bool pod_belongs_to_its_node(const PodFacts *pod)
{
    const OwnerKind *kind = owner_kind(owner_of(pod));
    return pod->mirror || (kind->refusal && kind->hand_over != HAND_OVER_BY_PARENT);
}

bool pod_lingers(const PodFacts *pod)
{
    return pod->terminating && pod->deletion_grace == LINGERING_GRACE;
}

bool pod_lacks_catalog_label(const PodFacts *pod)
{
    return pod->handover && streq(pod->handover->owner.uid, pod_catalog(pod)->uid) &&
           !labels_get(pod->labels, CATALOG_LABEL);
}

Millis pod_grace(const PodFacts *pod)
{
    return pod_lingers(pod) ? pod->grace : MAX(pod->grace, pod->deletion_grace);
}

StopOrder stop_order_of(const PodFacts *facts)
{
    StopOrder order = {.ref = facts->ref,
                       .grace = pod_grace(facts),
                       .containers = facts->containers,
                       .container_count = facts->container_count};
    COPY(order.ip, facts->ip);
    return order;
}

cJSON *pod_placement(const PodFacts *facts)
{
    return facts->placement ? json_parse(facts->placement, strlen(facts->placement)) : NULL;
}

void pod_facts_free(PodFacts *facts)
{
    free(TAKE(facts->labels));
    free(TAKE(facts->node));
    free(TAKE(facts->host_folder));
    free(TAKE(facts->placement));
    cJSON_Delete(TAKE(facts->other_requests));
    free(TAKE(facts->containers));
    free(TAKE(facts->handover));
    free(TAKE(facts->unschedulable));
}

const char *namespace_opt_in(const cJSON *object)
{
    const char *label = json_text(json_member(json_at(object, "metadata.labels"), FAILOVER_LABEL), "");
    return streq(label, "true") || streq(label, FAILOVER_STATEFUL) ? label : NULL;
}
