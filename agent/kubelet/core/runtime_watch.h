/* When to ask the container runtime for its status, and when it counts as lost. */
#pragma once

#include "agent/core/commands.h"
#include "agent/kubelet/core/kubelet_state.h"

#define DEFAULT_RUNTIME_LOST_AFTER SECONDS(30)

typedef struct {
    RuntimeState state;
    bool lost;
    bool in_doubt; /* it used to answer, and has not lately */
} RuntimeView;

typedef struct {
    RuntimeView view;
    bool has_answered; /* at this socket, since the boot; it survives a restart of the agent */
    bool asking;
    Probe last;
    char last_text[160];
    Millis asked_at;
    Millis silent_since; /* the first question since its last answer, or NEVER */
    Millis stepped_at;
} RuntimeWatch;

#define RUNTIME_NOT_ASKED                                                                                    \
    ((RuntimeWatch){.last_text = "not asked yet", .asked_at = LONG_AGO, .silent_since = NEVER})

/* The answer to DO_ASK_RUNTIME. With PROBE_NONE there was no socket to ask at. */
void runtime_watch_note_answer(RuntimeWatch *watch, Probe probe, const char *text);

typedef struct {
    Millis lost_after;
    bool often;           /* the node is on the fast heartbeat */
    bool node_is_stalled; /* the kubelet runs, and is slow to answer too */
} RuntimeContext;

/* Returns when the next step is due. Sets `changed` if the view has. */
Millis runtime_watch_step(RuntimeWatch *watch, const RuntimeContext *context, Millis now, AgentCommands *out,
                          bool *changed);
