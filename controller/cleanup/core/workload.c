#include "controller/cleanup/core/workload.h"

#include "common/api/labels.h"
#include "common/api/pod.h"
#include "common/base/text.h"

const char *const WORKLOAD_KINDS[] = {"Deployment", "DaemonSet", "StatefulSet"};
const char *const WORKLOAD_RESOURCES[] = {"deployments", "daemonsets", "statefulsets"};

int workload_ref_of(const PolicyTarget *target, WorkloadRef *out, Error *error)
{
    const char *namespace = target->namespace, *name = target->name;
    int kind = LOOKUP(WORKLOAD_KINDS, target->kind, -1);
    if (kind < 0)
        return error_set(error, -EINVAL, "the kind must be Deployment, DaemonSet or StatefulSet");
    if (streq(target->labels, BAD_LABELS))
        return error_set(error, -EINVAL,
                         "selector.matchLabels is too long, or has a label that is not valid");
    if (*target->package && !is_object_name(target->package))
        return error_set(error, -EINVAL, "\"%.80s\" is not the name of a package", target->package);
    if (!is_object_name(namespace) ||
        (!is_object_name(name) && (*name || !(*target->labels || *target->package))))
        return error_set(error, -EINVAL, "\"%.80s/%.80s\" is not a namespace and a name", namespace, name);
    *out = (WorkloadRef){.kind = kind};
    COPY(out->namespace, namespace);
    COPY(out->name, name);
    return 0;
}

char *workload_collection(const WorkloadRef *ref)
{
    return xformat("/apis/apps/v1/namespaces/%s/%s", ref->namespace, WORKLOAD_RESOURCES[ref->kind]);
}

char *workload_pod_selector(const cJSON *workload)
{
    Buf out = {0};
    selector_text(json_at(workload, "spec.selector"), &out);
    return buf_take(&out);
}

/* A Deployment names each ReplicaSet NAME-HASH, and shortens NAME where that would be too long. */
static bool is_replica_set_of(const char *deployment, const char *replica_set, const char *hash)
{
    autofree char *expected = xformat("%.*s-%s", (int)(NAME_SIZE - 2 - strnlen(hash, 63)), deployment, hash);
    return streq(replica_set, expected);
}

bool workload_owns(const WorkloadRef *ref, const cJSON *pod)
{
    const cJSON *owner = controller_of(pod);
    const char *kind = json_text(owner, "kind"), *name = json_text(owner, "name");
    if (streq(kind, WORKLOAD_KINDS[ref->kind])) /* a Deployment is the controller of its handed-over pods */
        return streq(name, ref->name);
    return ref->kind == WORKLOAD_DEPLOYMENT && streq(kind, "ReplicaSet") &&
           is_replica_set_of(ref->name, name, json_text(pod, "metadata.labels.pod-template-hash"));
}

bool workload_pod_serves(const WorkloadRef *ref, const cJSON *pod)
{
    return workload_owns(ref, pod) && !pod_is_terminating(pod) && !pod_is_finished(pod) && pod_is_ready(pod);
}

WorkloadPod *workload_pod_read(const WorkloadRef *ref, const cJSON *pod)
{
    const char *node = json_text(pod, "spec.nodeName");
    if (!*node || !workload_owns(ref, pod) || pod_is_finished(pod))
        return NULL;
    WorkloadPod *out = xmalloc(sizeof *out + strlen(node) + 1);
    out->ready = workload_pod_serves(ref, pod);
    out->terminating = pod_is_terminating(pod);
    memcpy(out->node, node, strlen(node) + 1);
    return out;
}

static Presence pod_presence(const Cluster *cluster, const WorkloadPod *pod)
{
    const Node *node = map_get(&cluster->nodes, pod->node);
    if (pod->terminating || cluster_gave_up_on(cluster, pod->node))
        return PRESENCE_DOWN;
    if (!node || !node->exists)
        return pod->ready ? PRESENCE_UP : PRESENCE_DOWN;
    /* Kubernetes marks every pod of a node that stops being Ready as unready. That is no news about the pod,
     * and must not get round the brakes and pauses of our own verdict on the node. */
    if (node->verdict.loss || node->facts.ready == READY_UNKNOWN ||
        (node->facts.ready == READY_FALSE && node->evidence.has_worked))
        return PRESENCE_DOUBTFUL;
    if (!pod->ready)
        return PRESENCE_DOWN;
    /* Ready is only what the kubelet last said. It must close no webhook while that kubelet is in doubt. */
    return node->verdict.healthy && !node_marks(cluster, node).taint ? PRESENCE_UP : PRESENCE_DOUBTFUL;
}

Presence workload_presence(const Cluster *cluster, const Map *pods)
{
    Presence best = PRESENCE_DOWN;
    MAP_EACH (const WorkloadPod, pod, pods) {
        Presence presence = pod_presence(cluster, pod);
        if (presence == PRESENCE_UP)
            return presence;
        best = MIN(best, presence);
    }
    return best;
}

bool workload_lingers(const Cluster *cluster, const Map *pods)
{
    MAP_EACH (const WorkloadPod, pod, pods) {
        const Node *node = map_get(&cluster->nodes, pod->node);
        if (node && node->exists &&
            !(node_marks(cluster, node).taint && cluster_gave_up_on(cluster, pod->node)))
            return true;
    }
    return false;
}
