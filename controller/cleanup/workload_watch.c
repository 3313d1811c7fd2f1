#include "controller/cleanup/workload_watch.h"

#include "common/kube/watch.h"
#include "controller/cleanup/core/workload_identity.h"

/* One pod is enough to be up, and a DaemonSet must not put 5,000 nodes on the fast heartbeat. */
#define MAX_FAST_NODES 16
/* Each costs a connection. */
#define MAX_FOLLOWED 8
#define TOO_MANY "More than 8 workloads match; narrow the selector."

/* Any workload of the policy's kind and namespace. */
typedef struct {
    Controller *controller;
    WorkloadRef ref;
    Kinship by_spec, kinship;
    char *identity, *pod_selector;
    bool deleted;     /* it is kept for as long as its pods are */
    Watch *pod_watch; /* NULL unless it is followed */
    Map pods;         /* of WorkloadPod, by UID */
} Candidate;

struct WorkloadWatch {
    Controller *controller;
    Policy *policy;
    Watch *object_watch;
    Map candidates; /* by UID */
    Kinship closest;
    size_t wanted; /* candidates that should be followed */
    bool sighted;
};

static void wake(void *user)
{
    controller_wake(((WorkloadWatch *)user)->controller);
}

static void wake_for_pods(void *user)
{
    controller_wake(((Candidate *)user)->controller);
}

static void on_pod_gone(void *user, const ObjectId *id)
{
    free(map_remove(&((Candidate *)user)->pods, id->uid));
    wake_for_pods(user);
}

static void on_pod(void *user, const cJSON *object)
{
    Candidate *candidate = user;
    WorkloadPod *pod = workload_pod_read(&candidate->ref, object);
    const char *uid = json_text(object, "metadata.uid");
    on_pod_gone(candidate, &(ObjectId){.uid = uid});
    if (pod)
        map_put(&candidate->pods, uid, pod);
}

static void follow(Candidate *candidate)
{
    if (candidate->pod_watch)
        return; /* a selector cannot change */
    autofree char *path = xformat("/api/v1/namespaces/%s/pods", candidate->ref.namespace);
    candidate->pod_watch =
        watch_new(candidate->controller->kube, &(WatchSpec){.query = {path, candidate->pod_selector},
                                                            .updated = on_pod,
                                                            .removed = on_pod_gone,
                                                            .changed = wake_for_pods,
                                                            .user = candidate});
}

static void unfollow(Candidate *candidate)
{
    watch_free(TAKE(candidate->pod_watch));
    map_clear(&candidate->pods, free);
}

static void candidate_free(void *value)
{
    Candidate *candidate = value;
    unfollow(candidate);
    free(candidate->identity);
    free(candidate->pod_selector);
    free(candidate);
}

static void on_workload(void *user, const cJSON *object)
{
    WorkloadWatch *watch = user;
    const Policy *policy = watch->policy;
    const char *uid = json_text(object, "metadata.uid");
    Candidate *candidate = map_get(&watch->candidates, uid);
    if (!candidate) {
        map_put(&watch->candidates, uid, candidate = NEW(Candidate));
        *candidate = (Candidate){.controller = watch->controller,
                                 .ref = policy->workload,
                                 .pod_selector = workload_pod_selector(object)};
        COPY(candidate->ref.name, json_text(object, "metadata.name"));
    }
    free(candidate->identity);
    candidate->identity = identity_of(object);
    /* OLM takes its label for the package off for a moment whenever it rewrites a Deployment. */
    if (candidate->by_spec != KIN_SELECTED || !target_selects(&policy->spec.workload, object))
        candidate->by_spec = kinship_by_spec(&policy->spec.workload, object);
    candidate->deleted = false;
    watch->sighted |= candidate->by_spec || kinship_by_identity(policy->identity, candidate->identity);
    wake(watch);
}

static void on_workload_gone(void *user, const ObjectId *id)
{
    WorkloadWatch *watch = user;
    Candidate *candidate = map_get(&watch->candidates, id->uid);
    candidate->deleted = true;
    if (!candidate->pod_watch)
        candidate_free(map_remove(&watch->candidates, id->uid));
    wake(watch);
}

WorkloadWatch *workload_watch_new(Controller *controller, Policy *policy)
{
    WorkloadWatch *watch = NEW(WorkloadWatch);
    autofree char *path = workload_collection(&policy->workload);
    *watch = (WorkloadWatch){.controller = controller, .policy = policy};
    watch->object_watch = watch_new(controller->kube, &(WatchSpec){.query = {path},
                                                                   .updated = on_workload,
                                                                   .removed = on_workload_gone,
                                                                   .changed = wake,
                                                                   .user = watch});
    return watch;
}

void workload_watch_free(WorkloadWatch *watch)
{
    if (!watch)
        return;
    watch_free(watch->object_watch);
    map_clear(&watch->candidates, candidate_free);
    free(watch);
}

const char *workload_watch_problem(const WorkloadWatch *watch)
{
    if (!watch_is_live(watch->object_watch))
        return watch_problem(watch->object_watch);
    MAP_EACH (const Candidate, candidate, &watch->candidates)
        if (candidate->pod_watch && !watch_is_live(candidate->pod_watch))
            return watch_problem(candidate->pod_watch);
    return watch->wanted > MAX_FOLLOWED ? TOO_MANY : NULL;
}

static void rank(WorkloadWatch *watch)
{
    watch->closest = KIN_NONE;
    MAP_EACH (Candidate, candidate, &watch->candidates) {
        candidate->kinship = candidate->deleted ? KIN_NONE
                             : candidate->by_spec
                                 ? candidate->by_spec
                                 : kinship_by_identity(watch->policy->identity, candidate->identity);
        watch->closest = MAX(watch->closest, candidate->kinship);
    }
}

/* Its pods would pass for those of a new workload of that name, and it would never be forgotten. */
static bool is_superseded(const WorkloadWatch *watch, const Candidate *deleted)
{
    MAP_EACH (const Candidate, other, &watch->candidates)
        if (!other->deleted && streq(other->ref.name, deleted->ref.name))
            return true;
    return false;
}

static void pick(WorkloadWatch *watch)
{
    watch->wanted = 0;
    MAP_EACH (Candidate, candidate, &watch->candidates) {
        bool wanted = candidate->kinship == watch->closest && watch->closest >= KIN_SUCCESSOR;
        if (candidate->deleted && (is_superseded(watch, candidate) ||
                                   (watch_is_live(candidate->pod_watch) && !map_count(&candidate->pods))))
            candidate_free(map_remove(&watch->candidates, candidate_cursor.key));
        else if (wanted && ++watch->wanted <= MAX_FOLLOWED)
            follow(candidate);
        else if (!candidate->deleted)
            unfollow(candidate);
    }
}

static Presence presence_of(const WorkloadWatch *watch, const Candidate *candidate)
{
    const Cluster *cluster = &watch->controller->cluster;
    if (candidate->deleted)
        return workload_lingers(cluster, &candidate->pods) ? PRESENCE_REMAINS : PRESENCE_GONE;
    if (candidate->pod_watch)
        return workload_presence(cluster, &candidate->pods);
    return candidate->kinship ? PRESENCE_REMAINS : PRESENCE_GONE;
}

static void remember(Policy *policy, const Candidate *candidate, Presence presence)
{
    const char *name = candidate->ref.name;
    if (candidate->kinship >= KIN_SELECTED)
        COPY(policy->identity, candidate->identity);
    if (presence == PRESENCE_REMAINS && candidate->deleted)
        error_set(&policy->remark, 0, "%s is deleted, but its pods have not ended.", name);
    else if (presence == PRESENCE_REMAINS)
        error_set(&policy->remark, 0,
                  "%s has the same ServiceAccount or labels, so it may be the workload under a new name.",
                  name);
    else if (candidate->kinship != KIN_NAMED && *policy->workload.name)
        error_set(&policy->remark, 0, "It is now called %s.", name);
}

Presence workload_watch_look(WorkloadWatch *watch)
{
    const Candidate *best = NULL;
    Presence presence = PRESENCE_GONE;
    if (watch_is_live(watch->object_watch)) {
        rank(watch);
        pick(watch);
    }
    *watch->policy->remark.text = '\0';
    if (workload_watch_problem(watch))
        return PRESENCE_UNKNOWN;
    MAP_EACH (const Candidate, candidate, &watch->candidates)
        if (presence_of(watch, candidate) < presence)
            presence = presence_of(watch, best = candidate);
    if (best)
        remember(watch->policy, best, presence);
    return presence;
}

bool workload_watch_take_sighting(WorkloadWatch *watch)
{
    bool sighted = watch->sighted;
    watch->sighted = false;
    return sighted;
}

void workload_watch_hasten_nodes(const WorkloadWatch *watch)
{
    Map *fast = &watch->controller->cluster.fast_nodes;
    size_t count = 0;
    MAP_EACH (const Candidate, candidate, &watch->candidates)
        MAP_EACH (WorkloadPod, pod, &candidate->pods) {
            if (count++ == MAX_FAST_NODES)
                return;
            if (!map_get(fast, pod->node))
                map_put(fast, pod->node, fast);
        }
}
