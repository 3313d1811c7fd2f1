/* The two ways in which the agent leaves: the node's shutdown, and its own SIGTERM. Each has a deadline. */
#pragma once

#include "agent/core/commands.h"
#include "agent/core/systemd_view.h"

typedef struct {
    Millis delay;        /* the longest that a shutdown waits for us */
    Millis stop_timeout; /* from SIGTERM to the exit */
} ShutdownRules;

extern const ShutdownRules DEFAULT_SHUTDOWN_RULES;

typedef struct {
    bool shutting_down, stopping; /* as reported */
    Millis shutdown_since, sigterm_at;
    bool forced; /* the SIGTERM came from a shutdown that no bus could announce */
    bool hooks_running;
    unsigned failures_at_sigterm; /* of heartbeats */
} Shutdown;

#define SHUTDOWN_NOT_BEGUN ((Shutdown){.shutdown_since = NEVER, .sigterm_at = NEVER})

typedef struct {
    const ShutdownRules *rules;
    const SystemdView *systemd;
    bool has_spec, controller_has_acted;
    bool all_sent;     /* the last heartbeat, and every Event */
    unsigned failures; /* of heartbeats, in a row */
} ShutdownFacts;

void shutdown_note_sigterm(Shutdown *shutdown, bool forced, Millis now);
void shutdown_note_hooks_ended(Shutdown *shutdown);

/* Begins, or calls off, a shutdown or a stop. Returns true if the report has changed. */
bool shutdown_announce(Shutdown *shutdown, const ShutdownFacts *facts, Millis now, AgentCommands *out);

/* Releases the lock, or exits, once there is nothing more to wait for. Returns when to ask again. */
Millis shutdown_finish(const Shutdown *shutdown, const ShutdownFacts *facts, Millis now, AgentCommands *out);
