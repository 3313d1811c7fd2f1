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

struct Farewell {
    Agent *agent;
    Timer timer;
    Millis shutdown_since, stop_signal_at;
    bool forced;
    unsigned failures_before_stop;
};

static void follow_shutdown(Farewell *farewell, Millis now)
{
    Agent *agent = farewell->agent;
    bool shutting_down = systemd_view(agent->systemd)->shutting_down || farewell->forced ||
                         (agent->shutting_down && agent->stopping);
    if (shutting_down == agent->shutting_down)
        return;
    agent->shutting_down = shutting_down;
    farewell->shutdown_since = shutting_down ? now : NEVER;
    heartbeat_note_change(agent->heartbeat);
    eventlog_add(agent->log, false, shutting_down ? "Shutdown" : "ShutdownCancelled", NULL, "%s",
                 shutting_down ? "the node is shutting down" : "the node is not shutting down after all");
    if (shutting_down)
        hooks_fire(agent->hooks, HOOK_SHUTDOWN, NULL);
}

/* With no report there is no controller to wait for. */
static bool controller_has_acted(const Agent *agent)
{
    const cJSON *spec = heartbeat_spec(agent->heartbeat);
    return !spec || json_flag(spec, "shutdownHandled");
}

static Millis delay_ends_at(const Farewell *farewell)
{
    const Agent *agent = farewell->agent;
    return farewell->shutdown_since +
           MIN(agent->settings.shutdown_delay, systemd_view(agent->systemd)->lock_limit - LOCK_MARGIN);
}

/* Each of these returns when to look again. */
static Millis release_when_due(Farewell *farewell, Millis now)
{
    Agent *agent = farewell->agent;
    if (!agent->shutting_down || !systemd_view(agent->systemd)->holds_lock)
        return NEVER;
    bool done = controller_has_acted(agent) && hooks_are_done_leaving(agent->hooks);
    if (!done && now < delay_ends_at(farewell))
        return delay_ends_at(farewell);
    systemd_release_lock(agent->systemd);
    eventlog_add(agent->log, !done, "ShutdownReleased", NULL, "letting the shutdown go on: %s",
                 done ? "the controller has acted and the hooks have run" : "the time for it is up");
    return NEVER;
}

static Millis exit_when_due(Farewell *farewell, Millis now)
{
    Agent *agent = farewell->agent;
    Millis deadline = farewell->stop_signal_at + agent->settings.stop_timeout;
    if (farewell->stop_signal_at == NEVER)
        return NEVER;
    if (!agent->stopping) {
        if (systemd_view(agent->systemd)->asking && now < farewell->stop_signal_at + ASK_SYSTEMD_FOR)
            return farewell->stop_signal_at + ASK_SYSTEMD_FOR;
        agent->stopping = true;
        farewell->failures_before_stop = heartbeat_view(agent->heartbeat).failures;
        heartbeat_note_change(agent->heartbeat);
        eventlog_add(agent->log, false, "AgentStopping", NULL, "%s",
                     agent->shutting_down ? "as part of the shutdown" : "on request; no pod moves for that");
        hooks_fire(agent->hooks, HOOK_AGENT_STOP, NULL);
    }
    HeartbeatView beat = heartbeat_view(agent->heartbeat);
    bool api_is_down = beat.failures >= farewell->failures_before_stop + 2 ||
                       (beat.failures && !heartbeat_spec(agent->heartbeat));
    bool awaits_controller =
        agent->shutting_down && !controller_has_acted(agent) && now < delay_ends_at(farewell);
    bool sent =
        !beat.pending && !awaits_controller && (!agent->recorder || recorder_is_idle(agent->recorder));
    if (now >= deadline || (hooks_are_done_leaving(agent->hooks) && (sent || api_is_down)))
        loop_quit();
    return now + 20;
}

static void review(void *user)
{
    Farewell *farewell = user;
    Millis now = monotonic_clock();
    follow_shutdown(farewell, now);
    Millis release_at = release_when_due(farewell, now), exit_at = exit_when_due(farewell, now);
    timer_at(&farewell->timer, MIN(release_at, exit_at));
}

void farewell_review(Farewell *farewell)
{
    timer_within(&farewell->timer, 0);
}

void farewell_begin(Farewell *farewell)
{
    ProcStat init;
    if (farewell->stop_signal_at != NEVER)
        return;
    farewell->stop_signal_at = monotonic_clock();
    /* After `reboot -f`, pid 1 has become systemd-shutdown and there is no bus left to ask. */
    farewell->forced = proc_stat(1, &init) == 0 && streq(init.comm, "systemd-shutdow");
    sd_notify(0, "STOPPING=1");
    systemd_refresh(farewell->agent->systemd);
    farewell_review(farewell);
}

Farewell *farewell_new(Agent *agent)
{
    Farewell *farewell = NEW(Farewell);
    *farewell = (Farewell){.agent = agent, .shutdown_since = NEVER, .stop_signal_at = NEVER};
    timer_init(&farewell->timer, review, farewell);
    return farewell;
}

void farewell_free(Farewell *farewell)
{
    if (farewell)
        timer_stop(&farewell->timer);
    free(farewell);
}
