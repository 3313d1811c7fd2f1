#include "agent/volumes/core/teardown.h"

#include "common/base/backoff.h"
#include "common/base/text.h"

#define STEP_EVERY 500
/* After a longer gap between two steps the agent has stood still, and a kubelet may have come and gone. */
#define STALLED_AFTER SECONDS(3)
#define CHECK_EVERY SECONDS(5)
#define CHECK_HOLDS_FOR SECONDS(2) /* as leave to kill or to stop */
#define FAILED_AFTER SECONDS(10)
#define REPEAT_EVENT_AFTER MINUTES(10)

static const char *const TASK_NAMES[] = {[TASK_INSPECT] = "the search for its mounts",
                                         [TASK_FIND_DRIVER] = "the search for its CSI driver",
                                         [TASK_UNBIND] = "the removal of the kubelet's own mounts",
                                         [TASK_UNPUBLISH] = "the driver's NodeUnpublishVolume",
                                         [TASK_CONFIRM] = "the search for mounts that are left",
                                         [TASK_UNSTAGE] = "the driver's NodeUnstageVolume",
                                         [TASK_PROVE] = "the proof",
                                         [TASK_NONE] = "the proof"};

static void teardown_free(void *value)
{
    teardown_order_free(&((Teardown *)value)->order);
    free(value);
}

void teardowns_free(Teardowns *teardowns)
{
    map_clear(&teardowns->by_uid, teardown_free);
}

static void next_round(Teardown *teardown, Millis at)
{
    teardown->releasing = teardown->released = false;
    teardown->task = TASK_INSPECT;
    teardown->volume = teardown->serial = 0;
    teardown->task_at = at;
}

static void start_over(Teardown *teardown, Millis now)
{
    next_round(teardown, now);
    teardown->checked_at = LONG_AGO;
}

static void next_task(Teardown *teardown)
{
    if (is_driver_task(teardown->task) && ++teardown->volume < teardown->order.volume_count)
        return;
    teardown->volume = 0;
    do
        teardown->task++;
    while (is_driver_task(teardown->task) && !teardown->order.volume_count);
}

bool teardowns_await(const Teardowns *teardowns, const char *uid, uint64_t serial)
{
    const Teardown *teardown = map_get(&teardowns->by_uid, uid);
    return teardown && serial && teardown->serial == serial;
}

void teardowns_note_task(Teardowns *teardowns, const char *uid, uint64_t serial, const char *problem,
                         Millis now)
{
    Teardown *teardown = map_get(&teardowns->by_uid, uid);
    if (!teardowns_await(teardowns, uid, serial))
        return;
    /* A check reads every process of the node, so one that is slow is made less often. */
    Millis rest = teardown->order.release ? 0 : MIN(20 * (now - teardown->round_at), MINUTES(1));
    if (problem) {
        ESCAPE(teardown->problem.text, problem);
        teardown->failures++;
        start_over(teardown, now + MAX(backoff(teardown->failures, 500, CHECK_EVERY), rest));
        return;
    }
    teardown->serial = 0;
    teardown->task_at = now;
    next_task(teardown);
    if (teardown->task < TASK_UNBIND || teardown->releasing)
        return;
    teardown->checked_at = now;
    teardown->problem = (Error){""};
    teardown->failures = 0;
    next_round(teardown, now + (teardown->order.release ? CHECK_HOLDS_FOR / 2 : MAX(CHECK_EVERY, rest)));
}

/* Names become paths. */
static bool is_valid(const TeardownOrder *order, const char *boot_id)
{
    bool valid = stop_order_is_valid(&order->stop) && streq(order->boot_id, boot_id) &&
                 order->volume_count <= MAX_POD_VOLUMES;
    for (size_t i = 0; valid && i < order->volume_count; i++) {
        const Volume *volume = &order->volumes[i];
        valid = is_object_name(volume->name) && *volume->handle && *volume->driver &&
                *volume->driver != '.' && !strchr(volume->driver, '/');
    }
    return valid;
}

static void add_teardown(Teardowns *teardowns, const TeardownOrder *order, Millis now)
{
    Teardown *teardown = NEW(Teardown);
    *teardown = (Teardown){.order = teardown_order_copy(order),
                           .status = {.ref = order->stop.ref, .id = order->id},
                           .killing_since = NEVER,
                           .releasing_since = NEVER};
    start_over(teardown, now);
    map_put(&teardowns->by_uid, order->stop.ref.uid, teardown);
}

/* Returns true if one has gone. */
static bool follow_orders(Teardowns *teardowns, const TeardownContext *context, Millis now)
{
    const ReportSpec *spec = context->stops->spec;
    bool dropped = false;
    MAP_EACH (Teardown, teardown, &teardowns->by_uid) {
        const TeardownOrder *order = spec ? report_spec_teardown(spec, teardown_cursor.key) : NULL;
        if (!order || order->id != teardown->order.id ||
            !teardown_order_has_volumes(&teardown->order, order->volumes, order->volume_count)) {
            teardown_free(map_remove(&teardowns->by_uid, teardown_cursor.key));
            dropped = true;
        } else if (order->release != teardown->order.release) {
            teardown->order.release = order->release;
            next_round(teardown, now);
        }
    }
    for (size_t i = 0; spec && i < MIN(spec->teardown_count, MAX_TEARDOWNS); i++)
        if (is_valid(&spec->teardowns[i], context->boot_id) &&
            !map_get(&teardowns->by_uid, spec->teardowns[i].stop.ref.uid))
            add_teardown(teardowns, &spec->teardowns[i], now);
    return dropped;
}

/* What the agent knows of one pod just now. */
typedef struct {
    Stop *stop; /* NULL unless the release is ordered, and the API shows the pod deleted */
    bool stopping, stopped;
    bool checked; /* a moment ago */
} Progress;

static Progress progress_of(const Teardown *teardown, Stops *stops, const StopContext *context, Millis now)
{
    Stop *stop = teardown->order.release ? map_get(&stops->by_uid, teardown->order.stop.ref.uid) : NULL;
    if (!stop || !stop_pod_is_deleted(stop, context))
        stop = NULL;
    return (Progress){.stop = stop,
                      .stopping = stop && stop->progress.began_at != NEVER,
                      .stopped = stop && stop->progress.stopped && !stop->progress.only_marked,
                      .checked = now - teardown->checked_at <= CHECK_HOLDS_FOR};
}

static void start_task(Teardowns *teardowns, Teardown *teardown, bool may_release, Millis now,
                       AgentCommands *out)
{
    if (teardown->task == TASK_INSPECT) {
        teardown->round_at = now;
        teardown->releasing = may_release;
    }
    teardown->released = teardown->task == TASK_NONE;
    if (teardown->released)
        return;
    AgentCommand *command = commands_add(out, DO_VOLUME_TASK, &teardown->order.stop.ref);
    command->task = teardown->task;
    command->volume = teardown->volume;
    command->serial = teardown->serial = ++teardowns->last_serial;
    teardown->task_at = now;
}

/* Returns false if it must wait for a search for the kubelet. */
static bool advance(Teardowns *teardowns, Teardown *teardown, const Progress *progress,
                    const TeardownContext *context, Millis now, AgentCommands *out)
{
    bool may_release = progress->stopped && !context->kubelet_runs;
    bool must_kill = progress->stop && context->kubelet_runs && (progress->checked || progress->stopping);
    if (may_release != (teardown->releasing_since != NEVER)) {
        teardown->releasing_since = may_release ? now : NEVER;
        next_round(teardown, now);
    }
    if (must_kill && context->stops->kubelet.state == KUBELET_UNRESPONSIVE &&
        teardown->killing_since == NEVER) {
        teardown->killing_since = now;
        commands_add(out, DO_KILL_KUBELET, &teardown->order.stop.ref);
    }
    if (progress->stop)
        stop_clear(progress->stop, progress->checked && !context->kubelet_runs, now);
    if (teardown->serial || teardown->released || now < teardown->task_at ||
        (progress->stopping && !may_release))
        return true;
    if (may_release && !context->stops->kubelet_is_current)
        return false;
    start_task(teardowns, teardown, may_release, now, out);
    return true;
}

static TeardownState describe_release(const Teardown *teardown, Millis now, const char **message)
{
    *message = teardown->released ? "no process, mount or superblock of it is left" : "releasing its volumes";
    if (teardown->released || now - teardown->releasing_since < FAILED_AFTER)
        return teardown->released ? TEARDOWN_RELEASED : TEARDOWN_RELEASING;
    *message = teardown->problem.text;
    return TEARDOWN_FAILED;
}

static TeardownState describe_stop(const Teardown *teardown, const Stop *stop, Millis now,
                                   const char **message)
{
    bool kill_failed = now - teardown->killing_since >= FAILED_AFTER;
    bool stop_failed = stop->announced.state == STOP_NOT_FOUND || stop->announced.state == STOP_NOT_EMPTY;
    *message = kill_failed ? "the hung kubelet outlives SIGKILL"
               : teardown->killing_since != NEVER
                   ? "killing the hung kubelet, which could restart the pod if it thawed"
               : stop_failed ? stop->announced.reason
                             : "stopping its containers";
    return kill_failed || stop_failed ? TEARDOWN_FAILED : TEARDOWN_STOPPING;
}

/* `message` is "" if a task that runs is the problem. */
static TeardownState describe(const Teardown *teardown, const Progress *progress, Millis now,
                              const char **message)
{
    bool hangs = teardown->serial && now - teardown->task_at >= FAILED_AFTER;
    if (teardown->releasing_since != NEVER) {
        TeardownState state = describe_release(teardown, now, message);
        *message = hangs ? "" : *message;
        return state;
    }
    if (!progress->stopping && (hangs || *teardown->problem.text)) {
        *message = hangs ? "" : teardown->problem.text;
        return TEARDOWN_BLOCKED;
    }
    if (progress->stop)
        return describe_stop(teardown, progress->stop, now, message);
    *message = teardown->checked_at > LONG_AGO ? "its volumes could be released" : "looking at its volumes";
    return teardown->checked_at > LONG_AGO ? TEARDOWN_RELEASABLE : TEARDOWN_CHECKING;
}

/* Returns true if it is news. */
static bool announce(Teardown *teardown, TeardownState state, const char *message, Millis now,
                     AgentCommands *out)
{
    static const char *const reasons[TEARDOWN_STATE_COUNT] = {
        [TEARDOWN_FAILED] = "VolumeReleaseFailed", [TEARDOWN_RELEASED] = "VolumesReleased"};
    TeardownStatus status = {.ref = teardown->status.ref, .id = teardown->status.id, .state = state};
    bool bad = state == TEARDOWN_FAILED || state == TEARDOWN_BLOCKED;
    FORMAT(status.message, "%s%s", *message ? message : TASK_NAMES[teardown->task],
           *message ? "" : " has not ended");
    if (state == teardown->status.state && streq(status.message, teardown->status.message))
        return false;
    teardown->status = status;
    commands_tell(out, DO_LOG, &status.ref, bad, "Teardown", "%s: %s", TEARDOWN_STATE_NAMES[state],
                  status.message);
    /* On a busy node every step can be slow first. That must not use up the Events for the real error. */
    Pace *pace = *message ? &teardown->events[state] : &teardown->slow_step_events;
    if (reasons[state] && pace_allows(pace, REPEAT_EVENT_AFTER, bad ? 3 : 1, now)) {
        pace_count(pace, REPEAT_EVENT_AFTER, now);
        commands_tell(out, DO_RAISE_EVENT, &status.ref, bad, reasons[state],
                      "Ordered to release this pod's volumes in place of the kubelet: %s", status.message);
    }
    return true;
}

static bool stand_down(Teardown *teardown, Stops *stops, const TeardownContext *context, Millis now,
                       AgentCommands *out)
{
    Stop *stop = map_get(&stops->by_uid, teardown->order.stop.ref.uid);
    if (stop)
        stop_clear(stop, false, now);
    start_over(teardown, now);
    teardown->killing_since = teardown->releasing_since = NEVER;
    return *context->inability ? announce(teardown, TEARDOWN_BLOCKED, context->inability, now, out)
                               : announce(teardown, TEARDOWN_STOOD_DOWN,
                                          "the agent does not see the kubelet as lost", now, out);
}

Millis teardowns_step(Teardowns *teardowns, Stops *stops, const TeardownContext *context, Millis now,
                      AgentCommands *out, bool *report_changed)
{
    const KubeletView *kubelet = &context->stops->kubelet;
    bool may_act = !*context->inability && kubelet->may_stop_pods &&
                   (!context->kubelet_runs || kubelet->state == KUBELET_UNRESPONSIVE);
    bool kubelet_may_have_run =
        context->kubelet_exits != teardowns->kubelet_exits || now - teardowns->stepped_at > STALLED_AFTER;
    bool needs_search = false;
    Millis due_at = NEVER;
    teardowns->kubelet_exits = context->kubelet_exits;
    teardowns->stepped_at = now;
    if (context->stops->changed)
        *report_changed |= follow_orders(teardowns, context, now);
    MAP_EACH (Teardown, teardown, &teardowns->by_uid) {
        const char *message;
        due_at = MIN(due_at, now + STEP_EVERY);
        if (!may_act) {
            *report_changed |= stand_down(teardown, stops, context, now, out);
            continue;
        }
        if (kubelet_may_have_run) {
            start_over(teardown, now);
            teardown->killing_since = teardown->releasing_since = NEVER;
        }
        Progress progress = progress_of(teardown, stops, context->stops, now);
        needs_search |= !advance(teardowns, teardown, &progress, context, now, out);
        TeardownState state = describe(teardown, &progress, now, &message);
        *report_changed |= announce(teardown, state, message, now, out);
        due_at = MIN(due_at, progress.stop ? progress.stop->due_at : NEVER);
    }
    if (needs_search)
        commands_add(out, DO_FIND_KUBELET, NULL);
    return due_at;
}

TeardownStatus *teardowns_status(const Teardowns *teardowns, size_t *count)
{
    TeardownStatus *list = NULL;
    *count = 0;
    MAP_EACH (const Teardown, teardown, &teardowns->by_uid)
        *APPEND(list, *count) = teardown->status;
    return list;
}
