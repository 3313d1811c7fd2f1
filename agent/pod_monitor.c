#include "agent/pod_monitor.h"

#include "agent/core/pod_ending.h"
#include "agent/eventlog.h"
#include "agent/hooks.h"
#include "agent/host/cgroup.h"
#include "agent/host/oci_bundle.h"
#include "agent/kubelet_monitor.h"
#include "agent/pod_stopper.h"
#include "agent/reporter.h"
#include "common/base/backoff.h"
#include "common/kube/watch.h"

#include <unistd.h>

/* A pod gets one Event in this time, and the node one in each EVENT_GAP, after a burst. */
#define EVENT_PER_POD_EVERY MINUTES(10)
#define EVENT_GAP SECONDS(6)
enum {
    EVENT_BURST = 20,
    PODS_PER_PAGE = 10 /* locked memory is never given back, so keep the peak low */
};

static const Metric ENDED = {
    "lifeboat_agent_container_endings_total", "Containers that ended, by verdict.", {"verdict"}};

struct PodMonitor {
    Agent *agent;
    PodHistory history;
    Watch *watch;
    Pace event_pace;
};

static char *label_of(const PodRecord *pod)
{
    return pod->name ? xformat("%s/%s", pod->namespace, pod->name) : xformat("pod %s", pod->key);
}

static void raise_event(PodMonitor *pods, const PodRecord *pod, const Finding *finding)
{
    Recorder *recorder = pods->agent->recorder;
    Millis now = monotonic_clock();
    if (!recorder || !pod->name || !pace_allows(&pods->event_pace, EVENT_GAP, EVENT_BURST, now) ||
        !recorder_allows(recorder, pod->key, EVENT_PER_POD_EVERY))
        return;
    pace_count(&pods->event_pace, EVENT_GAP, now);
    recorder_event(recorder, &(Subject){"v1", "Pod", pod->namespace, pod->name, pod->uid}, true,
                   ENDINGS[finding->ending].name, "%s. %s", finding->summary,
                   ENDINGS[finding->ending].advice);
}

static void announce_ending(PodMonitor *pods, const PodRecord *pod, Container *container)
{
    Agent *agent = pods->agent;
    if (container->end_announced || container->exit_at == NEVER || !*container->name)
        return;
    container->end_announced = true;
    Finding finding = container_ending(pod, container);
    const char *verdict = ENDINGS[finding.ending].name;
    autofree char *label = label_of(pod);
    /* A job's ordinary exit, whatever its code, is not ours to report. */
    if (!finding.bad && container->stop.at == NEVER && pod->terminating_since == NEVER)
        return;
    metric_add(agent->metrics, &ENDED, verdict, NULL, 1);
    eventlog_add(agent->log, finding.bad, verdict, label, "%s", finding.summary);
    cJSON *entry = eventlog_add_recent(agent->log, RECENT_ENDINGS);
    json_put_text(entry, "namespace", pod->namespace);
    json_put_text(entry, "name", pod->name ? pod->name : pod->key);
    json_put_text(entry, "container", container->name);
    json_put_text(entry, "verdict", verdict);
    json_put_text(entry, "summary", finding.summary);
    if (finding.bad)
        raise_event(pods, pod, &finding);
    /* While the kubelet works, endings can wait for the next beat. */
    if (kubelet_monitor_view(agent->kubelet_monitor)->state != KUBELET_HEALTHY)
        reporter_note_change(agent->reporter);
}

static void announce_stop_signal(PodMonitor *pods, const PodRecord *pod, const Container *container)
{
    const SignalRecord *stop = &container->stop;
    autofree char *label = label_of(pod);
    eventlog_add(pods->agent->log, false, "StopSignal", label, "container %s got %s from %s (%s)",
                 container->name, signal_text(stop->signal).text, stop->sender, disposition_text(container));
    if (!pod->protected)
        return;
    cJSON *details = cJSON_CreateObject();
    json_put_text(details, "namespace", pod->namespace);
    json_put_text(details, "name", pod->name ? pod->name : "");
    json_put_text(details, "uid", pod->key);
    json_put_text(details, "container", container->name);
    json_put_text(details, "signal", signal_text(stop->signal).text);
    json_put_text(details, "sender", stop->sender);
    hooks_fire(pods->agent->hooks, HOOK_POD_SIGTERM, details);
}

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

static void note_event(PodMonitor *pods, const char *pod_key, const char *container_id,
                       const struct trace_event *event)
{
    PodRecord *pod = history_pod(&pods->history, pod_key, monotonic_clock());
    Container *container = history_container(pod, container_id);
    name_from_bundle(pod, container);
    if (history_note_trace(pod, container, event) && *container->name)
        announce_stop_signal(pods, pod, container);
    announce_ending(pods, pod, container);
}

void pod_monitor_note_trace(PodMonitor *pods, const struct trace_event *event, const char *cgroup)
{
    CgroupPlace place;
    if (place_of_cgroup(cgroup, &place) && *place.container)
        note_event(pods, place.pod, place.container, event);
}

void pod_monitor_note_own_signal(PodMonitor *pods, const char *pod_key, const char *container_id, int signal)
{
    struct trace_event event = {.time_ns = (uint64_t)monotonic_clock() * 1000000,
                                .kind = TRACE_SIGNAL,
                                .signal = (uint8_t)signal,
                                .disposition = TRACE_UNSEEN,
                                .sender_pid = (uint32_t)getpid(),
                                .sender = "lifeboat"};
    if (!pods->agent->tracer)
        note_event(pods, pod_key, container_id, &event);
}

/* The kernel knows a main process by its being pid 1. In a pod that shares pids, we have to point it out. */
static void follow_main_processes(const PodMonitor *pods, PodRecord *pod)
{
    const Agent *agent = pods->agent;
    AUTO(census_free) Census census = {0};
    autofree char *folder = NULL;
    for (size_t i = 0; i < pod->container_count; i++) {
        Container *container = &pod->containers[i];
        if (!container->running || container->followed)
            continue;
        if (!folder && (!(folder = cgroup_find_pod(agent->settings.cgroup_root, pod->key)) ||
                        cgroup_census(folder, &census) < 0))
            return;
        int pid = census_main_process(&census, container->id);
        container->followed = true;
        if (pid)
            tracer_follow(agent->tracer, pid);
    }
}

static void mark_if_protected(PodRecord *pod, const cJSON *spec)
{
    pod->protected |= json_find(json_at(spec, "protectedPods"), "uid", pod->key) ||
                      json_find(json_at(spec, "stopOrders"), "uid", pod->key);
}

void pod_monitor_note_spec(PodMonitor *pods, const cJSON *spec)
{
    MAP_EACH (PodRecord, pod, &pods->history.pods) {
        /* A deleted pod drops off the list before its signal comes, so only a live one loses protection. */
        pod->protected &= pod->terminating_since != NEVER || !json_at(spec, "protectedPods");
        mark_if_protected(pod, spec);
    }
}

static void on_pod(void *user, const cJSON *object)
{
    PodMonitor *pods = user;
    Agent *agent = pods->agent;
    tracer_drain(agent->tracer); /* the kernel's account of an exit is the better one */
    PodRecord *pod = history_note_pod(&pods->history, object, monotonic_clock());
    mark_if_protected(pod, reporter_spec(agent->reporter));
    if (pod->shares_pids && agent->tracer)
        follow_main_processes(pods, pod);
    for (size_t i = 0; i < pod->container_count; i++)
        announce_ending(pods, pod, &pod->containers[i]);
    pod_stopper_wake(agent->stopper);
}

static void on_pod_gone(void *user, const ObjectId *id)
{
    PodMonitor *pods = user;
    history_note_pod_gone(&pods->history, id->uid, monotonic_clock());
    pod_stopper_wake(pods->agent->stopper);
}

void pod_monitor_start(PodMonitor *pods)
{
    autofree char *selector = xformat("spec.nodeName=%s", pods->agent->node);
    WatchSpec spec = {{"/api/v1/pods", .field_selector = selector, .page_size = PODS_PER_PAGE},
                      .updated = on_pod,
                      .removed = on_pod_gone,
                      .user = pods};
    pods->watch = watch_new(pods->agent->kube, &spec);
}

const PodHistory *pod_monitor_history(const PodMonitor *pods)
{
    return &pods->history;
}

bool pod_monitor_is_live(const PodMonitor *pods)
{
    return pods->watch && watch_is_live(pods->watch);
}

PodMonitor *pod_monitor_new(Agent *agent)
{
    PodMonitor *pods = NEW(PodMonitor);
    *pods = (PodMonitor){.agent = agent};
    for (Ending ending = ENDING_EXITED_CLEANLY; ending <= ENDING_OOM_KILLED; ending++)
        metric_set(agent->metrics, &ENDED, ENDINGS[ending].name, NULL, 0);
    return pods;
}

void pod_monitor_free(PodMonitor *pods)
{
    if (!pods)
        return;
    watch_free(pods->watch);
    history_free(&pods->history);
    free(pods);
}
