#include "agent/shutdown.h"

#include "agent/eventlog.h"
#include "agent/hooks.h"
#include "agent/host/proc.h"
#include "agent/host/systemd.h"
#include "agent/reporter.h"

#include <systemd/sd-daemon.h>

/* We let go this much before logind would stop waiting. */
#define LOCK_MARGIN 500
/* How long a stopping agent waits for systemd to say whether this is a shutdown. */
#define ASK_SYSTEMD_FOR 500

struct Shutdown {
    Agent *agent;
    Timer timer;
    Millis shutdown_since, stop_signal_at;
    bool forced;
    unsigned failures_before_stop;
};

static void follow_shutdown(Shutdown *shutdown, Millis now)
{
    Agent *agent = shutdown->agent;
    bool shutting_down = systemd_view(agent->systemd)->shutting_down || shutdown->forced ||
                         (agent->shutting_down && agent->stopping);
    if (shutting_down == agent->shutting_down)
        return;
    agent->shutting_down = shutting_down;
    shutdown->shutdown_since = shutting_down ? now : NEVER;
    reporter_note_change(agent->reporter);
    eventlog_add(agent->log, false, shutting_down ? "Shutdown" : "ShutdownCancelled", NULL, "%s",
                 shutting_down ? "the node is shutting down" : "the node is not shutting down after all");
    if (shutting_down)
        hooks_fire(agent->hooks, HOOK_SHUTDOWN, NULL);
}

/* With no report there is no controller to wait for. */
static bool controller_has_acted(const Agent *agent)
{
    const cJSON *spec = reporter_spec(agent->reporter);
    return !spec || json_flag(spec, "shutdownHandled");
}

static Millis delay_ends_at(const Shutdown *shutdown)
{
    const Agent *agent = shutdown->agent;
    return shutdown->shutdown_since +
           MIN(agent->settings.shutdown_delay, systemd_view(agent->systemd)->lock_limit - LOCK_MARGIN);
}

/* Each of these returns when to look again. */
static Millis release_when_due(Shutdown *shutdown, Millis now)
{
    Agent *agent = shutdown->agent;
    if (!agent->shutting_down || !systemd_view(agent->systemd)->holds_lock)
        return NEVER;
    bool done = controller_has_acted(agent) && hooks_are_done_leaving(agent->hooks);
    if (!done && now < delay_ends_at(shutdown))
        return delay_ends_at(shutdown);
    systemd_release_lock(agent->systemd);
    eventlog_add(agent->log, !done, "ShutdownReleased", NULL, "letting the shutdown go on: %s",
                 done ? "the controller has acted and the hooks have run" : "the time for it is up");
    return NEVER;
}

static Millis exit_when_due(Shutdown *shutdown, Millis now)
{
    Agent *agent = shutdown->agent;
    Millis deadline = shutdown->stop_signal_at + agent->settings.stop_timeout;
    if (shutdown->stop_signal_at == NEVER)
        return NEVER;
    if (!agent->stopping) {
        if (systemd_view(agent->systemd)->asking && now < shutdown->stop_signal_at + ASK_SYSTEMD_FOR)
            return shutdown->stop_signal_at + ASK_SYSTEMD_FOR;
        agent->stopping = true;
        shutdown->failures_before_stop = reporter_view(agent->reporter).failures;
        reporter_note_change(agent->reporter);
        eventlog_add(agent->log, false, "AgentStopping", NULL, "%s",
                     agent->shutting_down ? "as part of the shutdown" : "on request; no pod moves for that");
        hooks_fire(agent->hooks, HOOK_AGENT_STOP, NULL);
    }
    ReporterView heartbeat_view = reporter_view(agent->reporter);
    bool api_is_down = heartbeat_view.failures >= shutdown->failures_before_stop + 2 ||
                       (heartbeat_view.failures && !reporter_spec(agent->reporter));
    bool awaits_controller =
        agent->shutting_down && !controller_has_acted(agent) && now < delay_ends_at(shutdown);
    bool sent = !heartbeat_view.pending && !awaits_controller &&
                (!agent->recorder || recorder_is_idle(agent->recorder));
    if (now >= deadline || (hooks_are_done_leaving(agent->hooks) && (sent || api_is_down)))
        loop_quit();
    return now + 20;
}

static void advance(void *user)
{
    Shutdown *shutdown = user;
    Millis now = monotonic_clock();
    follow_shutdown(shutdown, now);
    Millis release_at = release_when_due(shutdown, now), exit_at = exit_when_due(shutdown, now);
    timer_at(&shutdown->timer, MIN(release_at, exit_at));
}

void shutdown_review(Shutdown *shutdown)
{
    timer_within(&shutdown->timer, 0);
}

void shutdown_begin(Shutdown *shutdown)
{
    ProcStat init;
    if (shutdown->stop_signal_at != NEVER)
        return;
    shutdown->stop_signal_at = monotonic_clock();
    /* After `reboot -f`, pid 1 has become systemd-shutdown and there is no bus left to ask. */
    shutdown->forced = proc_stat(1, &init) == 0 && streq(init.comm, "systemd-shutdow");
    sd_notify(0, "STOPPING=1");
    systemd_refresh(shutdown->agent->systemd);
    shutdown_review(shutdown);
}

Shutdown *shutdown_new(Agent *agent)
{
    Shutdown *shutdown = NEW(Shutdown);
    *shutdown = (Shutdown){.agent = agent, .shutdown_since = NEVER, .stop_signal_at = NEVER};
    timer_init(&shutdown->timer, advance, shutdown);
    return shutdown;
}

void shutdown_free(Shutdown *shutdown)
{
    if (shutdown)
        timer_stop(&shutdown->timer);
    free(shutdown);
}
