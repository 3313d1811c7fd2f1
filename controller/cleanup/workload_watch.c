#include "controller/cleanup/workload_watch.h"

#include "common/kube/watch.h"

/* One pod is enough to be up, and a DaemonSet must not put 5,000 nodes on the fast heartbeat. */
#define MAX_FAST_NODES 16

struct WorkloadWatch {
    Controller *controller;
    WorkloadRef ref;
    Watch *object_watch;
    Watch *pod_watch; /* NULL while the workload does not exist */
    Map pods;         /* of WorkloadPod, by UID */
    bool sighted;
};

static void wake(void *user)
{
    controller_wake(((WorkloadWatch *)user)->controller);
}

static void on_pod_gone(void *user, const ObjectId *id)
{
    free(map_remove(&((WorkloadWatch *)user)->pods, id->uid));
    wake(user);
}

static void on_pod(void *user, const cJSON *object)
{
    WorkloadWatch *watch = user;
    WorkloadPod *pod = workload_pod_read(&watch->ref, object);
    const char *uid = json_text(object, "metadata.uid");
    on_pod_gone(watch, &(ObjectId){.uid = uid});
    if (pod)
        map_put(&watch->pods, uid, pod);
}

static void on_workload(void *user, const cJSON *object)
{
    WorkloadWatch *watch = user;
    watch->sighted = true;
    if (watch->pod_watch)
        return; /* a selector cannot change */
    autofree char *path = xformat("/api/v1/namespaces/%s/pods", watch->ref.namespace);
    autofree char *selector = workload_pod_selector(object);
    watch->pod_watch = watch_new(watch->controller->kube, &(WatchSpec){.query = {path, selector},
                                                                       .updated = on_pod,
                                                                       .removed = on_pod_gone,
                                                                       .changed = wake,
                                                                       .user = watch});
    wake(watch);
}

static void on_workload_gone(void *user, const ObjectId *id)
{
    WorkloadWatch *watch = user;
    watch_free(TAKE(watch->pod_watch));
    map_clear(&watch->pods, free);
    wake(watch);
}

WorkloadWatch *workload_watch_new(Controller *controller, const WorkloadRef *ref)
{
    WorkloadWatch *watch = NEW(WorkloadWatch);
    autofree char *path = workload_collection(ref);
    autofree char *by_name = xformat("metadata.name=%s", ref->name);
    *watch = (WorkloadWatch){.controller = controller, .ref = *ref};
    watch->object_watch = watch_new(controller->kube, &(WatchSpec){.query = {path, .field_selector = by_name},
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
    watch_free(watch->pod_watch);
    map_clear(&watch->pods, free);
    free(watch);
}

const char *workload_watch_problem(const WorkloadWatch *watch)
{
    if (!watch_is_live(watch->object_watch))
        return watch_problem(watch->object_watch);
    return watch->pod_watch && !watch_is_live(watch->pod_watch) ? watch_problem(watch->pod_watch) : NULL;
}

Presence workload_watch_presence(const WorkloadWatch *watch)
{
    if (workload_watch_problem(watch))
        return PRESENCE_UNKNOWN;
    return watch->pod_watch ? workload_presence(&watch->controller->cluster, &watch->pods) : PRESENCE_GONE;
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
    MAP_EACH (WorkloadPod, pod, &watch->pods) {
        if (count++ == MAX_FAST_NODES)
            return;
        if (!map_get(fast, pod->node))
            map_put(fast, pod->node, fast);
    }
}
