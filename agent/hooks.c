#include "agent/hooks.h"

#include "agent/core/status.h"
#include "common/base/text.h"
#include "common/io/process.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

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
    cJSON *queue; /* of {event, hook, input}; the first may be running */
    Process *process;
    Timer next;
} Lane;

struct Hooks {
    Agent *agent;
    Lane lanes[LANE_COUNT];
};

static int check_owner(const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return error_set(error, -errno, "%s: %s", path, strerror(errno));
    if (status.st_uid != 0)
        return error_set(error, -EPERM, "%s is not owned by root", path);
    if (status.st_mode & (S_IWGRP | S_IWOTH) && !(S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX))
        return error_set(error, -EPERM, "%s can be written by others", path);
    return 0;
}

static int check_with_folders(const char *path, Error *error)
{
    autofree char *part = xstrdup(path);
    int r = 0;
    for (char *slash; r == 0 && (slash = strrchr(part, '/')); *slash = '\0')
        r = check_owner(part, error);
    return r;
}

int hook_check(const char *path, char *resolved, Error *error)
{
    struct stat status;
    if (!realpath(path, resolved) || stat(resolved, &status) < 0)
        return error_set(error, -errno, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
        return error_set(error, -EACCES, "%s is not an executable file", path);
    int r = check_with_folders(path, error);
    return r < 0 ? r : check_with_folders(resolved, error);
}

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

static void run_next(void *user)
{
    Lane *lane = user;
    const AgentSettings *settings = &lane->agent->settings;
    const cJSON *run = lane->queue->child;
    if (lane->process)
        return;
    if (!run) {
        if (lane->leaving)
            shutdown_note_hooks_ended(&lane->agent->core.shutdown);
        agent_wake(lane->agent);
        return;
    }
    autofree char *path =
        xformat("%s/%s/%s", settings->hooks_dir, json_text(run, "event"), json_text(run, "hook"));
    autofree char *event = xformat("LIFEBOAT_EVENT=%s", json_text(run, "event"));
    char resolved[PATH_MAX],
        search_path[] = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    Error error;
    if (hook_check(path, resolved, &error) < 0) {
        error_wrap(&error, 0, "refused");
        finish(lane, "refused", error.text);
        return;
    }
    ProcessSpec spec = {.argv = (char *[]){resolved, NULL},
                        .environment = (char *[]){search_path, event, NULL},
                        .input = json_text(run, "input"),
                        .timeout = settings->hook_timeout,
                        .max_output = MAX_OUTPUT};
    int r = process_start(&spec, on_hook_exit, lane, &lane->process);
    if (r < 0) {
        error_set(&error, r, "could not be started: %s%s", strerror(-r),
                  r == -ENOEXEC ? "; a script needs a #! line" : "");
        finish(lane, "failed", error.text);
    }
}

/* Not hidden files, nor what editors and package managers leave behind. */
static int is_hook(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return name[0] != '.' && !ends_with(name, "~") && !strstr(name, ".dpkg-") && !strstr(name, ".rpm");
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
    autofree char *folder = xformat("%s/%s", hooks->agent->settings.hooks_dir, EVENT_NAMES[event]);
    autofree char *input = input_for(&hooks->agent->core, event, pod);
    autofree struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_hook, alphasort),
        room = MAX_QUEUED - cJSON_GetArraySize(lane->queue);
    if (count < 0 && errno != ENOENT)
        eventlog_add(hooks->agent->log, true, "HookFailed", EVENT_NAMES[event], "%s: %s", folder,
                     strerror(errno));
    if (count > room)
        eventlog_add(hooks->agent->log, true, "HookFailed", EVENT_NAMES[event],
                     "%d hooks were dropped, because %d are waiting", count - room, MAX_QUEUED);
    for (int i = 0; i < count; i++) {
        if (i < room) {
            cJSON *run = json_append_object(lane->queue);
            json_put_text(run, "event", EVENT_NAMES[event]);
            json_put_text(run, "hook", entries[i]->d_name);
            json_put_text(run, "input", input);
        }
        free(entries[i]);
    }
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
                         "%s had not ended when the agent's time to stop ran out", json_text(run, "hook"));
        process_cancel(lane->process);
        timer_stop(&lane->next);
        cJSON_Delete(lane->queue);
    }
    free(hooks);
}
