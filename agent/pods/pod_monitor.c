#include "agent/pods/pod_monitor.h"

#include "agent/host/cgroup.h"
#include "agent/host/oci_bundle.h"
#include "common/kube/watch.h"

#include <unistd.h>

struct PodMonitor {
    Agent *agent;
    Watch *watch;
};

/* The kernel can be ahead of the API, or the API can be away. */
static void name_from_bundle(PodRecord *pod, Container *container)
{
    Bundle bundle;
    if (container->bundle_read)
        return;
    container->bundle_read = true;
    if (!bundle_read(container->id, &bundle))
        return;
    if (!*container->name)
        COPY(container->name, bundle.name);
    if (!container->stop_signal)
        container->stop_signal = bundle.stop_signal;
    if (!pod->name && is_object_name(bundle.pod) && is_object_name(bundle.namespace)) {
        pod->name = xstrdup(bundle.pod);
        COPY(pod->namespace, bundle.namespace);
    }
}

static void note_event(Agent *agent, const char *pod_key, const char *container_id,
                       const struct trace_event *event)
{
    PodRecord *pod = history_pod(&agent->core.history, pod_key, monotonic_clock());
    Container *container = history_container(pod, container_id);
    name_from_bundle(pod, container);
    agent_note_container(&agent->core, pod, container, event);
    agent_wake(agent);
}

void pod_monitor_note_trace(PodMonitor *monitor, const struct trace_event *event, const char *cgroup)
{
    CgroupPlace place;
    if (place_of_cgroup(cgroup, &place) && *place.container)
        note_event(monitor->agent, place.pod, place.container, event);
}

void pod_monitor_note_own_signal(PodMonitor *monitor, const char *pod_key, const char *container_id,
                                 int signal)
{
    struct trace_event event = {.time_ns = (uint64_t)monotonic_clock() * 1000000,
                                .kind = TRACE_SIGNAL,
                                .signal = (uint8_t)signal,
                                .disposition = TRACE_UNSEEN,
                                .sender_pid = (uint32_t)getpid(),
                                .sender = "lifeboat"};
    if (!monitor->agent->tracer)
        note_event(monitor->agent, pod_key, container_id, &event);
}

/* The kernel knows a main process by its being pid 1. In a pod that shares pids, we have to point it out. */
static void follow_main_processes(const Agent *agent, PodRecord *pod)
{
    AUTO(census_free) Census census = {0};
    autofree char *folder = NULL;
    for (size_t i = 0; i < pod->container_count; i++) {
        Container *container = &pod->containers[i];
        if (!container->running || container->followed)
            continue;
        if (!folder && (!(folder = cgroup_find_pod(agent->settings.cgroup_root, pod->key)) ||
                        cgroup_census(agent->settings.cgroup_root, folder, pod->key, &census) < 0))
            return;
        int pid = census_main_process(&census, container->id);
        container->followed = true;
        if (pid)
            agent_trace_process(agent, pid);
    }
}

static void on_pod(void *user, const cJSON *object)
{
    const PodMonitor *monitor = user;
    Agent *agent = monitor->agent;
    tracer_drain(agent->tracer); /* the kernel's account of an exit is the better one */
    PodRecord *pod = agent_note_pod(&agent->core, object, monotonic_clock());
    if (pod->shares_pids && agent->tracer)
        follow_main_processes(agent, pod);
    agent_wake(agent);
}

static void on_pod_gone(void *user, const ObjectId *id)
{
    const PodMonitor *monitor = user;
    agent_note_pod_gone(&monitor->agent->core, id->uid, monotonic_clock());
    agent_wake(monitor->agent);
}

static void on_liveness(void *user)
{
    const PodMonitor *monitor = user;
    monitor->agent->core.pod_watch_is_live = watch_is_live(monitor->watch);
}

void pod_monitor_start(PodMonitor *monitor)
{
    autofree char *selector = xformat("spec.nodeName=%s", monitor->agent->core.node);
    WatchSpec spec = {.query = {"/api/v1/pods", .field_selector = selector, .from_cache = true},
                      .updated = on_pod,
                      .removed = on_pod_gone,
                      .changed = on_liveness,
                      .user = monitor};
    monitor->watch = watch_new(monitor->agent->kube, &spec);
}

PodMonitor *pod_monitor_new(Agent *agent)
{
    PodMonitor *monitor = NEW(PodMonitor);
    monitor->agent = agent;
    return monitor;
}

void pod_monitor_free(PodMonitor *monitor)
{
    if (monitor)
        watch_free(monitor->watch);
    free(monitor);
}
