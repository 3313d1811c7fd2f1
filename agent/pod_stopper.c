#include "agent/pod_stopper.h"

#include "agent/core/pod_stop.h"
#include "agent/eventlog.h"
#include "agent/host/containers.h"
#include "agent/kubelet_monitor.h"
#include "agent/pod_monitor.h"
#include "agent/reporter.h"
#include "agent/saved_state.h"
#include "common/base/text.h"

#define STEP_EAGERLY 100
#define STEP_PATIENTLY SECONDS(1)
/* Between an order and its deletion a refusal is normal. One that lasts this long is worth an Event. */
#define REFUSAL_LASTS SECONDS(3)
enum {
    MAX_ORDERS = 256
};

static const Metric STOPS = {
    "lifeboat_agent_pod_stops_total", "Stop orders, by each state that they reached.", {"state"}};

typedef struct {
    PodStopper *stopper;
    cJSON *order;
    StopProgress progress;
    cJSON *signalled; /* ids of containers */
    bool deleted;     /* a fresh read said so */
    KubeCall *call;
    Millis ask_at, received_at;
    StopDecision last; /* that was announced */
} Stop;

struct PodStopper {
    Agent *agent;
    Map stops;    /* by the pod's UID */
    cJSON *saved; /* what the state file has, by the pod's UID */
    Timer timer;
};

static void stop_free(void *value)
{
    Stop *stop = value;
    kube_cancel(stop->call);
    cJSON_Delete(stop->order);
    cJSON_Delete(stop->signalled);
    free(stop);
}

static void save(PodStopper *stopper)
{
    autojson cJSON *state = cJSON_CreateObject();
    cJSON *all = json_put_object(state, "pods");
    MAP_EACH (const Stop, stop, &stopper->stops) {
        if (stop->progress.began_at == NEVER)
            continue;
        cJSON *entry = cJSON_AddObjectToObject(all, stop_cursor.key);
        json_put_int(entry, "beganAt", stop->progress.began_at);
        json_put_flag(entry, "stopped", stop->progress.stopped);
        json_put(entry, "signalled", json_copy(stop->signalled));
    }
    if (cJSON_Compare(all, stopper->saved, true) || (!all->child && !json_first(stopper->saved, "")))
        return;
    cJSON_Delete(stopper->saved);
    stopper->saved = json_copy(all);
    saved_state_save(stopper->agent, "stops", state);
}

static void add_stop(PodStopper *stopper, const cJSON *order)
{
    const cJSON *saved = json_member(stopper->saved, json_text(order, "uid"));
    Stop *stop = NEW(Stop);
    *stop = (Stop){stopper, json_copy(order), STOP_NOT_BEGUN, .ask_at = LONG_AGO,
                   .received_at = monotonic_clock()};
    stop->signalled = cJSON_IsArray(json_at(saved, "signalled")) ? json_copy(json_at(saved, "signalled"))
                                                                 : cJSON_CreateArray();
    stop->progress.began_at = json_int(saved, "beganAt", NEVER);
    stop->progress.stopped = json_flag(saved, "stopped");
    map_put(&stopper->stops, json_text(order, "uid"), stop);
}

static void follow_orders(PodStopper *stopper, const cJSON *orders)
{
    MAP_EACH (const Stop, stop, &stopper->stops)
        if (!json_find(orders, "uid", stop_cursor.key)) {
            stop_free(map_remove(&stopper->stops, stop_cursor.key));
            reporter_note_change(stopper->agent->reporter);
        }
    JSON_EACH (order, orders, "") {
        const char *uid = json_text(order, "uid"), *namespace = json_text(order, "namespace");
        bool valid = is_object_name(uid) && strlen(uid) < UID_SIZE && is_object_name(namespace) &&
                     strlen(namespace) < LABEL_SIZE && is_object_name(json_text(order, "name"));
        if (valid && !map_get(&stopper->stops, uid) && map_count(&stopper->stops) < MAX_ORDERS)
            add_stop(stopper, order);
    }
}

static void on_pod_listed(void *user, KubeReply *reply)
{
    Stop *stop = user;
    const cJSON *pod =
        json_find(json_at(reply->body, "items"), "metadata.uid", json_text(stop->order, "uid"));
    stop->call = NULL;
    stop->ask_at = monotonic_clock() + MAX(reply->retry_after, STEP_PATIENTLY);
    stop->deleted = kube_ok(reply) && streq(json_text(reply->body, "kind"), "PodList") &&
                    (!pod || json_at(pod, "metadata.deletionTimestamp"));
    pod_stopper_wake(stop->stopper);
}

/* A list, because a kubelet's identity gets 403 for a GET of a pod that is gone. */
static void ask_api(Stop *stop, Millis now)
{
    Agent *agent = stop->stopper->agent;
    if (stop->call || now < stop->ask_at)
        return;
    autofree char *path =
        xformat("/api/v1/namespaces/%s/pods?fieldSelector=spec.nodeName%%3D%s,metadata.name%%3D%s",
                json_text(stop->order, "namespace"), agent->node, json_text(stop->order, "name"));
    stop->call = kube_send(agent->kube, &(KubeRequest){.path = path}, on_pod_listed, stop);
}

/* The fresh read goes by name and the watch by UID, and the pod must be deleted by both. */
static ApiPod api_says(const Stop *stop, const char *uid)
{
    const PodMonitor *pods = stop->stopper->agent->pods;
    const PodRecord *pod = map_get(&pod_monitor_history(pods)->pods, uid);
    if (pod && pod->in_api && (pod->terminating_since == NEVER || !streq(pod->uid, uid) /* static */))
        return API_POD_LIVE;
    return stop->deleted && (pod_monitor_is_live(pods) || (pod && pod->terminating_since != NEVER))
               ? API_POD_DELETED
               : API_POD_UNKNOWN;
}

static void signal_container(Stop *stop, const char *uid, const PodContainers *running,
                             const RunningContainer *entry)
{
    int pid = census_main_process(&running->census, entry->id);
    if (json_find(stop->signalled, "", entry->id) || !pid || cgroup_signal(uid, pid, entry->stop_signal) < 0)
        return;
    cJSON_AddItemToArray(stop->signalled, cJSON_CreateString(entry->id));
    pod_monitor_note_own_signal(stop->stopper->agent->pods, uid, entry->id, entry->stop_signal);
}

static void carry_out(Stop *stop, const char *uid, const PodContainers *running, StopCommand command,
                      Millis now)
{
    const RunningContainer *last_sidecar = NULL;
    for (size_t i = 0; i < running->count; i++) {
        const RunningContainer *entry = &running->entries[i];
        if (entry->sidecar && (!last_sidecar || entry->rank > last_sidecar->rank))
            last_sidecar = entry;
        if (!entry->sidecar && command == STOP_SIGNAL_MAINS)
            signal_container(stop, uid, running, entry);
    }
    if (command == STOP_SIGNAL_SIDECAR && last_sidecar)
        signal_container(stop, uid, running, last_sidecar);
    else if (command == STOP_KILL)
        (void)cgroup_kill(running->folder, uid,
                          &running->census); /* the next census tells whether it worked */
    else if (command == STOP_ASK_API)
        ask_api(stop, now);
}

static void announce(Stop *stop, StopDecision decision, Millis now)
{
    static const char *const reasons[] = {"StopRefused", "StopStoodDown", "StopCgroupNotFound",
                                          "Stopping",    "StopNotEmpty",  "Stopped"};
    Agent *agent = stop->stopper->agent;
    bool passing = decision.state == STOP_REFUSED && now - stop->received_at < REFUSAL_LASTS;
    bool bad = decision.state == STOP_NOT_FOUND || decision.state == STOP_NOT_EMPTY;
    if (passing || decision.reason == stop->last.reason)
        return;
    const char *namespace = json_text(stop->order, "namespace"), *name = json_text(stop->order, "name");
    autofree char *label = xformat("%s/%s", namespace, name),
                  *key = xformat("%s %s", json_text(stop->order, "uid"), reasons[decision.state]);
    eventlog_add(agent->log, bad, reasons[decision.state], label, "%s", decision.reason);
    if (recorder_allows(agent->recorder, key, MINUTES(10))) {
        metric_add(agent->metrics, &STOPS, STOP_STATE_NAMES[decision.state], NULL, 1);
        recorder_event(agent->recorder,
                       &(Subject){"v1", "Pod", namespace, name, json_text(stop->order, "uid")}, bad,
                       reasons[decision.state], "Ordered to stop this pod in place of the kubelet of %s: %s",
                       agent->node, decision.reason);
    }
    stop->last = decision;
    reporter_note_change(agent->reporter);
}

/* Returns how long until it needs another step. */
static Millis step_one(Stop *stop, const char *uid, Millis now)
{
    Agent *agent = stop->stopper->agent;
    AUTO(pod_containers_free) PodContainers running = {0};
    if (!stop->progress.stopped)
        pod_containers_read(agent->settings.cgroup_root, uid, json_at(stop->order, "containers"), &running);
    StopFacts facts = {*kubelet_monitor_view(agent->kubelet_monitor), api_says(stop, uid),
                       SECONDS(json_int(stop->order, "gracePeriodSeconds", 30)),
                       .cgroup_found = running.folder, .processes = running.census.count};
    for (size_t i = 0; i < running.count; i++)
        ++*(running.entries[i].sidecar ? &facts.sidecars : &facts.mains);
    StopDecision decision =
        agent->settings.stop_pods
            ? stop_decide(&stop->progress, &facts, now)
            : (StopDecision){STOP_REFUSED, STOP_WAIT, "stopPods is switched off in the agent's config"};
    if (stop->progress.began_at == NEVER)
        while (stop->signalled->child)
            cJSON_DeleteItemFromArray(stop->signalled, 0);
    announce(stop, decision, now);
    carry_out(stop, uid, &running, decision.command, now);
    return decision.state == STOP_STOPPED    ? NEVER
           : decision.state == STOP_STOPPING ? STEP_EAGERLY
                                             : STEP_PATIENTLY;
}

static void step(void *user)
{
    PodStopper *stopper = user;
    Agent *agent = stopper->agent;
    const cJSON *spec = reporter_spec(agent->reporter);
    Millis delay = NEVER;
    follow_orders(stopper, json_at(spec, "stopOrders"));
    bool unfinished = false;
    MAP_EACH (const Stop, stop, &stopper->stops)
        unfinished |= !stop->progress.stopped;
    if (unfinished && kubelet_monitor_view(agent->kubelet_monitor)->may_stop_pods)
        kubelet_monitor_look(agent->kubelet_monitor); /* a kubelet may have started since the last look */
    MAP_EACH (Stop, stop, &stopper->stops) {
        Millis wanted = step_one(stop, stop_cursor.key, monotonic_clock());
        delay = MIN(delay, wanted);
    }
    if (spec)
        save(stopper);
    if (delay != NEVER)
        timer_within(&stopper->timer, delay);
}

void pod_stopper_wake(PodStopper *stopper)
{
    timer_within(&stopper->timer, 0);
}

cJSON *pod_stopper_describe(const PodStopper *stopper)
{
    cJSON *list = cJSON_CreateArray();
    MAP_EACH (const Stop, stop, &stopper->stops) {
        if (!stop->last.reason)
            continue;
        cJSON *entry = json_append_object(list);
        json_put_text(entry, "namespace", json_text(stop->order, "namespace"));
        json_put_text(entry, "name", json_text(stop->order, "name"));
        json_put_text(entry, "uid", stop_cursor.key);
        json_put_text(entry, "state", STOP_STATE_NAMES[stop->last.state]);
        json_put_text(entry, "message", stop->last.reason);
    }
    return list;
}

PodStopper *pod_stopper_new(Agent *agent)
{
    PodStopper *stopper = NEW(PodStopper);
    autojson cJSON *state = saved_state_load(agent, "stops");
    *stopper = (PodStopper){.agent = agent, .saved = json_copy(json_at(state, "pods"))};
    timer_init(&stopper->timer, step, stopper);
    for (StopState each = 0; each < STOP_STATE_COUNT; each++)
        metric_set(agent->metrics, &STOPS, STOP_STATE_NAMES[each], NULL, 0);
    return stopper;
}

void pod_stopper_free(PodStopper *stopper)
{
    if (!stopper)
        return;
    timer_stop(&stopper->timer);
    map_clear(&stopper->stops, stop_free);
    cJSON_Delete(stopper->saved);
    free(stopper);
}
