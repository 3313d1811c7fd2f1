#include "agent/kubelet_monitor.h"

#include "agent/core/kubelet_exit.h"
#include "agent/eventlog.h"
#include "agent/hooks.h"
#include "agent/host/healthz.h"
#include "agent/host/proc.h"
#include "agent/host/systemd.h"
#include "agent/pod_stopper.h"
#include "agent/reporter.h"
#include "agent/saved_state.h"
#include "common/base/text.h"

#include <signal.h>

/* How often to look: while a kubelet is starting, while its node matters or it is ailing, and otherwise. */
#define LOOK_EAGERLY 250
#define LOOK_OFTEN SECONDS(1)
#define LOOK_SELDOM SECONDS(5)

static const Metric EXITS = {"lifeboat_agent_kubelet_exits_total", "Exits of the kubelet."};

struct KubeletMonitor {
    Agent *agent;
    Kubelet kubelet;
    KubeletView view;
    KubeletSaved saved;
    bool loss_announced;
    int64_t since; /* of the state, by the wall clock */
    int pidfd;
    int64_t started; /* tells the process from a later one with its pid */
    Io exit_watch;
    Healthz *healthz;
    Timer look;
    Millis looked_at;
    SignalRecord last_signal;
    KubeletExit last_exit;
};

static void save(KubeletMonitor *kubelet_monitor)
{
    const KubeletSaved *memory = &kubelet_monitor->kubelet.saved;
    autojson cJSON *state = cJSON_CreateObject();
    kubelet_monitor->saved = *memory;
    json_put_text(state, "unit", kubelet_monitor->agent->settings.unit);
    json_put_text(state, "healthz", kubelet_monitor->agent->settings.healthz);
    json_put_text(state, "process", kubelet_monitor->agent->settings.process);
    json_put_flag(state, "seen", memory->seen);
    json_put_flag(state, "unitIsRight", memory->unit_is_right);
    json_put_flag(state, "healthzWorks", memory->healthz_works);
    json_put_int(state, "answeredPid", memory->answered_pid);
    json_put_flag(state, "lossAnnounced", kubelet_monitor->loss_announced);
    saved_state_save(kubelet_monitor->agent, "kubelet", state);
}

static void restore(KubeletMonitor *kubelet_monitor)
{
    const AgentSettings *settings = &kubelet_monitor->agent->settings;
    autojson cJSON *state = saved_state_load(kubelet_monitor->agent, "kubelet");
    kubelet_monitor->loss_announced = json_flag(state, "lossAnnounced");
    if (streq(json_text(state, "unit"), settings->unit) &&
        streq(json_text(state, "healthz"), settings->healthz) &&
        streq(json_text(state, "process"), settings->process))
        kubelet_monitor->kubelet.saved =
            (KubeletSaved){json_flag(state, "seen"), json_flag(state, "unitIsRight"),
                           json_flag(state, "healthzWorks"), (int)json_int(state, "answeredPid", 0)};
}

static void announce(KubeletMonitor *kubelet_monitor)
{
    Agent *agent = kubelet_monitor->agent;
    const KubeletView *view = &kubelet_monitor->view;
    const KubeletSaved *memory = &kubelet_monitor->kubelet.saved, *saved = &kubelet_monitor->saved;
    bool turns = kubelet_monitor->loss_announced ? view->state == KUBELET_HEALTHY
                                                 : view->lost && !agent->shutting_down;
    if (turns) {
        kubelet_monitor->loss_announced = view->lost;
        eventlog_add(agent->log, view->lost, view->lost ? "KubeletLost" : "KubeletBack", NULL, "%s",
                     view->evidence);
        hooks_fire(agent->hooks, view->lost ? HOOK_KUBELET_LOST : HOOK_KUBELET_BACK, NULL);
    }
    if (turns || memory->seen != saved->seen || memory->unit_is_right != saved->unit_is_right ||
        memory->answered_pid != saved->answered_pid)
        save(kubelet_monitor);
}

static Millis look_interval(const KubeletMonitor *kubelet_monitor)
{
    const Kubelet *kubelet = &kubelet_monitor->kubelet;
    if (kubelet->pid && kubelet->pid != kubelet->saved.answered_pid &&
        kubelet_monitor->looked_at - kubelet->found_at < SECONDS(10))
        return LOOK_EAGERLY;
    bool calm = kubelet_monitor->view.state == KUBELET_UNKNOWN ? kubelet->pid || kubelet->unit == UNIT_UNKNOWN
                                                               : kubelet->probe == PROBE_OK;
    return calm && (kubelet_monitor->pidfd >= 0 || !kubelet->pid) &&
                   !reporter_is_fast(kubelet_monitor->agent->reporter)
               ? LOOK_SELDOM
               : LOOK_OFTEN;
}

static void update_view(KubeletMonitor *kubelet_monitor)
{
    Agent *agent = kubelet_monitor->agent;
    KubeletView before = kubelet_monitor->view, *view = &kubelet_monitor->view;
    *view = kubelet_verdict(&kubelet_monitor->kubelet, &agent->settings.rules, monotonic_clock());
    timer_at(&kubelet_monitor->look,
             MIN(view->recheck_at, kubelet_monitor->looked_at + look_interval(kubelet_monitor)));
    if (view->state != before.state) {
        kubelet_monitor->since = wall_clock();
        eventlog_add(agent->log, view->state != KUBELET_HEALTHY, "KubeletState", NULL, "%s: %s",
                     KUBELET_STATE_NAMES[view->state], view->evidence);
    }
    if (view->state != before.state || view->lost != before.lost || view->evidence != before.evidence)
        reporter_note_change(agent->reporter);
    if (view->may_stop_pods != before.may_stop_pods || view->state != before.state)
        pod_stopper_wake(agent->stopper);
    announce(kubelet_monitor);
}

static void on_exit_known(void *user, int wait_status)
{
    KubeletMonitor *kubelet_monitor = user;
    kubelet_monitor->last_exit.known = true;
    kubelet_monitor->last_exit.wait_status = wait_status;
    reporter_note_change(kubelet_monitor->agent->reporter);
}

static void note_exit(KubeletMonitor *kubelet_monitor, const struct trace_event *event)
{
    Agent *agent = kubelet_monitor->agent;
    Millis now = monotonic_clock();
    kubelet_monitor->last_exit = kubelet_exit_of(event, &kubelet_monitor->last_signal, now, wall_clock());
    if (!event)
        systemd_ask_exit(agent->systemd, kubelet_monitor->kubelet.pid, on_exit_known);
    io_stop(&kubelet_monitor->exit_watch);
    close_pointer(&kubelet_monitor->pidfd);
    healthz_cancel(kubelet_monitor->healthz);
    kubelet_note_exit(&kubelet_monitor->kubelet, now);
    reporter_note_change(agent->reporter);
    metric_add(agent->metrics, &EXITS, NULL, NULL, 1);
    autojson cJSON *exit = kubelet_exit_describe(&kubelet_monitor->last_exit);
    eventlog_add(agent->log, true, "KubeletExited", NULL, "%s", json_text(exit, "summary"));
}

/* The BPF program has run by now and knows more. This is for when it is not loaded, or lost the event. */
static void note_untraced_exit(KubeletMonitor *kubelet_monitor)
{
    int pid = kubelet_monitor->kubelet.pid;
    tracer_drain(kubelet_monitor->agent->tracer);
    if (kubelet_monitor->kubelet.pid == pid)
        note_exit(kubelet_monitor, NULL);
}

static void on_pidfd(void *user, int events)
{
    note_untraced_exit(user);
    kubelet_monitor_look(user);
}

static void find_process(KubeletMonitor *kubelet_monitor)
{
    const AgentSettings *settings = &kubelet_monitor->agent->settings;
    ProcStat stat;
    bool in_unit;
    int pid = proc_find(settings->process, settings->unit, &in_unit);
    autoclose int pidfd = pid ? pidfd_of(pid) : -1;
    if (!pid || pidfd == -ESRCH || proc_stat(pid, &stat) < 0)
        return;
    tracer_follow(kubelet_monitor->agent->tracer, pid);
    kubelet_monitor->started = stat.started;
    kubelet_monitor->last_signal.at = NEVER;
    kubelet_monitor->pidfd = take_fd(&pidfd);
    io_watch(&kubelet_monitor->exit_watch, kubelet_monitor->pidfd, kubelet_monitor->pidfd >= 0 ? EV_READ : 0);
    kubelet_note_process(&kubelet_monitor->kubelet, pid, in_unit, monotonic_clock());
}

static void check_process(KubeletMonitor *kubelet_monitor)
{
    ProcStat stat;
    if (kubelet_monitor->kubelet.pid && kubelet_monitor->pidfd < 0) {
        int r = proc_stat(kubelet_monitor->kubelet.pid, &stat);
        if (r == -ESRCH || (r == 0 && stat.started != kubelet_monitor->started))
            note_untraced_exit(kubelet_monitor);
    }
    if (!kubelet_monitor->kubelet.pid)
        find_process(kubelet_monitor);
}

void kubelet_monitor_look(KubeletMonitor *kubelet_monitor)
{
    check_process(kubelet_monitor);
    kubelet_monitor->looked_at = monotonic_clock();
    healthz_ask(kubelet_monitor->healthz);
    update_view(kubelet_monitor);
}

static void on_look(void *user)
{
    kubelet_monitor_look(user);
}

static void on_probe(void *user, Probe result)
{
    KubeletMonitor *kubelet_monitor = user;
    if (!kubelet_monitor->kubelet.pid &&
        (result == PROBE_OK || monotonic_clock() >= kubelet_monitor->view.recheck_at))
        check_process(kubelet_monitor);
    kubelet_note_probe(&kubelet_monitor->kubelet, result, monotonic_clock());
    update_view(kubelet_monitor);
}

bool kubelet_monitor_note_trace(KubeletMonitor *kubelet_monitor, const struct trace_event *event)
{
    if ((int)event->pid != kubelet_monitor->kubelet.pid)
        return false;
    if (event->kind == TRACE_SIGNAL) {
        if (event->signal != SIGCONT) /* systemd sends one right after each SIGTERM */
            kubelet_monitor->last_signal = signal_record_of(event);
    } else {
        note_exit(kubelet_monitor, event);
        kubelet_monitor->looked_at = monotonic_clock(); /* the report goes first */
        update_view(kubelet_monitor);
    }
    return true;
}

void kubelet_monitor_note_systemd(KubeletMonitor *kubelet_monitor)
{
    UnitState unit = systemd_view(kubelet_monitor->agent->systemd)->unit;
    if (unit == kubelet_monitor->kubelet.unit)
        return;
    kubelet_note_unit(&kubelet_monitor->kubelet, unit);
    kubelet_monitor_look(kubelet_monitor);
}

const KubeletView *kubelet_monitor_view(const KubeletMonitor *kubelet_monitor)
{
    return &kubelet_monitor->view;
}

cJSON *kubelet_monitor_describe(const KubeletMonitor *kubelet_monitor)
{
    const Agent *agent = kubelet_monitor->agent;
    cJSON *json = cJSON_CreateObject();
    char evidence[480];
    FORMAT(evidence, "%s; %s: %s%s; healthz: %s", kubelet_monitor->view.evidence, agent->settings.unit,
           systemd_view(agent->systemd)->unit_text,
           kubelet_monitor->kubelet.pid && !kubelet_monitor->kubelet.saved.unit_is_right
               ? ", and not the kubelet's unit"
               : "",
           healthz_last_result(kubelet_monitor->healthz));
    json_put_text(json, "state", KUBELET_STATE_NAMES[kubelet_monitor->view.state]);
    json_put_flag(json, "lost", kubelet_monitor->view.lost);
    json_put_text(json, "since", timestamp_text(kubelet_monitor->since).text);
    json_put_text(json, "evidence", evidence);
    if (kubelet_monitor->kubelet.pid)
        json_put_int(json, "pid", kubelet_monitor->kubelet.pid);
    if (kubelet_monitor->last_exit.wall_time)
        json_put(json, "lastExit", kubelet_exit_describe(&kubelet_monitor->last_exit));
    return json;
}

KubeletMonitor *kubelet_monitor_new(Agent *agent)
{
    KubeletMonitor *kubelet_monitor = NEW(KubeletMonitor);
    *kubelet_monitor =
        (KubeletMonitor){.agent = agent,
                         .pidfd = -1,
                         .since = wall_clock(),
                         .view = {.evidence = "the agent has just started", .recheck_at = NEVER}};
    kubelet_init(&kubelet_monitor->kubelet, after_prefix(agent->settings.unit, agent->settings.process));
    restore(kubelet_monitor);
    kubelet_monitor->healthz = healthz_new(agent->settings.healthz, on_probe, kubelet_monitor);
    io_init(&kubelet_monitor->exit_watch, on_pidfd, kubelet_monitor);
    timer_init(&kubelet_monitor->look, on_look, kubelet_monitor);
    timer_after(&kubelet_monitor->look, 0);
    metric_set(agent->metrics, &EXITS, NULL, NULL, 0);
    return kubelet_monitor;
}

void kubelet_monitor_free(KubeletMonitor *kubelet_monitor)
{
    if (!kubelet_monitor)
        return;
    timer_stop(&kubelet_monitor->look);
    io_stop(&kubelet_monitor->exit_watch);
    close_pointer(&kubelet_monitor->pidfd);
    healthz_free(kubelet_monitor->healthz);
    free(kubelet_monitor);
}
