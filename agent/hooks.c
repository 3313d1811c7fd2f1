#include "agent/hooks.h"

#include "agent/host/hook_files.h"
#include "agent/report/core/status.h"
#include "common/base/text.h"
#include "common/io/process.h"
#include "common/io/worker.h"

#include <limits.h>

enum {
    MAX_QUEUED = 256,
    MAX_OUTPUT = 200
};

static const char *const EVENT_NAMES[HOOK_EVENT_COUNT] = {"kubelet-lost", "kubelet-back", "shutdown",
                                                          "agent-stop", "pod-sigterm"};

/* Events whose order matters share a lane. A slow hook in one lane holds up no other. */
enum {
    LANE_KUBELET,
    LANE_LEAVING,
    LANE_PODS,
    LANE_COUNT
};
static const int LANE_OF[HOOK_EVENT_COUNT] = {LANE_KUBELET, LANE_KUBELET, LANE_LEAVING, LANE_LEAVING,
                                              LANE_PODS};

static const Metric RUNS = {
    "lifeboat_agent_hook_runs_total", "Hooks that ran or were refused.", {"event", "result"}};

typedef struct {
    Agent *agent;
    bool leaving; /* the core waits for this lane */
    cJSON
        *queue; /* of {event, hook, input}, with no hook until its folder is read; the first may be running */
    Worker *worker;
    Process *process;
    Timer next, hung;
} Lane;

struct Hooks {
    Agent *agent;
    Lane lanes[LANE_COUNT];
};

static void finish(Lane *lane, const char *kind, const char *text)
{
    Agent *agent = lane->agent;
    autojson cJSON *run = cJSON_DetachItemFromArray(lane->queue, 0);
    const char *event = json_text(run, "event");
    HookStatus status = {.time = wall_clock(), .ok = streq(kind, "ok")};
    COPY(status.event, event);
    ESCAPE(status.hook, json_text(run, "hook"));
    ESCAPE(status.result, text);
    autofree char *object = xformat("%s/%s", event, status.hook);
    const char *type = status.ok ? "HookSucceeded" : streq(kind, "refused") ? "HookRefused" : "HookFailed";
    eventlog_add(agent->log, !status.ok, type, object, "%s", status.result);
    metric_add(agent->metrics, &RUNS, event, kind, 1);
    agent_note_hook_result(&agent->core, &status);
    agent_wake(agent);
    timer_after(&lane->next, 0);
}

static void on_hook_exit(void *user, const ProcessResult *result)
{
    Lane *lane = user;
    int length = (int)strlen(buf_text(result->output));
    while (length > 0 && result->output->data[length - 1] == '\n')
        length--;
    autofree char *text =
        xformat("%s%s%.*s", result->outcome, length ? ": " : "", length, buf_text(result->output));
    lane->process = NULL;
    finish(lane, result->ok ? "ok" : "failed", text);
}

/* A look at the disk, which may hang, so a worker makes it: at an event's folder, or at one hook. */
typedef struct {
    char *path;
    cJSON *names; /* NULL for a hook */
    char resolved[PATH_MAX];
    int result;
    Error error;
} Look;

static void look_free(void *data)
{
    Look *look = data;
    free(look->path);
    cJSON_Delete(look->names);
    free(look);
}

static void look_at_disk(void *data)
{
    Look *look = data;
    look->result = look->names ? hooks_list(look->path, look->names, &look->error)
                               : hook_check(look->path, look->resolved, &look->error);
}

/* The event's entry in the queue makes way for one for each of its hooks. */
static void queue_hooks(Lane *lane, const Look *look)
{
    autojson cJSON *entry = cJSON_DetachItemFromArray(lane->queue, 0);
    if (look->result < 0)
        eventlog_add(lane->agent->log, true, "HookFailed", json_text(entry, "event"), "%s", look->error.text);
    /* Debian's cJSON 1.7.15 can insert only at the front. */
    for (int i = cJSON_GetArraySize(look->names); i-- > 0;) {
        cJSON *run = json_copy(entry);
        json_put_text(run, "hook", json_text(cJSON_GetArrayItem(look->names, i), ""));
        cJSON_InsertItemInArray(lane->queue, 0, run);
    }
    timer_after(&lane->next, 0);
}

static void start_hook(Lane *lane, Look *look)
{
    const cJSON *run = lane->queue->child;
    autofree char *event = xformat("LIFEBOAT_EVENT=%s", json_text(run, "event"));
    char search_path[] = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    if (look->result < 0) {
        error_wrap(&look->error, 0, "refused");
        finish(lane, "refused", look->error.text);
        return;
    }
    ProcessSpec spec = {.argv = (char *[]){look->resolved, NULL},
                        .environment = (char *[]){search_path, event, NULL},
                        .input = json_text(run, "input"),
                        .timeout = lane->agent->settings.hook_timeout,
                        .max_output = MAX_OUTPUT};
    int r = process_start(&spec, on_hook_exit, lane, &lane->process);
    if (r < 0) {
        error_set(&look->error, r, "could not be started: %s", strerror(-r));
        finish(lane, "failed", look->error.text);
    }
}

static void on_looked(void *user, void *data)
{
    Lane *lane = user;
    Look *look = data;
    lane->worker = NULL;
    timer_stop(&lane->hung);
    if (look->names)
        queue_hooks(lane, look);
    else
        start_hook(lane, look);
}

/* Another look would hang too, so the lane goes on waiting for this one. */
static void on_hung(void *user)
{
    const Lane *lane = user;
    const char *event = json_text(lane->queue->child, "event");
    eventlog_add(lane->agent->log, true, "HookFailed", event,
                 "%s cannot be read in time; its hooks run when the disk answers",
                 lane->agent->settings.hooks_dir);
    metric_add(lane->agent->metrics, &RUNS, event, "failed", 1);
}

static void run_next(void *user)
{
    Lane *lane = user;
    const cJSON *run = lane->queue->child;
    if (lane->process || lane->worker)
        return;
    if (!run) {
        if (lane->leaving)
            shutdown_note_hooks_ended(&lane->agent->core.shutdown);
        agent_wake(lane->agent);
        return;
    }
    const char *hook = json_text(run, "hook");
    Look *look = NEW(Look);
    look->path = xformat("%s/%s%s%s", lane->agent->settings.hooks_dir, json_text(run, "event"),
                         *hook ? "/" : "", hook);
    look->names = *hook ? NULL : cJSON_CreateArray();
    lane->worker = worker_start(&(WorkerSpec){look_at_disk, on_looked, look_free, look, lane});
    if (lane->worker)
        timer_after(&lane->hung, lane->agent->settings.hook_timeout);
    else
        timer_after(&lane->next, SECONDS(1));
}

static char *input_for(const AgentCore *core, HookEvent event, const SignalledPod *pod)
{
    HookInput input = {.time = wall_clock(), .shutting_down = core->shutdown.shutting_down, .pod = *pod};
    COPY(input.event, EVENT_NAMES[event]);
    COPY(input.node, core->node);
    agent_kubelet_status(core, &input.kubelet);
    autojson cJSON *json = codec_encode(HOOK_INPUT_FIELDS, &input);
    autofree char *text = json_print(json);
    return xformat("%s\n", text);
}

void hooks_run(Hooks *hooks, HookEvent event, const SignalledPod *pod)
{
    Lane *lane = &hooks->lanes[LANE_OF[event]];
    if (cJSON_GetArraySize(lane->queue) >= MAX_QUEUED) {
        eventlog_add(hooks->agent->log, true, "HookFailed", EVENT_NAMES[event],
                     "its hooks were dropped, because %d are waiting", MAX_QUEUED);
        return;
    }
    autofree char *input = input_for(&hooks->agent->core, event, pod);
    cJSON *entry = json_append_object(lane->queue);
    json_put_text(entry, "event", EVENT_NAMES[event]);
    json_put_text(entry, "input", input);
    timer_within(&lane->next, 0);
}

Hooks *hooks_new(Agent *agent)
{
    Hooks *hooks = NEW(Hooks);
    hooks->agent = agent;
    for (Lane *lane = hooks->lanes; lane < hooks->lanes + LANE_COUNT; lane++) {
        *lane = (Lane){
            .agent = agent, .leaving = lane - hooks->lanes == LANE_LEAVING, .queue = cJSON_CreateArray()};
        timer_init(&lane->next, run_next, lane);
        timer_init(&lane->hung, on_hung, lane);
    }
    for (HookEvent event = 0; event < HOOK_EVENT_COUNT; event++) {
        metric_set(agent->metrics, &RUNS, EVENT_NAMES[event], "failed", 0);
        metric_set(agent->metrics, &RUNS, EVENT_NAMES[event], "refused", 0);
    }
    return hooks;
}

void hooks_free(Hooks *hooks)
{
    for (int i = 0; hooks && i < LANE_COUNT; i++) {
        Lane *lane = &hooks->lanes[i];
        JSON_EACH (run, lane->queue, "")
            eventlog_add(hooks->agent->log, true, "HookFailed", json_text(run, "event"),
                         "%s had not ended when the agent's time to stop ran out",
                         *json_text(run, "hook") ? json_text(run, "hook") : "the search for its hooks");
        worker_abandon(lane->worker);
        process_cancel(lane->process);
        timer_stop(&lane->next);
        timer_stop(&lane->hung);
        cJSON_Delete(lane->queue);
    }
    free(hooks);
}
