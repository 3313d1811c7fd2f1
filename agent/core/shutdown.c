#include "agent/core/shutdown.h"

/* We let go this much before logind would stop waiting. */
#define LOCK_MARGIN 500
/* How long a stopping agent waits for systemd to say whether this is a shutdown. */
#define ASK_SYSTEMD_FOR 500
/* Nothing wakes us when the last Event has been stored. */
#define POLL_WHILE_STOPPING 20

const ShutdownRules DEFAULT_SHUTDOWN_RULES = {.delay = SECONDS(5), .stop_timeout = SECONDS(5)};

void shutdown_note_sigterm(Shutdown *shutdown, bool forced, Millis now)
{
    shutdown->sigterm_at = MIN(shutdown->sigterm_at, now);
    shutdown->forced |= forced;
}

void shutdown_note_hooks_ended(Shutdown *shutdown)
{
    shutdown->hooks_running = false;
}

static void run_hooks(Shutdown *shutdown, HookEvent event, AgentCommands *out)
{
    shutdown->hooks_running = true;
    commands_add(out, DO_RUN_HOOKS, NULL)->hook = event;
}

static bool announce_shutdown(Shutdown *shutdown, const ShutdownFacts *facts, Millis now, AgentCommands *out)
{
    /* Once we are being stopped as part of a shutdown, nothing calls that off. */
    bool shutting_down =
        facts->systemd->shutting_down || shutdown->forced || (shutdown->shutting_down && shutdown->stopping);
    if (shutting_down == shutdown->shutting_down)
        return false;
    shutdown->shutting_down = shutting_down;
    shutdown->shutdown_since = shutting_down ? now : NEVER;
    commands_tell(out, DO_LOG, NULL, false, shutting_down ? "Shutdown" : "ShutdownCancelled", "%s",
                  shutting_down ? "the node is shutting down" : "the node is not shutting down after all");
    if (shutting_down)
        run_hooks(shutdown, HOOK_SHUTDOWN, out);
    return true;
}

static bool announce_stop(Shutdown *shutdown, const ShutdownFacts *facts, Millis now, AgentCommands *out)
{
    if (shutdown->stopping || now < shutdown->sigterm_at + (facts->systemd->asking ? ASK_SYSTEMD_FOR : 0))
        return false;
    shutdown->stopping = true;
    shutdown->failures_at_sigterm = facts->failures;
    commands_tell(out, DO_LOG, NULL, false, "AgentStopping", "%s",
                  shutdown->shutting_down ? "as part of the shutdown" : "on request; no pod moves for that");
    run_hooks(shutdown, HOOK_AGENT_STOP, out);
    return true;
}

bool shutdown_announce(Shutdown *shutdown, const ShutdownFacts *facts, Millis now, AgentCommands *out)
{
    bool changed = announce_shutdown(shutdown, facts, now, out);
    return announce_stop(shutdown, facts, now, out) || changed;
}

static Millis delay_ends_at(const Shutdown *shutdown, const ShutdownFacts *facts)
{
    return shutdown->shutdown_since + MIN(facts->rules->delay, facts->systemd->lock_limit - LOCK_MARGIN);
}

static Millis release_when_due(const Shutdown *shutdown, const ShutdownFacts *facts, Millis now,
                               AgentCommands *out)
{
    if (!shutdown->shutting_down || !facts->systemd->holds_lock)
        return NEVER;
    bool done = facts->controller_has_acted && !shutdown->hooks_running;
    if (!done && now < delay_ends_at(shutdown, facts))
        return delay_ends_at(shutdown, facts);
    commands_add(out, DO_RELEASE_LOCK, NULL);
    commands_tell(out, DO_LOG, NULL, !done, "ShutdownReleased", "letting the shutdown go on: %s",
                  done ? "the controller has acted and the hooks have run" : "the time for it is up");
    return NEVER;
}

static Millis exit_when_due(const Shutdown *shutdown, const ShutdownFacts *facts, Millis now,
                            AgentCommands *out)
{
    if (!shutdown->stopping)
        return MIN(shutdown->sigterm_at + ASK_SYSTEMD_FOR, NEVER);
    bool api_is_down =
        facts->failures >= shutdown->failures_at_sigterm + 2 || (facts->failures && !facts->has_spec);
    bool awaits_controller =
        shutdown->shutting_down && !facts->controller_has_acted && now < delay_ends_at(shutdown, facts);
    bool done = !shutdown->hooks_running && ((facts->all_sent && !awaits_controller) || api_is_down);
    if (done || now >= shutdown->sigterm_at + facts->rules->stop_timeout)
        commands_add(out, DO_EXIT, NULL);
    return now + POLL_WHILE_STOPPING;
}

Millis shutdown_finish(const Shutdown *shutdown, const ShutdownFacts *facts, Millis now, AgentCommands *out)
{
    Millis release_at = release_when_due(shutdown, facts, now, out),
           exit_at = exit_when_due(shutdown, facts, now, out);
    return MIN(release_at, exit_at);
}
