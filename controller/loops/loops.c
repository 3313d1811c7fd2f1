#include "controller/loops/loops.h"

#include "common/base/text.h"
#include "common/io/log.h"
#include "common/kube/watch.h"
#include "controller/cleanup/core/workload.h"

#define MAX_LISTED 100
#define STORE_GAP SECONDS(1)

static const Metric FOUND = {"lifeboat_recreate_loops_total", "Recreate loops found."};
static const Metric PERIOD = {"lifeboat_recreate_loop_period_seconds",
                              "The period of each recreate loop that is going on.",
                              {"workload", "creator"}};

typedef struct {
    Loops *loops;
    WorkloadKind kind;
    Watch *watch;
} Feed;

struct Loops {
    Controller *controller;
    const LoopRule *rule;
    Feed feeds[WORKLOAD_KIND_COUNT];
    LoopTracker tracker;

    cJSON *listed; /* what this replica has reported, by key, least recent first */
    bool unstored;
    KubeCall *call;
    Timer store;
    ThrottledWarning warning;
};

static void put_latest(cJSON *list, const char *key, cJSON *loop)
{
    cJSON_DeleteItemFromObjectCaseSensitive(list, key);
    cJSON_AddItemToObject(list, key, loop);
    if (cJSON_GetArraySize(list) > MAX_LISTED)
        cJSON_DeleteItemFromArray(list, 0);
}

static void on_stored(void *user, KubeReply *reply)
{
    Loops *loops = user;
    loops->call = NULL;
    if (kube_ok(reply))
        warning_over(&loops->warning, "storing the list of loops");
    else
        warn_throttled(&loops->warning, "storing the list of loops", reply->error.text);
    loops->unstored |= !kube_ok(reply);
    timer_after(&loops->store, reply->retry_after + (kube_ok(reply) ? STORE_GAP : 5 * STORE_GAP));
}

/* What earlier leaders found stays in the list. */
static void on_list(void *user, KubeReply *reply)
{
    Loops *loops = user;
    if (!kube_ok(reply)) {
        on_stored(loops, reply);
        return;
    }
    const char *old_text = json_text(reply->body, "data.loops");
    autojson cJSON *old = json_parse(old_text, strlen(old_text));
    autojson cJSON *list = cJSON_IsObject(old) ? TAKE(old) : cJSON_CreateObject();
    JSON_EACH (loop, loops->listed, "")
        put_latest(list, loop->string, json_copy(loop));
    autofree char *text = json_print(list);
    autojson cJSON *patch = cJSON_CreateObject();
    json_put_text(patch, "metadata.resourceVersion", json_text(reply->body, "metadata.resourceVersion"));
    json_put_text(patch, "data.loops", text);
    loops->unstored = false;
    loops->call = kube_send(
        loops->controller->kube,
        &(KubeRequest){.method = "PATCH", .path = LOOPS_PATH, .body = patch, .content_type = MERGE_PATCH},
        on_stored, loops);
}

static void store(void *user)
{
    Loops *loops = user;
    if (loops->unstored && loops->controller->cluster.leading && !loops->controller->cluster.shadowing &&
        !loops->call && !timer_running(&loops->store))
        loops->call = kube_send(loops->controller->kube, &(KubeRequest){.path = LOOPS_PATH}, on_list, loops);
}

static void list_loop(Loops *loops, const char *key, const Subject *subject, const Recreations *entry)
{
    const Streak *streak = &entry->streak;
    cJSON *loop = cJSON_CreateObject();
    json_put_text(loop, "kind", subject->kind);
    json_put_text(loop, "namespace", subject->namespace);
    json_put_text(loop, "name", subject->name);
    json_put_int(loop, "recreations", (int64_t)streak->count);
    json_put_int(loop, "periodMillis", streak_period(streak));
    json_put_text(loop, "creator", entry->creator);
    json_put_text(loop, "firstSeen", timestamp_text(wall_time_of(streak->first_at)).text);
    json_put_text(loop, "lastSeen", timestamp_text(wall_time_of(streak->last_at)).text);
    json_put_text(loop, "endsAt", timestamp_text(wall_time_of(streak->last_at + loops->rule->window)).text);
    put_latest(loops->listed, key, loop);
    loops->unstored = true;
    store(loops);
}

/* Events expire, so one is raised again in each window for as long as the loop goes on. */
static void announce(Loops *loops, const Subject *subject, Recreations *entry, Millis now)
{
    if (now - entry->announced_at < loops->rule->window)
        return;
    metric_add(loops->controller->metrics, &FOUND, NULL, NULL, entry->announced_at == LONG_AGO);
    entry->announced_at = now;
    recorder_event(
        loops->controller->recorder, subject, true, "RecreateLoop",
        "deleted and recreated %llu times, about every %s, last by %s; `lifeboat loops --audit-log FILE` "
        "names who deletes it",
        (unsigned long long)entry->streak.count, duration_text(streak_period(&entry->streak)).text,
        entry->creator);
}

static char *key_of(const Feed *feed, const char *namespace, const char *name)
{
    return xformat("%s/%s/%s", WORKLOAD_KINDS[feed->kind], namespace, name);
}

static void on_workload(void *user, const cJSON *object)
{
    Feed *feed = user;
    Loops *loops = feed->loops;
    Subject subject = {.api_version = "apps/v1",
                       .kind = WORKLOAD_KINDS[feed->kind],
                       .namespace = json_text(object, "metadata.namespace"),
                       .name = json_text(object, "metadata.name"),
                       .uid = json_text(object, "metadata.uid")};
    autofree char *key = key_of(feed, subject.namespace, subject.name);
    Millis now = monotonic_clock();
    Recreations *entry = tracker_note_seen(&loops->tracker, loops->rule, key, now);
    if (!entry)
        return;
    ESCAPE(entry->creator, creator_of(object));
    if (entry->streak.looping && loops->controller->cluster.leading) {
        announce(loops, &subject, entry, now);
        list_loop(loops, key, &subject, entry);
    }
}

static void on_workload_gone(void *user, const ObjectId *id)
{
    Feed *feed = user;
    autofree char *key = key_of(feed, id->namespace, id->name);
    tracker_note_deleted(&feed->loops->tracker, key, monotonic_clock());
}

void loops_collect(Loops *loops)
{
    Metrics *metrics = loops->controller->metrics;
    Millis now = monotonic_clock();
    metric_add(metrics, &FOUND, NULL, NULL, 0);
    metric_clear(metrics, &PERIOD);
    MAP_EACH (const Recreations, entry, &loops->tracker.streaks)
        if (loops->controller->cluster.leading && entry->streak.looping &&
            !streak_is_over(&entry->streak, loops->rule, now))
            metric_set(metrics, &PERIOD, entry_cursor.key, entry->creator,
                       (double)streak_period(&entry->streak) / 1000);
}

Loops *loops_new(Controller *controller)
{
    Loops *loops = NEW(Loops);
    *loops = (Loops){
        .controller = controller, .rule = &controller->settings.loop_rule, .listed = cJSON_CreateObject()};
    timer_init(&loops->store, store, loops);
    for (WorkloadKind kind = 0; controller->settings.detect_loops && kind < WORKLOAD_KIND_COUNT; kind++) {
        autofree char *path = xformat("/apis/apps/v1/%s", WORKLOAD_RESOURCES[kind]);
        Feed *feed = &loops->feeds[kind];
        *feed = (Feed){loops, kind};
        feed->watch = watch_new(controller->kube, &(WatchSpec){.query = {path, .metadata_only = true},
                                                               .updated = on_workload,
                                                               .removed = on_workload_gone,
                                                               .user = feed});
    }
    return loops;
}

void loops_free(Loops *loops)
{
    if (!loops)
        return;
    for (WorkloadKind kind = 0; kind < WORKLOAD_KIND_COUNT; kind++)
        watch_free(loops->feeds[kind].watch);
    kube_cancel(loops->call);
    timer_stop(&loops->store);
    tracker_free(&loops->tracker);
    cJSON_Delete(loops->listed);
    free(loops);
}
