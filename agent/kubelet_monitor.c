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

struct Sentry {
    Agent *agent;
    Kubelet kubelet;
    KubeletView view;
    KubeletMemory saved;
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

static void save(Sentry *sentry)
{
    const KubeletMemory *memory = &sentry->kubelet.memory;
    autojson cJSON *state = cJSON_CreateObject();
    sentry->saved = *memory;
    json_put_text(state, "unit", sentry->agent->settings.unit);
    json_put_text(state, "healthz", sentry->agent->settings.healthz);
    json_put_text(state, "process", sentry->agent->settings.process);
    json_put_flag(state, "seen", memory->seen);
    json_put_flag(state, "unitIsRight", memory->unit_is_right);
    json_put_flag(state, "healthzWorks", memory->healthz_works);
    json_put_int(state, "answeredPid", memory->answered_pid);
    json_put_flag(state, "lossAnnounced", sentry->loss_announced);
    state_save(sentry->agent, "kubelet", state);
}

static void restore(Sentry *sentry)
{
    const AgentSettings *settings = &sentry->agent->settings;
    autojson cJSON *state = state_load(sentry->agent, "kubelet");
    sentry->loss_announced = json_flag(state, "lossAnnounced");
    if (streq(json_text(state, "unit"), settings->unit) &&
        streq(json_text(state, "healthz"), settings->healthz) &&
        streq(json_text(state, "process"), settings->process))
        sentry->kubelet.memory =
            (KubeletMemory){json_flag(state, "seen"), json_flag(state, "unitIsRight"),
                            json_flag(state, "healthzWorks"), (int)json_int(state, "answeredPid", 0)};
}

static void announce(Sentry *sentry)
{
    Agent *agent = sentry->agent;
    const KubeletView *view = &sentry->view;
    const KubeletMemory *memory = &sentry->kubelet.memory, *saved = &sentry->saved;
    bool turns =
        sentry->loss_announced ? view->state == KUBELET_HEALTHY : view->lost && !agent->shutting_down;
    if (turns) {
        sentry->loss_announced = view->lost;
        eventlog_add(agent->log, view->lost, view->lost ? "KubeletLost" : "KubeletBack", NULL, "%s",
                     view->evidence);
        hooks_fire(agent->hooks, view->lost ? HOOK_KUBELET_LOST : HOOK_KUBELET_BACK, NULL);
    }
    if (turns || memory->seen != saved->seen || memory->unit_is_right != saved->unit_is_right ||
        memory->answered_pid != saved->answered_pid)
        save(sentry);
}

static Millis look_interval(const Sentry *sentry)
{
    const Kubelet *kubelet = &sentry->kubelet;
    if (kubelet->pid && kubelet->pid != kubelet->memory.answered_pid &&
        sentry->looked_at - kubelet->found_at < SECONDS(10))
        return LOOK_EAGERLY;
    bool calm = sentry->view.state == KUBELET_UNKNOWN ? kubelet->pid || kubelet->unit == UNIT_UNKNOWN
                                                      : kubelet->probe == PROBE_OK;
    return calm && (sentry->pidfd >= 0 || !kubelet->pid) && !heartbeat_is_fast(sentry->agent->heartbeat)
               ? LOOK_SELDOM
               : LOOK_OFTEN;
}

static void judge(Sentry *sentry)
{
    Agent *agent = sentry->agent;
    KubeletView before = sentry->view, *view = &sentry->view;
    *view = kubelet_judge(&sentry->kubelet, &agent->settings.rules, monotonic_clock());
    timer_at(&sentry->look, MIN(view->recheck_at, sentry->looked_at + look_interval(sentry)));
    if (view->state != before.state) {
        sentry->since = wall_clock();
        eventlog_add(agent->log, view->state != KUBELET_HEALTHY, "KubeletState", NULL, "%s: %s",
                     KUBELET_STATE_NAMES[view->state], view->evidence);
    }
    if (view->state != before.state || view->lost != before.lost || view->evidence != before.evidence)
        heartbeat_note_change(agent->heartbeat);
    if (view->gone != before.gone || view->state != before.state)
        stopper_wake(agent->stopper);
    announce(sentry);
}

static void on_exit_known(void *user, int wait_status)
{
    Sentry *sentry = user;
    sentry->last_exit.known = true;
    sentry->last_exit.wait_status = wait_status;
    heartbeat_note_change(sentry->agent->heartbeat);
}

static void note_exit(Sentry *sentry, const struct trace_event *event)
{
    Agent *agent = sentry->agent;
    Millis now = monotonic_clock();
    sentry->last_exit = kubelet_exit_of(event, &sentry->last_signal, now, wall_clock());
    if (!event)
        systemd_ask_exit(agent->systemd, sentry->kubelet.pid, on_exit_known);
    io_stop(&sentry->exit_watch);
    close_pointer(&sentry->pidfd);
    healthz_cancel(sentry->healthz);
    kubelet_note_exit(&sentry->kubelet, now);
    heartbeat_note_change(agent->heartbeat);
    metric_add(agent->metrics, &EXITS, NULL, NULL, 1);
    autojson cJSON *exit = kubelet_exit_describe(&sentry->last_exit);
    eventlog_add(agent->log, true, "KubeletExited", NULL, "%s", json_text(exit, "summary"));
}

/* The BPF program has run by now and knows more. This is for when it is not loaded, or lost the event. */
static void note_untraced_exit(Sentry *sentry)
{
    int pid = sentry->kubelet.pid;
    tracer_drain(sentry->agent->tracer);
    if (sentry->kubelet.pid == pid)
        note_exit(sentry, NULL);
}

static void on_pidfd(void *user, int events)
{
    note_untraced_exit(user);
    sentry_look(user);
}

static void find_process(Sentry *sentry)
{
    const AgentSettings *settings = &sentry->agent->settings;
    ProcStat stat;
    bool in_unit;
    int pid = proc_find(settings->process, settings->unit, &in_unit);
    autoclose int pidfd = pid ? pidfd_of(pid) : -1;
    if (!pid || pidfd == -ESRCH || proc_stat(pid, &stat) < 0)
        return;
    tracer_follow(sentry->agent->tracer, pid);
    sentry->started = stat.started;
    sentry->last_signal.at = NEVER;
    sentry->pidfd = take_fd(&pidfd);
    io_watch(&sentry->exit_watch, sentry->pidfd, sentry->pidfd >= 0 ? EV_READ : 0);
    kubelet_note_process(&sentry->kubelet, pid, in_unit, monotonic_clock());
}

static void check_process(Sentry *sentry)
{
    ProcStat stat;
    if (sentry->kubelet.pid && sentry->pidfd < 0) {
        int r = proc_stat(sentry->kubelet.pid, &stat);
        if (r == -ESRCH || (r == 0 && stat.started != sentry->started))
            note_untraced_exit(sentry);
    }
    if (!sentry->kubelet.pid)
        find_process(sentry);
}

void sentry_look(Sentry *sentry)
{
    check_process(sentry);
    sentry->looked_at = monotonic_clock();
    healthz_ask(sentry->healthz);
    judge(sentry);
}

static void on_look(void *user)
{
    sentry_look(user);
}

static void on_probe(void *user, Probe result)
{
    Sentry *sentry = user;
    if (!sentry->kubelet.pid && (result == PROBE_OK || monotonic_clock() >= sentry->view.recheck_at))
        check_process(sentry);
    kubelet_note_probe(&sentry->kubelet, result, monotonic_clock());
    judge(sentry);
}

bool sentry_note_trace(Sentry *sentry, const struct trace_event *event)
{
    if ((int)event->pid != sentry->kubelet.pid)
        return false;
    if (event->kind == TRACE_SIGNAL) {
        if (event->signal != SIGCONT) /* systemd sends one right after each SIGTERM */
            sentry->last_signal = signal_record_of(event);
    } else {
        note_exit(sentry, event);
        sentry->looked_at = monotonic_clock(); /* the report goes first */
        judge(sentry);
    }
    return true;
}

void sentry_note_systemd(Sentry *sentry)
{
    UnitState unit = systemd_view(sentry->agent->systemd)->unit;
    if (unit == sentry->kubelet.unit)
        return;
    kubelet_note_unit(&sentry->kubelet, unit);
    sentry_look(sentry);
}

const KubeletView *sentry_view(const Sentry *sentry)
{
    return &sentry->view;
}

cJSON *sentry_describe(const Sentry *sentry)
{
    const Agent *agent = sentry->agent;
    cJSON *json = cJSON_CreateObject();
    char evidence[480];
    FORMAT(evidence, "%s; %s: %s%s; healthz: %s", sentry->view.evidence, agent->settings.unit,
           systemd_view(agent->systemd)->unit_text,
           sentry->kubelet.pid && !sentry->kubelet.memory.unit_is_right ? ", and not the kubelet's unit" : "",
           healthz_last_result(sentry->healthz));
    json_put_text(json, "state", KUBELET_STATE_NAMES[sentry->view.state]);
    json_put_flag(json, "lost", sentry->view.lost);
    json_put_text(json, "since", timestamp_text(sentry->since).text);
    json_put_text(json, "evidence", evidence);
    if (sentry->kubelet.pid)
        json_put_int(json, "pid", sentry->kubelet.pid);
    if (sentry->last_exit.wall_time)
        json_put(json, "lastExit", kubelet_exit_describe(&sentry->last_exit));
    return json;
}

Sentry *sentry_new(Agent *agent)
{
    Sentry *sentry = NEW(Sentry);
    *sentry = (Sentry){.agent = agent,
                       .pidfd = -1,
                       .since = wall_clock(),
                       .view = {.evidence = "the agent has just started", .recheck_at = NEVER}};
    kubelet_init(&sentry->kubelet, after_prefix(agent->settings.unit, agent->settings.process));
    restore(sentry);
    sentry->healthz = healthz_new(agent->settings.healthz, on_probe, sentry);
    io_init(&sentry->exit_watch, on_pidfd, sentry);
    timer_init(&sentry->look, on_look, sentry);
    timer_after(&sentry->look, 0);
    metric_set(agent->metrics, &EXITS, NULL, NULL, 0);
    return sentry;
}

void sentry_free(Sentry *sentry)
{
    if (!sentry)
        return;
    timer_stop(&sentry->look);
    io_stop(&sentry->exit_watch);
    close_pointer(&sentry->pidfd);
    healthz_free(sentry->healthz);
    free(sentry);
}
