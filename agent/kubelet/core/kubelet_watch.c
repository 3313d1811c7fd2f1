#include "agent/kubelet/core/kubelet_watch.h"

#include <signal.h>

/* How often to look: while a new process has not answered, while the node is on the fast heartbeat or the
 * kubelet is in trouble, and otherwise. */
#define LOOK_EAGERLY 250
#define LOOK_OFTEN SECONDS(1)
#define LOOK_SELDOM SECONDS(5)
#define EAGER_FOR SECONDS(10)

/* The step that uses a search follows it at once, unless the agent was frozen in between. */
#define SEARCH_HOLDS_FOR SECONDS(1)

void kubelet_watch_init(KubeletWatch *watch, bool unit_is_right, Clocks clocks)
{
    *watch = (KubeletWatch){
        .view = {.evidence = "the agent has just started", .recheck_at = NEVER},
        .since = clocks.wall,
        .look_at = LONG_AGO,
        .searched_at = LONG_AGO,
        .probe_text = "not asked yet",
        .exit_announced = true,
        .exit_reported = true,
    };
    kubelet_init(&watch->kubelet, unit_is_right);
}

void kubelet_watch_note_search(KubeletWatch *watch, Millis now)
{
    watch->searched_at = now;
    if (watch->probe_waits)
        kubelet_note_probe(&watch->kubelet, PROBE_OK, now);
    watch->probe_waits = false;
}

void kubelet_watch_note_process(KubeletWatch *watch, int pid, bool in_unit, bool exit_watched, Millis now)
{
    watch->exit_watched = exit_watched;
    watch->last_signal.at = NEVER;
    kubelet_note_process(&watch->kubelet, pid, in_unit, now);
}

void kubelet_watch_note_probe(KubeletWatch *watch, Probe probe, const char *text, Millis now)
{
    COPY(watch->probe_text, text);
    /* An answer without a process means a wrong setting, but only if no kubelet has just started. */
    watch->probe_waits = probe == PROBE_OK && !watch->kubelet.pid;
    if (!watch->probe_waits)
        kubelet_note_probe(&watch->kubelet, probe, now);
}

void kubelet_watch_look_soon(KubeletWatch *watch)
{
    watch->look_at = LONG_AGO;
}

void kubelet_watch_note_unit(KubeletWatch *watch, UnitState unit)
{
    if (unit != watch->kubelet.unit)
        kubelet_watch_look_soon(watch);
    kubelet_note_unit(&watch->kubelet, unit);
}

void kubelet_watch_note_signal(KubeletWatch *watch, const struct trace_event *event)
{
    if (event->signal != SIGCONT) /* systemd sends one right after each SIGTERM */
        watch->last_signal = signal_record_of(event);
}

void kubelet_watch_note_exit(KubeletWatch *watch, const struct trace_event *event, Clocks clocks)
{
    watch->last_exit = kubelet_exit_of(event, &watch->last_signal, clocks.now, clocks.wall);
    watch->exited_pid = watch->kubelet.pid;
    watch->exit_watched = watch->exit_announced = watch->exit_reported = false;
    watch->exits++;
    kubelet_note_exit(&watch->kubelet, clocks.now);
    /* Reporting the exit comes before the next search of /proc. */
    watch->looked_at = clocks.now;
    watch->look_at = MIN(watch->look_at, clocks.now + LOOK_OFTEN);
}

void kubelet_watch_note_wait_status(KubeletWatch *watch, int pid, int wait_status)
{
    if (pid != watch->exited_pid)
        return;
    watch->last_exit.known = true;
    watch->last_exit.wait_status = wait_status;
    watch->exit_reported = false;
}

bool kubelet_watch_is_current(const KubeletWatch *watch, Millis now)
{
    return watch->exit_watched || now - watch->searched_at <= SEARCH_HOLDS_FOR;
}

bool kubelet_watch_look(KubeletWatch *watch, Millis now, AgentCommands *out)
{
    bool due = now >= watch->look_at;
    if ((due && !kubelet_watch_is_current(watch, now)) || watch->probe_waits) {
        commands_add(out, DO_FIND_KUBELET, NULL);
        return false;
    }
    if (due) {
        if (now - watch->looked_at > LOOK_OFTEN + PROBE_TIMEOUT)
            kubelet_note_blind_spell(&watch->kubelet);
        watch->looked_at = now;
        commands_add(out, DO_PROBE_HEALTHZ, NULL);
    }
    return true;
}

/* The kubelet's exit is part of a shutdown, and no loss to run hooks for. */
static void announce_loss_or_return(KubeletWatch *watch, bool shutting_down, AgentCommands *out)
{
    const KubeletView *view = &watch->view;
    const KubeletSaved *saved = &watch->kubelet.saved, *on_disk = &watch->on_disk;
    bool turns = watch->loss_announced ? view->state == KUBELET_HEALTHY : view->lost && !shutting_down;
    if (turns) {
        watch->loss_announced = view->lost;
        commands_tell(out, DO_LOG, NULL, view->lost, view->lost ? "KubeletLost" : "KubeletBack", "%s",
                      view->evidence);
        commands_add(out, DO_RUN_HOOKS, NULL)->hook = view->lost ? HOOK_KUBELET_LOST : HOOK_KUBELET_BACK;
    }
    if (turns || saved->seen != on_disk->seen || saved->unit_is_right != on_disk->unit_is_right ||
        saved->answered_pid != on_disk->answered_pid) {
        watch->on_disk = *saved;
        commands_add(out, DO_SAVE_KUBELET, NULL);
    }
}

bool kubelet_watch_judge(KubeletWatch *watch, const KubeletRules *rules, bool shutting_down, Clocks clocks,
                         AgentCommands *out)
{
    KubeletView before = watch->view, *view = &watch->view;
    bool exit_is_news = !watch->exit_reported;
    if (!watch->exit_announced)
        commands_tell(out, DO_LOG, NULL, true, "KubeletExited", "%s",
                      kubelet_exit_status(&watch->last_exit).summary);
    watch->exit_announced = watch->exit_reported = true;

    *view = kubelet_verdict(&watch->kubelet, rules, clocks.now);
    if (view->state != before.state) {
        watch->since = clocks.wall;
        commands_tell(out, DO_LOG, NULL, view->state != KUBELET_HEALTHY, "KubeletState", "%s: %s",
                      KUBELET_STATE_NAMES[view->state], view->evidence);
    }
    announce_loss_or_return(watch, shutting_down, out);
    return exit_is_news || view->state != before.state || view->lost != before.lost ||
           view->evidence != before.evidence;
}

static Millis look_interval(const KubeletWatch *watch, bool often)
{
    const Kubelet *kubelet = &watch->kubelet;
    if (kubelet->pid && !kubelet->has_answered && watch->looked_at - kubelet->found_at < EAGER_FOR)
        return LOOK_EAGERLY;
    if (kubelet->pid && kubelet->pid == kubelet->saved.answered_pid && kubelet->probe != PROBE_OK)
        return LOOK_OFTEN; /* it may be hung, whatever the verdict is so far */
    bool calm = watch->view.state == KUBELET_UNKNOWN ? kubelet->pid || kubelet->unit == UNIT_UNKNOWN
                                                     : kubelet->probe == PROBE_OK;
    return calm && (watch->exit_watched || !kubelet->pid) && !often ? LOOK_SELDOM : LOOK_OFTEN;
}

Millis kubelet_watch_end_step(KubeletWatch *watch, bool often)
{
    watch->searched_at = LONG_AGO;
    watch->look_at = MIN(watch->view.recheck_at, watch->looked_at + look_interval(watch, often));
    return watch->look_at;
}
